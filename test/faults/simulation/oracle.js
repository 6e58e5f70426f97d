import { isDeepStrictEqual } from "node:util";
import { idOf, LOOKUPS, needsApproval } from "./procedures.js";

export class Broken extends Error {
  constructor(promise, what) {
    super(`promise ${promise}: ${what}`);
    this.promise = promise;
  }
}

export function hold(promise, condition, what) {
  if (!condition) throw new Broken(promise, what);
}

const plain = (value) => JSON.parse(JSON.stringify(value));

/** What really happened outside Pawl, which no crash undoes. Every answer is held against it. */
export class Oracle {
  facts = new Set();
  replies = new Map();
  holders = new Map();
  /** For each item whose approval is recorded, how many calls had been resolved by then. One of those uses it up. */
  approved = new Map();
  resolved = 0;

  did = (what, id) => this.facts.has(`${what} ${id}`);
  lookedUp = (id) => LOOKUPS.every((tool) => this.did(tool, id));

  happen(what, id) {
    if (what === "pay" || what === "receipt") hold(7, !this.did(what, id), `${what} ran twice for ${id}`);
    if (what === "receipt") hold(1, this.did("pay", id), `a receipt went out for ${id}, which is not paid`);
    this.facts.add(`${what} ${id}`);
  }

  committed({ entries }) {
    for (const { item, event } of entries) {
      if (event.type === "claimed") this.holders.set(item, event.agent);
      if (event.type === "call_admitted" && !event.fronted)
        hold(1, this.holders.get(item) === event.agent, `${event.agent} was let work on ${item}, which is another's`);
    }
  }

  answered(request, reply) {
    const { route, agent, id, tool, args } = request;
    if (id !== undefined) {
      const name = `${agent} ${id} ${route}`;
      const first = this.replies.get(name) ?? reply;
      this.replies.set(name, first);
      hold(7, first === reply || isDeepStrictEqual(plain(first), plain(reply)), `${name} got two different answers`);
    }
    const held = reply.item && idOf(reply.item);
    if (reply.state === "pay" || reply.state === "confirm")
      hold(2, this.lookedUp(held), `${held} is in "${reply.state}" without sound lookups`);
    if (reply.state === "confirm") hold(2, this.did("pay", held), `${held} is in "confirm" and is not paid`);
    if (route === "before" && reply.ok) {
      hold(1, tool === "pay" || LOOKUPS.includes(tool), `${tool} was admitted`);
      hold(1, args.id === held, `${tool} was admitted for ${args.id} while ${held} was held`);
      if (tool === "pay") hold(1, this.lookedUp(held), `${held} may be paid without lookups`);
      if (tool === "pay" && needsApproval(held)) hold(1, this.did("approve", held), `${held} may be paid unapproved`);
    }
    if (!reply.ok && route !== "after" && route !== "brief") {
      const place = `Item ${reply.item}, state "${reply.state}"`;
      const guides = held
        ? reply.message.includes(place) && reply.message.includes("To reach")
        : /End your turn|call pawl_status/i.test(reply.message);
      hold(6, guides, `this refusal doesn't stand alone: ${reply.message}`);
    }
  }

  reported(results, counts) {
    for (const { key, status, reason } of results) {
      const id = idOf(key);
      const children = results.filter((other) => other.key.startsWith(`${key}/`));
      const complete =
        children.length > 0
          ? children.every((child) => child.status === "done")
          : ["pay", "receipt", "verify"].every((what) => this.did(what, id));
      if (status === "done") hold(3, complete, `${key} is reported as done, and is not`);
      if (status === "failed") hold(5, reason, `${key} failed with no reason`);
    }
    const done = results.filter(({ key, status }) => status === "done" && !key.includes("/")).length;
    hold(3, counts.done === done, `the run counts ${counts.done} done, and its results show ${done}`);
  }

  recovered(before, after) {
    const same = JSON.stringify(before) === JSON.stringify(after) || isDeepStrictEqual(plain(before), plain(after));
    hold(7, same, "the store does not hold what the daemon knew when it died");
  }
}
