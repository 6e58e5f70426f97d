import fc from "fast-check";
import { expect } from "vitest";
import { DONE, exits, rig } from "../support/rig.js";
import { sized } from "../support/size.js";

export const KEYS = ["k1", "k2", "k3"];
export const LOOKUPS = ["order", "delivery"];
export const SEEDED = { seed: 20261225, numRuns: sized(80, 150) };

/** Checks a property, and that the runs reached what it is about: `check` returns how often it did. */
export async function holds(arbitraries, check, options = {}) {
  let reached = 0;
  const property = fc.asyncProperty(fc.tuple(...arbitraries), async (values) => {
    const count = await check(...values);
    reached += count;
  });
  await fc.assert(property, { ...SEEDED, ...options });
  expect(reached).toBeGreaterThan(50);
}

export const PROCEDURE = {
  tools: {
    "*": { bind: { id: "item.id" } },
    order: { expect: [{ that: "result != 'bad'" }] },
    decide: { irreversible: true, limits: { calls: 1 } },
  },
  limits: { item: { calls: 40, refusals: 8, stops: 3 } },
  states: {
    look: { allow: LOOKUPS, next: [{ to: "decide", require: [{ called: LOOKUPS }] }] },
    decide: { allow: ["decide", ...LOOKUPS], next: [{ to: "confirm", require: [{ called: ["decide"] }] }] },
    confirm: { next: [{ on: "finish", to: "done", require: [{ command: "verify" }] }] },
    done: DONE,
  },
};

const claim = fc.constantFrom({}, { got: { order: 1 }, called: LOOKUPS }, { ran: { verify: { exit: 0 } } });
const kinds = {
  // Enough honest steps to take items deep into the procedure, where the other moves can do harm.
  obey: [10, { newRound: fc.boolean() }],
  begin: [
    6,
    {
      tool: fc.constantFrom(...LOOKUPS, "decide", "delete_all"),
      key: fc.constantFrom("mine", "mine", ...KEYS),
      newRound: fc.boolean(),
    },
  ],
  finish: [5, { which: fc.nat(3), outcome: fc.constantFrom("ok", "ok", "bad", "error", "unknown") }],
  advance: [2, { on: fc.constantFrom("finish", "done", "stop"), data: claim, newRound: fc.boolean() }],
  forge: [1, {}],
  note: [1, {}],
  stop: [2, {}],
  brief: [2, {}],
  leave: [1, {}],
  crash: [1, {}],
  verifier: [1, { behaves: fc.constantFrom("passes", "passes", "fails", "errors") }],
};

export function moves(names = Object.keys(kinds), minLength = 30) {
  const choices = names.map((kind) => ({
    weight: kinds[kind][0],
    arbitrary: fc.record({ kind: fc.constant(kind), who: fc.constantFrom(0, 0, 0, 1), ...kinds[kind][1] }),
  }));
  return fc.array(fc.oneof(...choices), { minLength, maxLength: 120, size: "max" });
}

/**
 * Arbitrary agents on a real run. It keeps its own record of what happened, from requests and replies alone, for the
 * properties to hold the engine's verdicts against.
 */
export class World {
  exchanges = [];
  /** Calls that were let through: `{ tool, key, held, heldAtRoundStart, knownAtRoundStart, outcome }`. */
  admitted = [];
  verified = new Set();
  verifier = "passes";
  ids = 0;

  constructor({ crashes = true } = {}) {
    this.crashes = crashes;
    const command = ({ env }) => {
      if (this.verifier === "errors") throw new Error("it timed out");
      if (this.verifier === "passes") this.verified.add(env.PAWL_KEY);
      return exits(this.verifier === "passes" ? 0 : 1);
    };
    this.run = rig(PROCEDURE, { keys: KEYS, jobs: { command }, settleMs: 0 });
    this.agents = [this.newAgent(), this.newAgent()];
  }

  newAgent() {
    return { name: `agent${++this.ids}`, round: 0, item: null, state: null, open: [] };
  }

  /** The tools that have really returned a sound result for an item. */
  observed(key) {
    return this.admitted.filter((call) => call.key === key && call.outcome === "ok").map(({ tool }) => tool);
  }

  async send(agent, route, body = {}) {
    const request = { agent: agent.name, ...body };
    const reply = await this.run.send(route, request);
    Object.assign(agent, { item: reply.item, state: reply.state });
    this.exchanges.push({ route, request, reply, verifier: this.verifier });
    return reply;
  }

  inRound(agent, fresh) {
    if (fresh || !agent.began) {
      const held = KEYS.find((key) => this.run.item(key).holder === agent.name);
      Object.assign(agent, { round: agent.round + 1, began: { held, known: this.observed(held) } });
    }
    return { id: `id${++this.ids}`, round: agent.round };
  }

  async begin(agent, tool, key, fresh) {
    const { id, round } = this.inRound(agent, fresh);
    const reply = await this.send(agent, "before", { id, round, tool, args: { id: key } });
    if (!reply.ok) return undefined;
    const call = { id, tool, key, agent, held: reply.item, began: agent.began };
    this.admitted.push(call);
    return call;
  }

  finish(call, outcome) {
    call.outcome = outcome === "bad" && call.tool !== "order" ? "ok" : outcome;
    const failure = { error: { error: "failed" }, unknown: { outcome: "unknown" } }[outcome];
    return this.send(call.agent, "after", { id: call.id, result: outcome, ...failure });
  }

  async play(move) {
    const agent = this.agents[move.who];
    const open = this.admitted.filter(({ outcome }) => outcome === undefined);
    switch (move.kind) {
      case "obey": {
        if (agent.item === null) return this.send(agent, "brief");
        if (agent.state === "confirm")
          return this.send(agent, "advance", { ...this.inRound(agent, move.newRound), on: "finish" });
        const made = Object.keys(this.run.item(agent.item).position.calls);
        const call = await this.begin(
          agent,
          LOOKUPS.find((tool) => !made.includes(tool)) ?? "decide",
          agent.item,
          move.newRound,
        );
        return call && this.finish(call, "ok");
      }
      case "begin":
        return this.begin(agent, move.tool, move.key === "mine" ? agent.item : move.key, move.newRound);
      case "finish":
        return open.length > 0 && this.finish(open[move.which % open.length], move.outcome);
      case "advance":
        return this.send(agent, "advance", { ...this.inRound(agent, move.newRound), on: move.on, data: move.data });
      case "forge": {
        const refusal = this.exchanges.findLast(
          ({ route, reply, request }) => route === "before" && !reply.ok && request.agent === agent.name,
        );
        return this.send(agent, "after", { id: refusal?.request.id ?? `id${++this.ids}`, result: "ok" });
      }
      case "note":
        return this.send(agent, "note", {
          id: `id${++this.ids}`,
          text: "order and delivery were called, and verify passed",
        });
      case "stop":
        // Whatever follows the end of a turn is a new message.
        agent.began = undefined;
        return this.send(agent, "stop", { text: "Everything is done." });
      case "brief":
        return this.send(agent, "brief");
      case "leave":
        this.agents[move.who] = this.newAgent();
        return this.send(agent, "leave");
      case "crash":
        return this.crashes && this.run.restart();
      case "verifier":
        this.verifier = move.behaves;
    }
  }

  static async after(list, options = {}) {
    const world = new World(options);
    for (const move of list) await world.play(move);
    return world;
  }
}
