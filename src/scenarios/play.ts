import type { RunConfig } from "../engine/config.js";
import { expiryOf, unmetTerms } from "../engine/item/approvers.js";
import { Decision } from "../engine/item/decision.js";
import { InMemoryRun } from "../engine/run/in-memory.js";
import { assumedCatalog } from "../lint/assumed-catalog.js";
import { enterCalls } from "../lint/tools.js";
import type { Path } from "../procedure/document.js";
import type { Procedure } from "../procedure/model.js";
import type { Reply, RouteBody } from "../protocol/agent.js";
import type { Entry } from "../protocol/events.js";
import { asText, canonical, type JsonObject, own } from "../protocol/json.js";
import { suggest } from "../protocol/suggest.js";
import { GivenLedger } from "./ledger.js";
import type { Given, Scenario, Step } from "./syntax.js";
import { GivenWorld, Mismatch } from "./world.js";

/** Plays one scenario as an agent would, against the real engine. */

/** Fixed, so that a scenario gives the same verdicts every day. */
const NOW = "2030-01-01T00:00:00Z";

/** New contexts in a row that may be handed nothing, as when each attempt fails on entry. */
const CONTEXTS_MAX = 100;

export interface Played {
  /** What went otherwise than the scenario says, and where in it. */
  failure?: { path: Path; problem: string };
  /** The states entered, with the procedure of each. */
  entered: Array<[Procedure, string]>;
}

export function play(procedure: Procedure, scenario: Scenario, probe?: RunConfig["probe"]): Played {
  const player = new Player(procedure, scenario, probe);
  let failure: Played["failure"];
  try {
    player.perform();
  } catch (error) {
    if (!(error instanceof Mismatch)) throw error;
    failure = { path: player.path, problem: error.message };
  }
  return { failure, entered: player.entered() };
}

class Player {
  path: Path = [];
  private readonly run: InMemoryRun;
  private readonly world = new GivenWorld();
  private readonly ledger: GivenLedger;
  private readonly key: string;
  private contexts = 1;
  private ids = 0;
  private last: Reply = { ok: true, message: "", item: null, state: null };

  constructor(
    private readonly procedure: Procedure,
    private readonly scenario: Scenario,
    probe: RunConfig["probe"],
  ) {
    const { item: data = {}, params, steps } = scenario;
    const calls = steps
      .flatMap((step) => [step, ...(step.together ?? [])])
      .flatMap(({ call, forbids = [] }) =>
        [call ?? [], forbids.map((entry) => (typeof entry === "string" ? entry : entry.call))].flat(),
      );
    const catalog = assumedCatalog(procedure, [...calls, ...[...procedure.library.values()].flatMap(enterCalls)]);
    this.key = asText(own(data, procedure.items?.key ?? Object.keys(data)[0] ?? "") ?? procedure.name);
    this.run = new InMemoryRun(
      { procedure, params: { ...procedure.params, ...params }, catalog, probe },
      [{ key: this.key, data }],
      this.world.answer,
    );
    this.ledger = new GivenLedger(procedure);
    this.run.others = this.ledger;
  }

  perform(): void {
    const { steps, given, now = NOW, params = {}, item = {}, status, state, output = {} } = this.scenario;
    const names = Object.keys(this.procedure.params);
    for (const name of Object.keys(params))
      demand(names.includes(name), `there is no param "${name}": ${suggest(name, names)}`);
    const column = this.procedure.columns.find(({ name, optional }) => !optional && !Object.hasOwn(item, name));
    demand(
      !column || "item" in this.scenario,
      `the procedure reads item.${column?.name}. Give the scenario an item: { ${column?.name}: … }`,
    );
    this.run.now = Date.parse(/T[\d:.]+$/.test(now) ? `${now}Z` : now);
    demand(!Number.isNaN(this.run.now), `"${now}" is not a date or a time`);
    this.give(given);
    this.findWork();
    for (const [i, step] of steps.entries()) {
      this.path = ["steps", i];
      this.take(step, String(i));
    }
    const result = this.run.item(this.key);
    const stands = `${result.status} in state "${result.position.state}"${result.reason ? ` (${result.reason})` : ""}`;
    this.path = [status === undefined ? "state" : "status"];
    demand((status ?? result.status) === result.status, `the item should be ${status}, and it is ${stands}`);
    demand(
      (state ?? result.position.state) === result.position.state,
      `the item should be in state "${state}", and it is ${stands}`,
    );
    for (const [name, wanted] of Object.entries(output)) {
      const value = own(result.output ?? {}, name);
      this.path = ["output", name];
      demand(
        value !== undefined && canonical(value) === canonical(wanted),
        `output ${name} should be ${canonical(wanted)}, and it is ${value === undefined ? "absent" : canonical(value)}`,
      );
    }
  }

  entered(): Played["entered"] {
    return this.run.entries.flatMap(({ item, event }): Played["entered"] => {
      if (item === null || event.type !== "entered") return [];
      return [[this.procedure.library.get(this.run.item(item).origin?.procedure ?? "") ?? this.procedure, event.state]];
    });
  }

  private take(step: Step, round: string, inner = false): void {
    const from = this.run.entries.length;
    const about = this.last.item ?? this.key;
    this.give(step.given);
    for (const entry of step.forbids ?? []) this.forbid(typeof entry === "string" ? { call: entry } : entry);
    for (const [i, part] of (step.together ?? []).entries()) {
      this.path = [...this.path.slice(0, 2), "together", i];
      this.take(part, round, true);
    }
    if (step.person) this.answer(step.person, step);
    const said = this.act(step, round);
    if (said !== undefined) judge(step, this.run.entries.slice(from), said);
    const told = said?.text ?? this.last.message;
    demand(
      told.includes(step.says ?? ""),
      `the agent should be told "${step.says}", and it is told: ${told || "nothing"}`,
    );
    const { state } = this.run.item(about).position;
    demand((step.state ?? state) === state, `the item should be in state "${step.state}", and it is in "${state}"`);
    if (!inner) this.findWork();
  }

  /** What the agent is told, if the step has it do anything. */
  private act(
    { call: tool, args = {}, result = "ok", error, advance: on, data, stop }: Step,
    round: string,
  ): { ok: boolean; text: string } | undefined {
    const id = String(++this.ids);
    if (on !== undefined) this.send({ route: "advance", id, on, data }, round);
    else if (stop !== undefined) this.send({ route: "stop", text: stop === true ? "" : stop });
    else if (tool === undefined) return undefined;
    else if (this.send({ route: "before", id, tool, args }, round).ok) {
      if (tool === "edit" && typeof args.path === "string" && error === undefined) this.world.touch(args.path);
      this.send({ route: "after", id, result, error, vouched: true });
      return { ok: true, text: this.last.message };
    }
    return { ok: stop !== undefined || this.last.ok, text: this.last.message };
  }

  /** Only the state's `allow` may be the cause, so that a test of it can't pass by way of some other rule. */
  private forbid({ call: tool, args = {} }: { call: string; args?: JsonObject }): void {
    const entries = this.run.foresee({ agent: this.agent, route: "before", id: "forbidden", tool, args });
    const barred = entries.some(({ event }) => event.type === "refused" && event.rule?.endsWith(".allow"));
    demand(this.last.item !== null, "no item is being worked on here, so nothing can be forbidden");
    demand(
      barred,
      `state "${this.last.state}" should forbid ${tool}${Object.keys(args).length > 0 ? ` ${canonical(args)}` : ""}, and it allows it`,
    );
  }

  private give(given?: readonly Given[]): void {
    this.world.add(given);
    this.ledger.add(given, () => new Decision(this.run.config, this.run.item(this.key), this.run.now).facts());
  }

  /** With no `by`, it is a new person each time, and one whom the approval names. */
  private answer(act: NonNullable<Step["person"]>, { by, groups }: Step): void {
    const [key = this.key] = [...this.run.firstIn("waiting", 1), ...this.run.firstIn("paused", 1)];
    const item = this.run.item(key);
    if (act === "expire") {
      const until = expiryOf(item);
      demand(until !== undefined, "nothing waits here that could expire");
      this.run.now = until ?? 0;
      this.run.execute({ type: "review", key });
    } else {
      const named = by === undefined ? unmetTerms(item).flatMap((term) => term.by ?? []) : [];
      const actor = { by: by ?? `person ${item.people.votes.length + 1}`, groups: groups ?? named };
      const verdict = this.run.execute({ type: "act", key, ...actor, act: { act, text: "Go on." } });
      demand(verdict.ok, verdict.text ?? "");
    }
    this.last = { ...this.last, item: null };
    this.findWork();
  }

  /** As a runner would, starts a new context whenever there is work that the last one can't have. */
  private findWork(): void {
    for (let tries = 0; this.last.item === null && tries < CONTEXTS_MAX; tries++) {
      const { answered, fresh, started, new: unstarted } = this.run.run.queues;
      if (answered + fresh + started + unstarted === 0) return;
      this.contexts++;
      this.send({ route: "brief", instructions: false });
    }
  }

  private get agent(): string {
    return `context ${this.contexts}`;
  }

  private send(body: RouteBody, round?: string): Reply {
    this.last = this.run.send({ ...body, agent: this.agent, round });
    return this.last;
  }
}

/** A step that names no verdict must simply go through. */
function judge(step: Step, entries: readonly Entry[], { ok, text }: { ok: boolean; text: string }): void {
  const found: Partial<Record<"refused" | "rejected" | "waits" | "reused", string>> = {};
  for (const { event } of entries) {
    if (event.type === "refused") found.refused ??= `${event.cause}${event.rule ? ` [${event.rule}]` : ""}`;
    if (event.type === "agent_refused") found.refused ??= event.cause;
    if (event.type === "result_rejected" && step.error === undefined && event.agent.startsWith("context"))
      found.rejected ??= event.reason;
    if (event.type === "waiting" && (event.wait.kind === "approval" || "repeat" in event.wait))
      found.waits ??= event.wait.text;
    if (event.type === "call_reused" && event.agent.startsWith("context")) found.reused = "it has run before";
  }
  if (!ok && (found.waits ?? found.reused) === undefined) found.refused ??= text;
  const what = step.call ?? (step.advance === undefined ? "the stop" : `the transition "${step.advance}"`);
  const words = {
    refused: "be refused",
    rejected: "have its result rejected",
    waits: "wait for approval",
    reused: "take an earlier call's result",
  };
  const verdicts = (["refused", "rejected", "waits", "reused"] as const).toSorted(
    (a, b) => Number(b in found) - Number(a in found),
  );
  for (const verdict of verdicts) {
    const [wanted, got] = [step[verdict], found[verdict]];
    demand(got === undefined || wanted !== undefined, `${what} should not ${words[verdict]}, and Pawl says: ${got}`);
    demand(got !== undefined || wanted === undefined, `${what} should ${words[verdict]}, and it went through`);
    demand(
      typeof wanted !== "string" || Boolean(got?.includes(wanted)),
      `${what} should ${words[verdict]} with "${wanted}", and Pawl says: ${got}`,
    );
  }
}

function demand(holds: boolean, problem: string): void {
  if (!holds) throw new Mismatch(problem);
}
