import { isDeepStrictEqual } from "node:util";
import { stringify } from "../../../dist/protocol/exact-json.js";
import { idOf, LOOKUPS, needsApproval } from "./procedures.js";
import { ACCOUNT, TOKEN } from "./values.js";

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
const nameOf = ({ agent, id }) => `${agent} ${id}`;
const paymentOf = ({ id, amount }) => `${id} ${Number(amount)}`;
const gist = ({ kind, action, call }) => stringify([kind, action?.args.amount, call]);

/** What really happened outside Pawl, which no crash undoes. Every answer is held against it. */
export class Oracle {
  facts = new Set();
  replies = new Map();
  holders = new Map();
  /** For each item whose approval is recorded, how many calls had been resolved by then. One of those uses it up. */
  approved = new Map();
  resolved = 0;
  /** Payments that the bank has taken and not yet made, by call. */
  inTransit = new Map();
  /** What each person was shown, and each item's latest wait. */
  seen = new Map();
  waits = new Map();
  /** A receipt that was under way may have died with the machine. */
  lostPower = false;
  checked = new WeakSet();

  constructor(hasSecret) {
    this.hasSecret = hasSecret;
  }

  did = (what, id) => this.facts.has(`${what} ${id}`);
  lookedUp = (id) => LOOKUPS.every((tool) => this.did(tool, id));

  happen(what, id) {
    if (what === "receipt") hold(8, !this.did(what, id), `${what} ran twice for ${id}`);
    if (what === "receipt") hold(1, this.did("pay", id), `a receipt went out for ${id}, which is not paid`);
    this.facts.add(`${what} ${id}`);
  }

  paid(call, args) {
    const payment = paymentOf(args);
    if (this.did("payment", payment)) {
      hold(8, this.did("misled about", payment), `${payment} was paid twice`);
      this.facts.add(`twice ${payment}`);
    }
    for (const fact of [`payment ${payment}`, `pay ${args.id}`, `call ${nameOf(call)}`]) this.facts.add(fact);
  }

  delayed(call, args) {
    this.inTransit.set(nameOf(call), paymentOf(args));
    this.facts.add(`delayed ${args.id}`);
  }

  /** Whether the bank shows a call as paid. If it is only slow to, a person is misled, and no fault of Pawl's follows. */
  lookUp(call) {
    const ran = this.did("call", nameOf(call));
    if (!ran && this.inTransit.has(nameOf(call))) this.facts.add(`misled about ${this.inTransit.get(nameOf(call))}`);
    return ran;
  }

  delivered(args) {
    this.facts.add(`receipt of ${paymentOf(args)}`);
  }

  shown(person, wait) {
    this.seen.set(person, gist(wait));
  }

  committed(commit) {
    hold(10, !stringify(commit).includes(TOKEN), "a secret was stored");
    for (const { item, event } of commit.entries) {
      hold(10, !`${event.tool} ${event.state}`.includes("[secret:"), "a name was masked");
      if (event.type === "claimed") this.holders.set(item, event.agent);
      if (event.type === "waiting") this.waits.set(item, event.wait);
      if (event.type === "person_acted") this.personActed(item, event);
      if (event.type !== "call_admitted") continue;
      if (!event.proxied)
        hold(1, this.holders.get(item) === event.agent, `${event.agent} was let work on ${item}, which is another's`);
      if (event.irreversible)
        hold(10, String(event.args.account) === ACCOUNT, `the account became ${event.args.account}`);
      if (event.tool === "pay" && !this.checked.has(commit))
        hold(8, !this.did("receipt of", paymentOf(event.args)), `${item} may be paid again after its receipt came`);
    }
    // After a power cut the commits that are left are written again.
    this.checked.add(commit);
  }

  personActed(item, { by, act }) {
    const wait = this.waits.get(item);
    hold(9, this.seen.get(by) === gist(wait), `${by} settled "${wait.text}", which they had not seen`);
    if (act === "approve") this.facts.add(`approve ${paymentOf(wait.action.args)}`);
  }

  answered(request, reply) {
    const { route, agent, id, tool, args } = request;
    if (id !== undefined) {
      const name = `${agent} ${id} ${route} ${request.result === "paid"}`;
      const first = this.replies.get(name) ?? reply;
      this.replies.set(name, first);
      hold(7, first === reply || isDeepStrictEqual(plain(first), plain(reply)), `${name} got two different answers`);
    }
    hold(10, !reply.message.includes(TOKEN), "an agent was told a secret");
    const held = reply.item && idOf(reply.item);
    if (reply.state === "pay" || reply.state === "confirm")
      hold(2, this.lookedUp(held), `${held} is in "${reply.state}" without sound lookups`);
    if (reply.state === "confirm") hold(2, this.did("pay", held), `${held} is in "confirm" and is not paid`);
    if (route === "before" && reply.ok) {
      hold(1, tool === "pay" || LOOKUPS.includes(tool), `${tool} was admitted`);
      hold(1, args.id === held, `${tool} was admitted for ${args.id} while ${held} was held`);
      if (tool === "pay") hold(1, this.lookedUp(held), `${held} may be paid without lookups`);
      if (tool === "pay" && needsApproval(held))
        hold(9, this.did("approve", paymentOf(args)), `${paymentOf(args)} may be paid unapproved`);
      if (tool === "pay") hold(10, !this.hasSecret || args.auth === TOKEN, "a mask reached the bank");
      if (tool === "pay") hold(10, String(args.account) === ACCOUNT, `${held} may be paid into another account`);
    }
    if (!reply.ok && route !== "after" && route !== "brief") {
      const place = `Item ${reply.item}, state "${reply.state}"`;
      const guides = held
        ? reply.message.includes(place) && reply.message.includes("To reach")
        : /End your turn|call pawl_status/i.test(reply.message);
      hold(6, guides, `this refusal doesn't stand alone: ${reply.message}`);
    }
  }

  reported(results, counts, final = false) {
    for (const { key, status, reason, output } of results) {
      const id = idOf(key);
      const children = results.filter((other) => other.key.startsWith(`${key}/`));
      const complete =
        children.length > 0
          ? children.every((child) => child.status === "done")
          : ["pay", "receipt", "verify"].every((what) => this.did(what, id));
      if (status === "done") hold(3, complete, `${key} is reported as done, and is not`);
      if (status === "done" && children.length === 0)
        hold(10, stringify(output.account) === ACCOUNT, `the output is ${stringify(output)}`);
      for (const payment of [`${id} 10`, `${id} 50000`])
        if (final && this.did("twice", payment) && this.did("receipt of", payment) && !this.lostPower)
          hold(8, reason?.includes("twice"), `${payment} was paid twice, and nobody is told`);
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
