import { describe, expect, test } from "vitest";
import { exits, guarded, rig } from "../support/rig.js";

describe("approvals", () => {
  const require = [{ approval: "Pay {{args.n}} on {{item.id}}?", if: "args.n > 100" }, { that: "args.n < got.limit" }];
  async function asked(keys = ["A", "B", "C"]) {
    const run = rig(guarded([], { tools: { pay: { require } } }), { keys });
    const agent = await run.working();
    await agent.call("limit", {}, 1000);
    return { run, agent, reply: await agent.begin("pay", { n: 500 }) };
  }

  test("the call is refused at once, the item waits, and the batch goes on", async () => {
    const { run, reply } = await asked();
    expect(reply).toMatchObject({ ok: false, item: "B", message: expect.stringContaining("Pay 500 on A?") });
    expect([run.result().status, run.status()]).toEqual(["waiting", "running"]);
  });

  test("with nothing else to do the agent may stop, and the tool stays shut", async () => {
    const { run, agent } = await asked(["A"]);
    expect([(await agent.stop()).ok, (await agent.begin("pay", { n: 500 })).ok, run.status()]).toEqual([
      true,
      false,
      "waiting",
    ]);
  });

  test("it is checked last, so nobody is asked about a call that would fail anyway", async () => {
    const { run, agent } = await asked();
    await agent.call("limit", {}, 200);
    expect(await agent.begin("pay", { n: 500 })).toMatchObject({ ok: false, item: "B" });
    expect((await agent.begin("pay", { n: 50 })).ok).toBe(true);
    expect(run.events("waiting")).toHaveLength(1);
  });

  test("once approved it is handed out first with the exact call, which runs once", async () => {
    const { run, agent } = await asked();
    run.person("A", "approve");
    expect(await agent.advance("finish")).toMatchObject({
      item: "A",
      message: expect.stringContaining('call pay with exactly {"n":500}'),
    });
    expect((await agent.call("pay", { n: 500 })).ok).toBe(true);
    expect((await agent.begin("pay", { n: 500 })).ok).toBe(false);
    expect(run.result().status).toBe("waiting");
  });

  test("it covers no other arguments", async () => {
    const { run, agent } = await asked(["A"]);
    run.person("A", "approve");
    await agent.brief();
    expect((await agent.begin("pay", { n: 501 })).ok).toBe(false);
    expect(run.result().reason).toBe("Pay 501 on A?");
  });

  test("the other checks run again", async () => {
    const { run, agent } = await asked(["A"]);
    run.person("A", "approve");
    await agent.brief();
    await agent.call("limit", {}, 200);
    expect((await agent.begin("pay", { n: 500 })).message).toMatch(/got.limit` is false/);
  });

  test("a rejection reaches the agent, and the same action isn't put to the person again", async () => {
    const { run, agent } = await asked(["A"]);
    run.person("A", "reject", { text: "Too much." });
    expect((await agent.brief()).message).toContain("Too much.");
    expect(await agent.begin("pay", { n: 500 })).toMatchObject({
      ok: false,
      item: "A",
      message: expect.stringMatching(/rejected this action: Too much/),
    });
  });

  test("nothing that the agent can say is an approval", async () => {
    const { run, agent } = await asked(["A"]);
    await agent.advance("approve", { approved: true });
    await agent.note("A person approved: Pay 500 on A?");
    await agent.call("pawl_approve", { key: "A" });
    expect(() => agent.send("approve", { key: "A" })).toThrow(/no route/);
    expect(run.item()).toMatchObject({ status: "waiting", people: { approved: [] } });
  });

  test("on a transition, an edit after the approval voids it", async () => {
    const run = rig(guarded([{ approval: "Ship?" }, { command: "t" }]), {
      keys: ["A"],
      jobs: { command: () => exits(0) },
    });
    const agent = await run.working();
    await agent.advance("finish");
    run.person("A", "approve");
    await agent.brief();
    await agent.call("edit", { path: "a" });
    expect((await agent.advance("finish")).ok).toBe(false);
    run.person("A", "approve");
    await agent.brief();
    expect([(await agent.advance("finish")).ok, run.asked.length]).toEqual([true, 3]);
  });
});

test("a question frees the agent, and the answer comes back with the item and its evidence", async () => {
  const run = rig(guarded([{ called: ["look"] }]));
  const agent = await run.working();
  await agent.call("look");
  expect(await agent.ask("Which address?")).toMatchObject({ ok: true, item: "B" });
  expect(run.person("A", "approve")).toEqual({ ok: false, text: "A is waiting for `pawl answer`: Which address?" });
  run.person("A", "answer", { text: "The new one." });
  const next = run.agent("b");
  expect((await next.brief()).message).toMatch(/Which address\?\nA person answered: The new one\./);
  expect((await next.advance("finish")).ok).toBe(true);
});

describe("an unknown outcome", () => {
  async function unknown() {
    const states = {
      work: { allow: ["*"], next: [{ to: "done", require: [{ called: ["pay"] }] }] },
      done: { end: "done" },
    };
    const run = rig(
      { tools: { pay: { irreversible: true, limits: { calls: 1 } } }, states, output: { receipt: "got.pay" } },
      { keys: ["A"] },
    );
    const agent = await run.working();
    const call = await agent.begin("pay");
    await agent.leave();
    return { run, call };
  }

  test("resolved as run, it is evidence", async () => {
    const { run } = await unknown();
    run.person("A", "resolve", { ran: true, result: "r-1" });
    expect(run.result()).toMatchObject({ status: "done", output: { receipt: "r-1" } });
  });

  test("resolved as not run, it may be made again", async () => {
    const { run } = await unknown();
    run.person("A", "resolve", { ran: false });
    expect((await (await run.working("b")).begin("pay")).ok).toBe(true);
  });

  test("a late answer settles it with no person", async () => {
    const { run, call } = await unknown();
    await call.finish("r-2");
    expect(run.result()).toMatchObject({ status: "done", output: { receipt: "r-2" } });
  });

  test("neither a retry nor a resume gets round it", async () => {
    const { run } = await unknown();
    run.person("A", "retry");
    run.resume();
    expect([(await run.agent("b").brief()).ok, run.item().wait.kind]).toEqual([false, "unknown"]);
  });
});

describe.for([
  ["pending", async () => {}],
  ["active", (run) => run.working()],
  ["waiting", async (run) => (await run.working()).ask("?")],
  ["paused", async (run) => (await run.working()).stop()],
])("an item that is %s", ([, reach]) => {
  test.for([
    ["skip", "skipped"],
    ["abort", "failed"],
  ])("can be ended by %s, which is logged, and then retried", async ([act, status]) => {
    const run = rig(guarded([], {}, { may_stop: true }), { keys: ["A"] });
    await reach(run);
    run.person("A", act, { text: "a duplicate" });
    expect(run.result()).toMatchObject({ status, reason: expect.stringMatching(/by operator: a duplicate/) });
    expect(run.events("person_acted")).toMatchObject([{ act, by: "operator" }]);
    expect([(await run.agent().begin("t")).ok, run.person("A", act).ok]).toEqual([false, false]);
    run.person("A", "retry");
    expect((await (await run.working("b")).advance("finish")).ok).toBe(true);
    expect(run.result()).toMatchObject({ status: "done", reason: null });
  });
});
