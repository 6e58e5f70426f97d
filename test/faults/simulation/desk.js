import { deepStrictEqual } from "node:assert";
import { stringify } from "yaml";
import { waitId } from "../../../dist/engine/item/state.js";
import { unfinished } from "../../../dist/engine/run/state.js";
import { compile } from "../../../dist/procedure/compile/index.js";
import { StoredRun } from "../../../dist/runtime/repository.js";
import { Run } from "../../../dist/runtime/run.js";
import { rebuildMissing } from "../../../dist/store/derived.js";
import { eraseItems, removeRuns } from "../../../dist/store/erase.js";
import { Journal } from "../../../dist/store/journal.js";
import { Store } from "../../../dist/store/store.js";
import { Crash } from "./daemon.js";
import { Dice } from "./dice.js";
import { hold } from "./oracle.js";

/** Runs that share one ledger: `once`, quotas, `else`, approvals by two, new items, amendments and erasure, under faults. */

const [CAP, WINDOW_MS, LARGE] = [100, 3000, 50];
const [STORMY_STEPS, STEPS_MAX] = [150, 3000];
const DISPATCH = { fresh: 1, upTo: null, runner: null };

/** Each revision has another name for its state, so that an amendment starts its items again. */
function revisions(spoil = () => {}) {
  return ["pay", "settle"].map((name) => {
    const quota = { quota: { name: "paid", add: "args.amount", max: CAP, per: `${WINDOW_MS}ms` }, else: "over" };
    const approval = {
      approval: "Pay?",
      if: `args.amount > ${LARGE}`,
      by: "finance",
      count: 2,
      expires: "4s",
      else: "lapsed",
    };
    const pay = { once: "args.order", error: "result == 'declined'", require: [quota, approval] };
    spoil(pay);
    const states = {
      [name]: { allow: ["pay"], next: [{ to: "done", require: [{ called: "pay" }] }] },
      over: { end: "failed" },
      lapsed: { end: "failed" },
      done: { end: "done" },
    };
    return compile("desk.yaml", stringify({ pawl: 1, name: "desk", tools: { pay }, states }), () => "");
  });
}

/** Faults to plant, each of which must be found. */
export const DESK_PLANTS = {
  "each run has its own records": { spoil: (pay) => Object.assign(pay, { once: ["args.order", "item.run"] }) },
  "a payment has no `once`": { spoil: (pay) => Object.assign(pay, { once: undefined, irreversible: true }) },
  "a quota counts only the calls that have come back": {
    write: (commit) => ({ ...commit, entries: commit.entries.map(withoutOpenQuotas) }),
  },
  "a reservation is not flushed": {
    write: (commit) => ({ ...commit, flush: commit.flush && !has(commit, "holds_changed") }),
  },
  "a new item is not flushed": {
    write: (commit) => ({ ...commit, flush: commit.flush && !has(commit, "item_added") }),
  },
  "one approval is enough": { spoil: (pay) => delete pay.require[1].count },
  "anybody may approve": { spoil: (pay) => delete pay.require[1].by },
  "an approval never expires": { spoil: (pay) => delete pay.require[1].expires },
  "pruning drops the records": { pruning: (db, id) => db.run("DELETE FROM holds WHERE run = ?", id) },
};

const has = ({ entries }, type) => entries.some(({ event }) => event.type === type);

function withoutOpenQuotas({ item, event }) {
  return {
    item,
    event: event.status === "open" ? { ...event, holds: event.holds.filter(({ kind }) => kind === "once") } : event,
  };
}

export async function simulateDesk({ from = 1, count, plant = {}, tally = {} }) {
  const procedures = revisions(plant.spoil);
  for (let seed = from; seed < from + count; seed++) {
    const desk = new Desk(seed, procedures, plant, tally);
    try {
      await desk.play();
    } catch (error) {
      return { tally, broken: { seed, error } };
    } finally {
      desk.store.close();
    }
    desk.count("desk schedules");
  }
  return { tally };
}

class Desk extends Dice {
  now = 1_000_000;
  steps = 0;
  /** Everything that was written, as `{ flush, redo }`. */
  written = [];
  ids = ["one", "two"];
  agents = [];
  /** What really happened: the payments, the items that were acknowledged, and who said yes to what. */
  payments = [];
  accepted = [];
  votes = new Map();
  named = 0;

  constructor(seed, procedures, plant, tally) {
    super(seed, tally);
    Object.assign(this, { procedures, plant, store: new Store(":memory:") });
    for (const id of this.ids) this.open(id);
    this.start();
  }

  strikes(fault, odds) {
    const struck = this.steps < STORMY_STEPS && this.chance(odds);
    if (struck) this.count(`desk: ${fault}`);
    return struck;
  }

  write(flush, redo) {
    this.written.push({ flush, redo });
    redo(this.store);
  }

  open(id) {
    this.write(true, (store) => store.createRun({ id, token: "", definition: {} }, [], DISPATCH, 0));
  }

  configOf(id, revision = 1) {
    const places = { workspace: "/repo", home: "/state", worktrees: "/trees", sources: [], catalog: [] };
    return { run: id, procedure: this.procedures[revision % 2], revision, params: {}, ...places };
  }

  start() {
    clearTimeout(this.store.journal.timer);
    this.store.journal = new Journal(this.store.db);
    const mortal = Object.create(this.store);
    mortal.commit = (number, given) => {
      if (this.strikes("crash before a write", 0.02)) throw new Crash();
      const commit = this.plant.write?.(given) ?? given;
      this.write(commit.flush, (store) => store.commit(number, commit));
      if (this.strikes("crash after a write", 0.02)) throw new Crash();
    };
    const runOf = (id) => {
      const repository = new StoredRun(mortal, this.store.run(id).number);
      const run = new Run(this.configOf(id, repository.run.revision), repository, { now: () => this.now });
      return Object.assign(run, { settle: async () => null });
    };
    this.runs = new Map(this.ids.map((id) => [id, runOf(id)]));
  }

  /** Whoever gets no answer asks again. */
  async insist(id, work) {
    for (;;) {
      try {
        return await work(this.runs.get(id));
      } catch (error) {
        if (!(error instanceof Crash)) throw error;
        this.start();
      }
    }
  }

  command = (id, command) => this.insist(id, (run) => run.execute(command));
  items = (id, ...queues) =>
    this.runs
      .get(id)
      .repository.keys(queues)
      .map((key) => this.runs.get(id).repository.item(key));

  async play() {
    const open = () => this.ids.some((id) => unfinished(this.runs.get(id).repository.run) > 0);
    for (; this.steps < STORMY_STEPS || open() || this.agents.length > 0; this.steps++) {
      hold(5, this.steps < STEPS_MAX, "the runs do not end");
      this.now += this.pick([10, 100, 400]);
      const id = this.pick(this.ids);
      if (this.strikes("power cut", 0.01)) await this.cutPower();
      else if (this.strikes("item added", 0.1)) await this.add(id);
      else if (this.strikes("amendment", 0.01)) await this.amend(id);
      else if (this.strikes("erasure", 0.03)) this.erase(id);
      else if (this.chance(0.25)) await this.attend(id);
      else if (this.agents.length > 0 && this.chance(0.75)) await this.advance(this.take(this.agents));
      else if (open() && this.agents.length < 4) this.agents.push({ id, moves: this.work(id, `agent${++this.named}`) });
    }
    for (const id of this.ids) this.checkEnds(id);
    const rows = () => this.store.tables.all("SELECT * FROM holds");
    const live = rows();
    this.store.tables.exec("DROP TABLE holds");
    rebuildMissing(this.store.tables);
    deepStrictEqual(rows(), live);
  }

  async add(id) {
    const order = this.below(6);
    const item = {
      key: `item${++this.named}`,
      data: { run: id, order, amount: this.chance(0.1) ? 7 : [20, 45, 60][order % 3] },
    };
    await this.command(id, { type: "add", items: [item], by: "feeder" });
    this.accepted.push({ id, ...item });
  }

  async amend(id) {
    await this.insist(id, (run) => {
      const command = { type: "amend", by: "operator", definition: {}, before: run.config.procedure };
      return run.execute(command, this.configOf(id, run.config.revision + 1));
    });
    for (const key of this.votes.keys()) if (key.startsWith(id)) this.votes.delete(key);
  }

  erase(id) {
    if (unfinished(this.runs.get(id).repository.run) > 0 || this.agents.some((agent) => agent.id === id)) return;
    this.checkEnds(id);
    const { number } = this.store.run(id);
    const keys = this.accepted.flatMap((item) => (item.id === id ? item.key : []));
    if (this.chance(0.5)) this.write(true, (store) => store.durably((db) => eraseItems(db, number, keys, "operator")));
    else {
      this.write(true, (store) => {
        this.plant.pruning?.(store.tables, id);
        store.durably((db) => removeRuns(db, [{ id, number }], "operator"));
      });
      this.ids = this.ids.with(this.ids.indexOf(id), `run${++this.named}`);
      this.open(`run${this.named}`);
    }
    this.start();
  }

  async cutPower() {
    const safe = this.written.findLastIndex(({ flush }) => flush) + 1;
    this.written.length = safe + this.below(this.written.length - safe + 1);
    this.store.close();
    this.store = new Store(":memory:");
    for (const { redo } of this.written) redo(this.store);
    this.agents = [];
    this.start();
    for (const id of this.ids) await this.command(id, { type: "resume", dispatch: DISPATCH });
  }

  async advance(agent) {
    this.agents.push(agent);
    const { done, value } = await agent.moves.next();
    agent.paying = value;
    if (done) this.agents.pop();
  }

  /** One context. Others move at each `yield`, which gives the order that it is paying. */
  async *work(id, agent) {
    const send = (route, body) => this.insist(id, (run) => run.handle({ route, agent, ...body }));
    const { item: key } = await send("brief");
    yield;
    const { data } = this.accepted.find((item) => item.key === key) ?? {};
    const args = data && { amount: data.amount, order: this.pick([data.order, String(data.order)]) };
    if (args && (await send("before", { id: "1", tool: "pay", args })).ok) {
      const voters = this.votes.get(`${id} ${key}`);
      if (data.amount > LARGE)
        hold(9, voters?.size >= 2, `${key} may be paid with ${voters?.size ?? 0} approvals of finance`);
      const admitted = this.now;
      yield data.order;
      // A window holds for calls that take less than it.
      const declined = this.now - admitted >= WINDOW_MS || this.strikes("payment declined", 0.1);
      const silent = !declined && this.strikes("payment unanswered", 0.2);
      if (!declined && (!silent || this.chance(0.5))) this.pay(data);
      await send("after", {
        id: "1",
        result: "paid",
        ...((declined || silent) && { error: declined ? "declined" : "invalid reply" }),
      });
    }
    yield;
    await send("leave", { interrupted: true });
  }

  pay({ order, amount }) {
    hold(8, !this.isPaid(order), `order ${order} was paid twice`);
    this.payments.push({ order, amount, at: this.now });
    const sum = this.payments.reduce((total, other) => total + (other.at > this.now - WINDOW_MS ? other.amount : 0), 0);
    hold(1, sum <= CAP, `${sum} was paid in one window`);
    this.count("desk: payments");
  }

  isPaid = (order) => this.payments.some((payment) => payment.order === order);

  /** People are truthful, but one may try to approve twice, too late, or with no right to. */
  async attend(id) {
    const item = this.pick(this.items(id, "waiting"));
    if (!item) return;
    const { key, wait, data, people } = item;
    const act = (action, by = "clerk", groups = []) =>
      this.command(id, { type: "act", key, act: action, by, groups, wait: waitId(id, item) });
    if (this.chance(0.3)) await this.command(id, { type: "review", key });
    else if (wait.kind === "approval") {
      const by = this.pick(["first", "second", "clerk"]);
      const counts = by !== "clerk" && this.now < people.asked.at + 4000;
      if (counts) this.votes.set(`${id} ${key}`, (this.votes.get(`${id} ${key}`) ?? new Set()).add(by));
      await act({ act: "approve" }, by, by === "clerk" ? [] : ["finance"]);
    } else if (wait.kind === "unknown") {
      if (!this.agents.some(({ paying }) => paying === data.order))
        await act({ act: "resolve", ran: this.isPaid(data.order) });
    } else if (!wait.repeat) await act({ act: "answer", text: "Go on." });
    else if (wait.repeat.record.ran) await act({ act: "resolve", ran: true });
  }

  checkEnds(id) {
    const results = this.store.results(this.store.run(id).number, 0, 1000);
    for (const { key, data } of this.accepted.filter((item) => item.id === id)) {
      const { status } = results.find((result) => result.key === key) ?? {};
      hold(10, status !== undefined, `${key} was taken, and is lost`);
      if (status === "done") hold(3, this.isPaid(data.order), `${key} is done, and order ${data.order} is not paid`);
    }
  }
}
