import { describe, expect, test } from "vitest";
import { DONE, guarded, lookUp, review, rig } from "../support/rig.js";

async function repeat(times, action) {
  const replies = [];
  for (let i = 0; i < times; i++) replies.push(await action(i));
  return replies;
}
const oks = (replies) => replies.map(({ ok }) => ok);
const many = Array.from({ length: 200 }, (_, i) => `k${i}`);

describe("stops", () => {
  test("five are refused, then the turn ends, and a fresh context gets one retry", async () => {
    const run = rig(review(), { keys: ["A"] });
    const first = await run.working();
    expect(oks(await repeat(7, () => first.stop()))).toEqual([false, false, false, false, false, true, true]);
    expect(run.result()).toMatchObject({ status: "pending", reason: expect.stringMatching(/stops limit \(5\)/) });
    expect((await first.brief()).ok).toBe(false);
    const second = run.agent("b");
    expect((await second.brief()).message).toMatch(/Attempt 1 failed: exceeded the stops limit/);
    await repeat(6, () => second.stop());
    expect([run.result().status, run.status()]).toEqual(["failed", "finished"]);
  });

  test("progress renews them: 200 items with a stop tried at every step", async () => {
    const run = rig(review(), { keys: many });
    const agent = await run.working();
    for (const id of many) {
      expect((await agent.stop()).ok).toBe(false);
      await lookUp(agent, id);
      expect((await agent.stop()).ok).toBe(false);
      await agent.call("decide", { id });
    }
    expect(run.run.repository.run.counts.done).toBe(200);
  });

  test("the same result again is not progress", async () => {
    const run = rig(review({ limits: { item: { stops: 2 } } }));
    const agent = await run.working();
    const stops = await repeat(3, async () => {
      await agent.call("order", { id: "A" });
      return agent.stop();
    });
    expect(oks(stops)).toEqual([false, false, true]);
  });
});

describe("refusals", () => {
  test("past the limit with no retries, the item fails and the next is handed over", async () => {
    const run = rig(review({ retries: 0, limits: { item: { refusals: 3 } } }));
    const agent = await run.working();
    expect((await repeat(4, () => agent.begin("decide"))).map(({ item }) => item)).toEqual(["A", "A", "A", "B"]);
    expect(run.result().reason).toBe(
      'exceeded the refusals limit (3) in state "look": decide is not allowed in this state',
    );
  });

  test("one message counts once, unless it never ends", async () => {
    const run = rig(review());
    const agent = await run.working();
    await repeat(100, () => agent.begin("decide", {}, "one"));
    expect(run.item().inState.refusals).toBe(1);
    await repeat(130, () => agent.begin("decide", {}, "one"));
    expect(run.item().status).toBe("pending");
  });

  test("messages whose calls reach no tool count too", async () => {
    const run = rig(review());
    const agent = await run.working();
    await repeat(21, async () => {
      await agent.send("brief", { round: "m" });
      return agent.send("end_round");
    });
    expect(run.result()).toMatchObject({ status: "pending", reason: expect.stringMatching(/reached no tool/) });
  });

  test("a context with no item that keeps calling is told to halt", async () => {
    const agent = rig(review()).agent();
    expect((await repeat(21, () => agent.begin("order"))).map(({ halt }) => halt).indexOf(true)).toBe(20);
  });
});

describe("repeats", () => {
  test.for([
    ["one call", ["a"], 5],
    ["a cycle of three", ["a", "b", "c"], 15],
  ])("%s with the same results is warned about, then stopped", async ([, cycle, admitted]) => {
    const run = rig(guarded());
    const agent = await run.working();
    const replies = await repeat(admitted + 1, (i) => agent.call(cycle[i % cycle.length]));
    expect(oks(replies).indexOf(false)).toBe(admitted);
    expect(replies.at(-2).message).toMatch(/same result 5 times/);
    expect(run.result().reason).toMatch(/repeats limit \(5\).*a {} kept giving the same result/);
  });

  test("the same error counts", async () => {
    const agent = await rig(guarded()).working();
    await repeat(5, async () => (await agent.begin("a")).finish(null, { error: "no" }));
    expect((await agent.begin("a")).ok).toBe(false);
  });

  test.for([
    ["the result changes", (agent, _, i) => agent.call("poll", {}, i)],
    [
      "an edit comes between",
      async (agent) => (await agent.call("edit", { path: "a" })) && agent.call("shell", { command: "npm test" }),
    ],
    ["it is polling", (agent, run) => run.wait(10) ?? agent.call("poll")],
  ])("it is no loop if %s", async ([, once]) => {
    const run = rig(guarded());
    const agent = await run.working();
    expect(oks(await repeat(30, (i) => once(agent, run, i)))).not.toContain(false);
  });
});

describe("budgets", () => {
  test("an item's calls span its attempts, so passing them is final", async () => {
    const run = rig(guarded([], { limits: { item: { calls: 3 } } }));
    const agent = await run.working();
    expect(oks(await repeat(4, (n) => agent.call("a", { n })))).toEqual([true, true, true, false]);
    expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringMatching(/calls limit \(3\)/) });
  });

  test("by default an item has 2,000 calls", async () => {
    const agent = await rig(guarded()).working();
    expect(oks(await repeat(2001, (n) => agent.call("a", { n }))).indexOf(false)).toBe(2000);
  });

  test("minutes pass for a silent agent, and waiting is free", async () => {
    const run = rig(guarded([], { limits: { item: { minutes: 10 } } }), { keys: ["A"] });
    const agent = await run.working();
    run.wait(360);
    await agent.ask("Which?");
    run.wait(86_400);
    await run.agent("b").brief();
    expect(run.result().status).toBe("waiting");
    const paused = rig(guarded([], { limits: { item: { minutes: 10 } } }, { may_stop: true }));
    const other = await paused.working();
    paused.wait(360);
    await other.stop();
    paused.wait(86_400);
    await other.call("a");
    paused.wait(200);
    expect(paused.result().status).toBe("active");
    paused.wait(60);
    expect(paused.result().reason).toMatch(/minutes limit \(10\)/);
  });

  test.for([
    ["tokens", { tokens: 600 }, 1000],
    ["usd", { usd: 0.6 }, 1],
  ])("reported %s end an item", async ([name, usage, amount]) => {
    const run = rig(guarded([], { limits: { item: { [name]: amount } } }));
    const agent = await run.working();
    await repeat(2, () => agent.send("usage", usage));
    expect(await agent.begin("a")).toMatchObject({
      ok: false,
      item: "B",
      message: expect.stringContaining(`${name} limit`),
    });
  });

  test("an endless automatic cycle is ended by visits", async () => {
    const run = rig(
      { retries: 0, states: { a: { next: [{ to: "b" }] }, b: { next: [{ to: "a" }] } } },
      { keys: ["A"] },
    );
    await run.working();
    expect(run.result().reason).toMatch(/visits limit \(100\)/);
  });
});

describe("limits.then", () => {
  const withThen = (limits, where = "state") => ({
    ...(where === "item" && { limits: { item: limits } }),
    states: {
      work: { allow: ["*"], next: [{ on: "finish", to: "done" }], ...(where === "state" && { limits }) },
      triage: { do: "Escalate.", allow: ["*"], next: [{ on: "back", to: "work" }] },
      done: DONE,
      gave_up: { end: "failed" },
    },
  });
  const onward = (to, limits) => JSON.parse(`{"then": "${to}", ${JSON.stringify(limits).slice(1)}`);

  test("leads to a state, and says why", async () => {
    const agent = await rig(withThen(onward("triage", { calls: 1 }))).working();
    await agent.call("a");
    expect(await agent.begin("b")).toMatchObject({
      ok: false,
      state: "triage",
      message: expect.stringMatching(/calls limit \(1\).*Escalate/s),
    });
  });

  test("renews an item's budget once, and no more", async () => {
    const run = rig(withThen(onward("triage", { calls: 2 }), "item"));
    const agent = await run.working();
    expect(oks(await repeat(6, (n) => agent.call("a", { n })))).toEqual([true, true, false, true, true, false]);
    expect(run.result().status).toBe("failed");
  });

  test("a failed end is a verdict, with the limit as its reason", async () => {
    const run = rig(withThen(onward("gave_up", { refusals: 0 })));
    await (await run.working()).advance("nope");
    expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringMatching(/refusals limit/) });
  });

  test("ask sets the item waiting, and an answer renews the limit", async () => {
    const run = rig(withThen(onward("ask", { calls: 1 })), { keys: ["A"] });
    const agent = await run.working();
    await repeat(2, (n) => agent.call("a", { n }));
    expect(run.status()).toBe("waiting");
    run.person("A", "answer", { text: "Try b." });
    expect((await agent.brief()).message).toContain("Try b.");
    expect((await agent.call("b")).ok).toBe(true);
  });
});

describe("the run", () => {
  test("past a run limit it is incomplete, agents may stop, and resume carries on where it was", async () => {
    const run = rig(review({ limits: { run: { calls: 4 } } }));
    const agent = await run.working();
    await lookUp(agent, "A");
    await agent.call("decide", { id: "A" });
    expect(await lookUp(agent, "B")).toMatchObject({ ok: false, message: expect.stringMatching(/calls limit \(4\)/) });
    expect([run.status(), (await agent.stop()).ok, (await run.agent("b").brief()).ok]).toEqual([
      "incomplete",
      true,
      false,
    ]);
    run.resume();
    const next = await run.working("c");
    await next.call("delivery", { id: "B" });
    await next.call("decide", { id: "B" });
    expect(run.status()).toBe("finished");
  });

  test.for([
    ["every item fails", () => "fail", 5],
    ["every item asks", () => "ask", 5],
    ["one in four fails", (i) => (i % 4 === 0 ? "fail" : "finish"), 17],
    ["one in five fails", (i) => (i % 5 === 0 ? "fail" : "finish"), 200],
  ])("the breaker, when %s", async ([, move, reached]) => {
    const next = [
      { on: "finish", to: "done" },
      { on: "fail", to: "bad" },
    ];
    const run = rig({ states: { work: { next }, done: DONE, bad: { end: "failed" } } }, { keys: many });
    const agent = await run.working();
    let count = 0;
    for (let held = true; held; count++)
      held = (await (move(count) === "ask" ? agent.ask("?") : agent.advance(move(count)))).item !== null;
    expect([count, run.status()]).toEqual([reached, reached < 200 ? "incomplete" : "finished"]);
    run.resume();
    expect((await run.agent("b").brief()).item).toBe(many[reached] ?? null);
  });
});
