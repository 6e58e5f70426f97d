import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { Operator } from "../../../dist/client/operator.js";
import { scriptedModel } from "../../support/model.js";
import { sandbox } from "../../support/sandbox.js";

/**
 * Requests arrive over HTTP at two followed runs, while the daemon is killed, the procedure is amended and two old runs
 * are pruned. It gives what the bank's own log shows. The model is scripted, so this tests the mechanism alone.
 */

const WINDOW_MS = 3000;
const BACKLOG = 150;
const AGENT = ["--agent", "anthropic/scripted"];

function procedure(revision, cap) {
  const paying = `pay${revision}`;
  const quota = { name: "refunds", add: "args.amount", max: cap, per: `${WINDOW_MS}ms` };
  return stringify({
    pawl: 1,
    name: "soak",
    items: { key: "order" },
    servers: { bank: { command: "node", args: [join(import.meta.dirname, "bank.js")] } },
    tools: {
      refund: {
        once: ["args.order"],
        bind: { order: "item.order", amount: "item.amount" },
        require: [{ quota, else: "over_cap" }],
      },
    },
    states: {
      look: { enter: [{ call: "get_order", args: { order: "item.order" } }], next: [{ to: paying }] },
      [paying]: {
        do: "Pay {{item.amount}} on {{item.order}}.",
        allow: ["refund"],
        next: [{ to: "done", require: [{ called: "refund" }] }],
      },
      over_cap: { end: "failed" },
      done: { end: "done" },
    },
  });
}

function script({ latest }) {
  const [, amount, order] = [...latest.matchAll(/Pay ([\d.]+) on (\w+)\./g)].at(-1) ?? [];
  return order ? { calls: [["refund", { order, amount: Number(amount) }]] } : { text: "Done." };
}

/** `cap` is for each window, of amounts that average 10. `whenIdle` is called at the end, with the runs still followed. */
export async function soak({ requests, kills, cap, jobs = 8, onSample = () => {}, whenIdle }) {
  const box = sandbox({ "procedure.yaml": procedure(1, cap) });
  const model = await scriptedModel(script);
  box.useModel(model);
  Object.assign(box.env, { PAYMENTS: join(box.root, "payments.jsonl"), TOOL_LOG: "" });
  const desk = new Desk(box, jobs);
  try {
    const all = Array.from({ length: requests }, (_, i) => ({
      order: `o${i}`,
      amount: (500 + ((i * 37) % 1001)) / 100,
    }));
    const old = Math.ceil(requests / 100);
    await desk.open([all.slice(0, old), all.slice(old, 2 * old)]);
    const arrivals = all.slice(2 * old).map((request, i) => ({ request, to: i % 2 }));
    // A second arrival comes at once or much later, and three times in four at the other run.
    for (let i = 0; i < requests; i += 10) {
      const first = arrivals.findIndex(({ request }) => request === all[i]);
      const to = (arrivals[first]?.to ?? 0) ^ Number(i % 40 !== 30);
      const at =
        first >= 0 && i % 20 === 0
          ? first + 1
          : first + 1 + Math.floor((((i * 7919) % 997) / 997) * (arrivals.length - first));
      arrivals.splice(at, 0, { request: all[i], to });
    }
    const amend = (revision) => async () => {
      box.write({ "procedure.yaml": procedure(revision, cap) });
      for (const run of desk.runs) await desk.must("amend", run);
    };
    const prune = (run) => async () => {
      const { at } = (await desk.call("log", { run, after: 0, limit: -1 })).at(-1).event;
      await desk.call("prune", { before: (Date.now() - at - 1) / 1000, by: "soak" });
    };
    // The kills fall in the first half, so that the second shows the memory of one daemon.
    const events = [
      ...Array.from({ length: kills }, (_, i) => [(i + 1) / kills / 2, () => desk.kill()]),
      [0.2, prune(desk.old[0])],
      [0.3, amend(2)],
      [0.6, prune(desk.old[1])],
      [0.7, amend(3)],
      ...[0.1, 0.25, 0.55, 0.65, 0.8, 0.9, 0.99].map((share) => [share, () => onSample(share, desk)]),
    ].sort(([a], [b]) => a - b);
    const attending = desk.attend();
    const batch = Math.max(1, Math.min(10, Math.floor(arrivals.length / kills / 4)));
    for (let sent = 0; sent < arrivals.length; sent += batch) {
      while (events[0]?.[0] <= sent / arrivals.length) await events.shift()[1]();
      while ((await desk.unsettled()) > Math.min(BACKLOG, requests / 5)) await sleep(100);
      for (const to of [0, 1])
        await desk.post(
          to,
          arrivals.slice(sent, sent + batch).flatMap((one) => (one.to === to ? one.request : [])),
        );
    }
    while ((await desk.unsettled()) > 0) await sleep(100);
    desk.attending = false;
    await attending;
    const outcome = await desk.audit(all, arrivals, cap);
    return { ...outcome, ...(await whenIdle?.(desk, model)) };
  } finally {
    await desk.close();
    await box.close();
    model.close();
  }
}

class Desk {
  runs = [];
  runners = [];
  tally = {
    kills: 0,
    "runner restarts": 0,
    "unknown outcomes resolved": 0,
    "repeats of erased payments": 0,
    "retries past the cap": 0,
  };
  attending = true;
  closing = false;

  constructor(box, jobs) {
    Object.assign(this, { box, jobs });
    // Only the runners start the daemon again, with the sandbox's environment.
    this.operator = new Operator(box.env.PAWL_HOME, async (home) =>
      JSON.parse(readFileSync(join(home, "daemon.json"), "utf8")),
    );
  }

  async call(route, request) {
    for (let tries = 0; ; tries++) {
      try {
        return await this.operator.call(route, request);
      } catch (error) {
        if (error.name === "InputError" || tries > 200) throw error;
        await sleep(50);
      }
    }
  }

  async must(...args) {
    const { code, err } = await this.box.pawl(...args);
    if (code === 2) throw new Error(err);
  }

  async open(batches) {
    const flags = [...AGENT, "--jobs", String(this.jobs)];
    this.old = [];
    for (const batch of batches) {
      this.box.write({ "old.json": JSON.stringify(batch) });
      const { run } = await this.box.json("run", "--items", "old.json", ...flags);
      while ((await this.call("retryFailed", { run, by: "soak" })).retried.length > 0) await this.must("resume", run);
      this.old.push(run);
    }
    ({ token: this.token, url: this.intake } = await this.box.json("user", "add", "shop", "--role", "feeder"));
    for (const i of [0, 1]) {
      void this.supervise(i, ["run", "--follow", ...flags]);
      while ((await this.call("runs", {})).length < 3 + i) await sleep(50);
      this.runs.push((await this.call("runs", {}))[0].run);
    }
  }

  /** The breaker stops a run after five unknown outcomes close together, which one kill can cause. */
  async supervise(i, first) {
    for (let args = first; !this.closing; args = ["resume", this.runs[i], "--follow"]) {
      this.runners[i] = this.box.launch(...args);
      const { code, err, out } = await this.runners[i].done;
      if (this.closing) return;
      if (code === 2) console.error(err);
      const why = `runner restarts: ${/It stopped because (.*)/.exec(out)?.[1].replace(/\d+/g, "N").slice(0, 60) ?? err.trim().split("\n").at(-1).slice(0, 60)}`;
      for (const name of ["runner restarts", why]) this.tally[name] = (this.tally[name] ?? 0) + 1;
    }
  }

  async kill() {
    const { pid } = await this.call("ping", {});
    await sleep(Math.random() * 300);
    process.kill(pid, "SIGKILL");
    this.tally.kills++;
    while ((await this.call("ping", {})).pid === pid) await sleep(20);
  }

  /** As a shop would, it sends until it has an answer. One post may not have a key twice. */
  async post(to, requests) {
    for (const part of new Set(requests).size < requests.length ? requests : [requests]) {
      const request = {
        method: "POST",
        headers: { authorization: `Bearer ${this.token}` },
        body: JSON.stringify(part),
      };
      let answer;
      while (!answer)
        answer = await fetch(`${this.intake}/${this.runs[to]}`, request)
          .then((reply) => reply.json())
          .catch(() => sleep(50));
      if (!("added" in answer)) throw new Error(answer.message);
    }
  }

  async unsettled() {
    const counts = await Promise.all(this.runs.map(async (run) => (await this.call("status", { run })).counts));
    return counts.reduce((sum, { total, done }) => sum + total - done, 0);
  }

  payments() {
    const { PAYMENTS: file } = this.box.env;
    return existsSync(file)
      ? readFileSync(file, "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
  }

  /** A person who asks the bank what became of a call, a second after it was reported. */
  async attend() {
    while (this.attending) {
      const waits = await this.call("inbox", {});
      await sleep(1000);
      const paid = new Set(waits.length > 0 ? this.payments().map(({ order }) => order) : []);
      for (const { id, run, key, kind, text } of waits) {
        if (kind !== "unknown" && !text.includes("erased")) continue;
        const settled = await this.call("act", {
          run,
          key,
          wait: id,
          by: "soak",
          act: { act: "resolve", ran: paid.has(key) },
        }).catch(() => {});
        if (settled) this.tally[kind === "unknown" ? "unknown outcomes resolved" : "repeats of erased payments"]++;
      }
      for (const run of this.runs)
        this.tally["retries past the cap"] += (await this.call("retryFailed", { run, by: "soak" })).retried.length;
    }
  }

  async audit(all, arrivals, cap) {
    const payments = this.payments().sort((a, b) => a.at - b.at);
    const orders = new Set(payments.map(({ order }) => order));
    let [from, cents, fullest] = [0, 0, 0];
    for (const { at, amount } of payments) {
      cents += Math.round(amount * 100);
      for (; payments[from].at <= at - WINDOW_MS; from++) cents -= Math.round(payments[from].amount * 100);
      fullest = Math.max(fullest, cents);
    }
    const runs = await this.call("runs", {});
    const verified = await Promise.all([...this.runs, "--store"].map((run) => this.box.json("log", run, "--verify")));
    return {
      requests: all.length,
      "second arrivals": arrivals.length - (all.length - 2 * Math.ceil(all.length / 100)),
      "paid twice": payments.length - orders.size,
      lost: all.filter(({ order }) => !orders.has(order)).length,
      cap,
      "fullest window": fullest / 100,
      "old runs pruned": this.old.filter((id) => runs.every(({ run }) => run !== id)).length,
      revisions: runs.map(({ revision }) => revision).join(),
      "logs verify": verified.every(({ ok }) => ok),
      ...this.tally,
    };
  }

  async close() {
    this.closing = true;
    this.attending = false;
    await Promise.all(this.runners.map(({ child, done }) => child.kill() && done));
  }
}
