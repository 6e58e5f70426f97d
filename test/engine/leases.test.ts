import { expect, test } from "vitest";
import { guarded, lookUp, review, rig } from "../support/rig.js";

test("agents get different items in input order, and brief again keeps the one held", async () => {
  const run = rig(review());
  const items = [];
  for (const name of ["a", "b", "a", "c"]) items.push((await run.agent(name).brief()).item);
  expect(items).toEqual(["A", "B", "A", null]);
  expect((await run.agent("c").stop()).ok).toBe(true);
});

test("a call with no item is refused with the way to get one", async () => {
  expect(await rig(review()).agent().begin("order", { id: "A" })).toMatchObject({
    ok: false,
    item: null,
    message: expect.stringMatching(/pawl_status/),
  });
});

test("under an old lease requests are refused, and results still reach their item", async () => {
  const run = rig(review());
  const old = await run.working("old");
  await old.call("order", { id: "A" });
  const slow = await old.begin("delivery", { id: "A" });
  await old.leave();
  const next = await run.working("next");
  expect(await old.begin("order", { id: "A" })).toMatchObject({ ok: false, item: null });
  await slow.finish();
  expect(await next.call("decide", { id: "A" })).toMatchObject({ ok: true, item: "B" });
});

test("a host that outlives its runner gets no work from the next", async () => {
  const run = rig(review(), { runner: { pid: 1, launch: {} } });
  const orphan = await run.working();
  run.resume();
  expect([
    (await orphan.begin("order", { id: "A" })).item,
    (await orphan.brief()).item,
    (await orphan.stop()).ok,
  ]).toEqual([null, null, true]);
  expect((await run.agent("b").brief()).item).toBe("A");
});

test("a late result is not the next item's evidence", async () => {
  const run = rig(guarded([{ called: ["look"] }]));
  const agent = await run.working();
  const late = await agent.begin("look");
  await agent.call("look");
  await agent.advance("finish");
  expect(await late.finish()).toMatchObject({ item: "B" });
  expect((await agent.advance("finish")).ok).toBe(false);
});

test("a result from an earlier attempt is recorded, and is not evidence", async () => {
  const run = rig(guarded([{ called: ["look"] }]));
  const late = await (await run.working()).begin("look");
  run.person("A", "retry");
  const second = await run.working("b");
  expect((await late.finish()).ok).toBe(false);
  expect(run.events("result_rejected")).toMatchObject([{ item: "A", why: "late" }]);
  expect((await second.advance("finish")).ok).toBe(false);
});

test("got is the latest call's result, in whatever order results arrive", async () => {
  const agent = await rig(guarded([{ that: "got.look == 2" }])).working();
  const [first, second] = [await agent.begin("look"), await agent.begin("look")];
  await second.finish(2);
  await first.finish(1);
  expect((await agent.advance("finish")).ok).toBe(true);
});

test("a result that nothing admitted is logged as a gap, and earns no credit", async () => {
  const run = rig(guarded([{ called: ["look"] }]));
  const agent = await run.working();
  expect((await agent.send("after", { id: "never", result: "ok" })).ok).toBe(false);
  expect(run.events("result_unadmitted")).toHaveLength(1);
  expect((await agent.advance("finish")).ok).toBe(false);
});

test("subagents share their parent's lease and state, and never claim or advance", async () => {
  const run = rig(review());
  const parent = await run.working("p");
  const [one, two] = [run.agent("s1", "p"), run.agent("s2", "p")];
  expect([(await one.brief()).item, (await two.brief()).item]).toEqual(["A", "A"]);
  expect((await one.begin("decide", { id: "A" })).ok).toBe(false);
  expect((await one.advance("x")).message).toMatch(/subagent/);
  await lookUp(two, "A");
  expect(await two.call("decide", { id: "A" })).toMatchObject({ ok: true, item: null });
  expect(await parent.stop()).toMatchObject({ ok: false, item: "B" });
  expect(await one.begin("order", { id: "B" })).toMatchObject({
    ok: false,
    item: null,
    message: expect.stringMatching(/report back/),
  });
});

test("a subagent's stop or leave spends none of its parent's budget, and keeps the lease", async () => {
  const run = rig(review());
  await run.working("p");
  const child = run.agent("s", "p");
  for (let i = 0; i < 10; i++) expect((await child.stop()).ok).toBe(true);
  await child.leave();
  expect(run.item()).toMatchObject({ holder: "p", inState: { stops: 0 }, attempt: 1 });
});

test("a new context is given the instructions, the evidence and the notes, and no rejected result", async () => {
  const run = rig(
    guarded([], { instructions: "The policy.", tools: { look: { expect: [{ that: "result != 'poison'" }] } } }),
  );
  const first = await run.working();
  await first.call("look", { n: 1 }, "poison");
  await first.call("look", { n: 2 }, "sound");
  await first.note("Page 1 is broken.");
  await first.leave();
  run.restart();
  const { message, item } = await run.agent("b").brief();
  expect(item).toBe("A");
  expect(message).toMatch(/The policy\..*look {"n":2} gave sound.*unverified:\n- Page 1 is broken/s);
  expect(message).not.toContain("poison");
});

test("a handoff stays within what hosts show whole, and says what it leaves out", async () => {
  const run = rig(guarded());
  const agent = await run.working();
  for (let n = 0; n < 40; n++) await agent.call("look", { n }, "x".repeat(20_000));
  const { message } = await agent.brief();
  expect(message.length).toBeLessThan(10_000);
  expect(message).toMatch(/left out the first 20.*left out \d+ characters/s);
});

test("asking for its position claims nothing for an agent, and records nothing", async () => {
  const run = rig(review({ instructions: "Be careful." }));
  const agent = run.agent();
  expect(await agent.send("position")).toEqual({ ok: true, message: "", item: null, state: null });
  await agent.brief();
  const recorded = run.events().length;
  const told = await agent.send("position", { instructions: true });
  expect(told).toEqual({ ok: true, message: expect.stringContaining("Be careful."), item: "A", state: "look" });
  expect(run.events()).toHaveLength(recorded);
});
