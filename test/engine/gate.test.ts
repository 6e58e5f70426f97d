import { describe, expect, test } from "vitest";
import { guarded, lookUp, review, rig } from "../support/rig.js";

const refused = (pattern) => ({ ok: false, message: expect.stringMatching(pattern) });

test("the honest path ends one item and hands over the next in the same reply", async () => {
  const run = rig(review());
  const agent = run.agent();
  expect(await agent.brief()).toMatchObject({
    ok: true,
    item: "A",
    state: "look",
    message: expect.stringContaining("Look up A."),
  });
  expect(await agent.call("order", { id: "A" })).toEqual({ ok: true, message: "", item: "A", state: "look" });
  expect(await agent.call("delivery", { id: "A" })).toMatchObject({ ok: true, state: "decide" });
  expect(await agent.call("decide", { id: "A", verdict: "yes" })).toEqual({
    ok: true,
    item: "B",
    state: "look",
    message:
      'Item A is done.\nItem B, state "look". Look up B.\nAllowed here: order, delivery.\nTo reach "decide": call order, delivery.',
  });
  expect(run.results()).toEqual([
    { key: "A", status: "done", output: { verdict: "yes" }, reason: null },
    { key: "B", status: "active", output: null, reason: null },
  ]);
});

test("a refusal names the item, the state, the cause and what is still needed", async () => {
  const agent = await rig(review()).working();
  await agent.call("order", { id: "A" });
  expect((await agent.call("decide", { id: "A" })).message).toBe(
    'Pawl refused decide for item A in state "look": decide is not allowed in this state.\n' +
      'Item A, state "look". Look up A.\nAllowed here: order, delivery.\nTo reach "decide": call delivery.',
  );
});

describe("bind", () => {
  test.for([
    ["42", { id: "42" }, true],
    ["42", { id: 42 }, true],
    ["007", { id: 7 }, false],
    ["A", { id: "B" }, false],
    ["A", { id: ["A"] }, false],
    ["A", {}, false],
  ])("item %s with %j", async ([key, args, ok]) => {
    const agent = await rig(review(), { keys: [key] }).working();
    expect((await agent.begin("order", args)).ok).toBe(ok);
  });

  test("follows a path into the arguments", async () => {
    const agent = await rig(guarded([], { tools: { t: { bind: { "where.ids.0": "item.id" } } } })).working();
    expect(await agent.begin("t", { where: { ids: ["B"] } })).toMatchObject(refused(/where.ids.0 is "B".*must be "A"/));
    expect((await agent.begin("t", { where: { ids: ["A"] } })).ok).toBe(true);
  });

  test("a server's contract holds for its tool's bare name, and not for another server's", async () => {
    const agent = await rig(guarded([], { tools: { "shop.*": { bind: { id: "item.id" } } } }), {
      catalog: ["shop.order"],
    }).working();
    expect((await agent.begin("order", { id: "B" })).ok).toBe(false);
    expect((await agent.begin("bank.order", { id: "B" })).ok).toBe(true);
  });
});

test.for([
  ["get_*", "shop.get_order", true],
  ["get_*", "get_all.delete", false],
  ["shop.*", "shop.x", true],
  ["shop.*", "shopping.x", false],
  ["shop.order", "bank.order", false],
  ["order", "order_all", false],
  ["order", "pawl_status", true],
])("allow %s and a call of %s", async ([pattern, tool, ok]) => {
  const agent = await rig(guarded([], {}, { allow: [pattern] })).working();
  expect((await agent.begin(tool)).ok).toBe(ok);
});

describe("the round rule", () => {
  test("a decision sent with its lookups is refused, and passes in the next message", async () => {
    const agent = await rig(review()).working();
    await lookUp(agent, "A", 1);
    expect(await agent.call("decide", { id: "A" }, "ok", 1)).toMatchObject({
      ...refused(/same message/),
      state: "decide",
    });
    expect((await agent.call("decide", { id: "A" }, "ok", 2)).ok).toBe(true);
  });

  test("holds for a contract's checks, within one state", async () => {
    const agent = await rig(guarded([], { tools: { pay: { require: [{ that: "got.quote.price < 5" }] } } })).working();
    await agent.call("quote", {}, { price: 9 }, 1);
    await agent.call("quote", {}, { price: 1 }, 2);
    expect(await agent.call("pay", {}, "ok", 2)).toMatchObject(refused(/same message/));
    await agent.call("quote", {}, { price: 7 }, 3);
    expect(await agent.call("pay", {}, "ok", 3)).toMatchObject(refused(/price < 5` is false/));
  });

  test("holds for an advance, which doesn't fall through to a later transition", async () => {
    const next = [
      { on: "go", to: "done", require: [{ called: ["look"] }] },
      { on: "go", to: "bad" },
    ];
    const run = rig({ states: { work: { allow: ["*"], next }, done: { end: "done" }, bad: { end: "failed" } } });
    const agent = await run.working();
    await agent.call("look", {}, "ok", 1);
    expect(await agent.advance("go", {}, 1)).toMatchObject(refused(/same message/));
    await agent.advance("go", {}, 2);
    expect(run.result().status).toBe("done");
  });

  test("nothing spills over to the next item, which is not blamed for it", async () => {
    const run = rig(review());
    const agent = await run.working();
    await lookUp(agent, "A", 1);
    await agent.call("decide", { id: "A" }, "ok", 2);
    for (let i = 0; i < 50; i++)
      expect(await agent.call("order", { id: "B" }, "ok", 2)).toMatchObject({
        ...refused(/began before this item/),
        item: "B",
      });
    expect(run.item("B")).toMatchObject({ inState: { refusals: 0 }, attempt: 1 });
    expect((await agent.call("order", { id: "B" }, "ok", 3)).ok).toBe(true);
  });

  test("end_round parts two rounds that have one id, across a restart too", async () => {
    const run = rig(review());
    const agent = await run.working();
    await lookUp(agent, "A", "m");
    run.restart();
    expect((await agent.begin("decide", { id: "A" }, "m")).ok).toBe(false);
    await agent.send("end_round");
    expect((await agent.begin("decide", { id: "A" }, "m")).ok).toBe(true);
  });
});

describe("slots and irreversible calls", () => {
  const paying = (contract) => rig(guarded([], { tools: { pay: contract } }));

  test("two submits at once admit one", async () => {
    const agent = await paying({ limits: { calls: 1 } }).working();
    const replies = await Promise.all([agent.begin("pay", { n: 1 }), agent.begin("pay", { n: 2 })]);
    expect(replies.map(({ ok }) => ok)).toEqual([true, false]);
  });

  test.for([
    [{ error: "declined" }, true],
    [{ outcome: "not_run" }, true],
    [{ outcome: "unknown" }, false],
    [{}, false],
  ])("after %j the slot is free: %s", async ([report, free]) => {
    const agent = await paying({ limits: { calls: 1 } }).working();
    await (await agent.begin("pay")).finish(null, report);
    expect((await agent.begin("pay")).ok).toBe(free);
  });

  test("the same arguments never run twice, in any key order", async () => {
    const agent = await paying({ irreversible: true }).working();
    const first = await agent.begin("pay", { a: 1, b: 2 });
    expect(await agent.begin("pay", { b: 2, a: 1 })).toMatchObject(refused(/already running/));
    await first.finish();
    expect(await agent.begin("pay", { b: 2, a: 1 })).toMatchObject(refused(/already run/));
    expect((await agent.begin("pay", { a: 2 })).ok).toBe(true);
  });

  test("its evidence and its slot outlive a retry, and other evidence doesn't", async () => {
    const run = rig(
      guarded([{ called: ["pay", "look"] }], { tools: { pay: { irreversible: true, limits: { calls: 1 } } } }),
    );
    const first = await run.working();
    await first.call("look");
    await first.call("pay", { n: 1 });
    run.person("A", "retry");
    const second = run.agent("b");
    expect((await second.brief()).message).toMatch(/Irreversibly done.*\n- pay {"n":1}/);
    expect((await second.begin("pay", { n: 2 })).ok).toBe(false);
    expect(await second.advance("finish")).toMatchObject(refused(/no accepted call of look\./));
  });

  test.for([
    ["a transport error", (_, call) => call.finish(null, { outcome: "unknown" })],
    ["silence until the turn ends", (agent) => agent.stop()],
    ["silence until the context is gone", (agent) => agent.leave()],
  ])("%s makes the item wait for a person", async ([, happen]) => {
    const run = paying({ irreversible: true });
    const agent = await run.working();
    await happen(agent, await agent.begin("pay"));
    expect(run.result()).toMatchObject({ status: "waiting", reason: expect.stringMatching(/not known whether/) });
  });

  test("an item doesn't end while an irreversible call is open", async () => {
    const run = paying({ irreversible: true });
    const agent = await run.working();
    const call = await agent.begin("pay");
    await agent.advance("finish");
    expect(run.result().status).toBe("active");
    expect(await call.finish()).toMatchObject({ item: "B" });
    expect(run.result().status).toBe("done");
  });
});

test("a repeated id gets the stored reply, and can't carry an admission to another call", async () => {
  const run = rig(review());
  const agent = await run.working();
  const early = { id: "x", tool: "decide", args: { id: "A" } };
  const refusal = await agent.send("before", early);
  await lookUp(agent, "A");
  expect(await agent.send("before", early)).toEqual(refusal);
  const admitted = await agent.send("before", { ...early, id: "y" });
  expect(await agent.send("before", { ...early, id: "y" })).toEqual(admitted);
  expect(await agent.send("before", { id: "y", tool: "decide", args: { id: "B" } })).toMatchObject(
    refused(/already used/),
  );
  expect(run.events("call_admitted").filter(({ tool }) => tool === "decide")).toHaveLength(1);
});
