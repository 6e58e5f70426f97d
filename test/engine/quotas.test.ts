import fc from "fast-check";
import { expect, test } from "vitest";
import { amountOf, amountText } from "../../src/protocol/amount.js";
import { LongNumber } from "../../src/protocol/exact-json.js";
import { DONE, procedureOf, rig } from "../support/rig.js";

const capped = (...quotas) => ({
  limits: { item: { refusals: 1000, repeats: 1000 } },
  tools: {
    pay: { require: quotas.map((quota) => ({ quota: { name: "q", add: "args.n", max: 100, per: "1h", ...quota } })) },
  },
  states: { work: { allow: ["pay"], next: [{ on: "stop", to: "done" }] }, done: DONE },
});
const pays = async (agent, n, more) => (await agent.begin("pay", { n, ...more })).ok;

test("calls that are still open count, in every run and after a restart", async () => {
  const first = rig(capped({}));
  expect([await pays(await first.working("a"), 60), await pays(await first.working("b"), 60)]).toEqual([true, false]);
  first.restart();
  const agent = await rig(capped({}), { store: first.store, id: "second" }).working();
  expect((await agent.begin("pay", { n: 41 })).message).toContain("used 60 of its 100 per 1h");
  expect(await pays(agent, 40)).toBe(true);
});

test("money is summed exactly", async () => {
  const agent = await rig(capped({ max: 0.3 })).working();
  expect([await pays(agent, 0.1), await pays(agent, "0.20"), await pays(agent, 1e-9)]).toEqual([true, true, false]);
  const texts = [1e21, 1e-7, 100, 0, new LongNumber("12345678901234567890.01")].map((n) => amountText(amountOf(n)));
  expect(texts).toEqual(["1000000000000000000000", "0.0000001", "100", "0", "12345678901234567890.01"]);
});

test.for([-1, "-1", "ten", "1e3", "1,000", "", null, true, [[5]], new LongNumber("1e9999")])(
  "an add of %j refuses",
  async (n) => {
    const run = rig(capped({}));
    expect(await pays(await run.working(), n)).toBe(false);
    expect(run.events("refused")).toMatchObject([{ code: "quota", cause: expect.stringContaining("only a number") }]);
  },
);

test("each value of `by` has its own total, and with no `per` so has each run", async () => {
  const procedure = capped({ by: "args.who", per: undefined, add: undefined, max: 1 });
  const first = rig(procedure);
  const agent = await first.working();
  const verdicts = [
    await pays(agent, 0, { who: 7 }),
    await pays(agent, 0, { who: "7" }),
    await pays(agent, 0, { who: 8 }),
  ];
  verdicts.push(await pays(await rig(procedure, { store: first.store, id: "second" }).working(), 0, { who: 7 }));
  expect(verdicts).toEqual([true, false, true, true]);
});

test("two windows of one quota share an entry", async () => {
  const run = rig(capped({}, { max: 150, per: "1d" }));
  const agent = await run.working();
  expect(await pays(agent, 100)).toBe(true);
  run.wait(3600);
  expect([await pays(agent, 51), await pays(agent, 50)]).toEqual([false, true]);
});

test("a window runs from when the call came back, so the tool's own clock never sees the cap exceeded", async () => {
  const run = rig(capped({}));
  const agent = await run.working();
  const call = await agent.begin("pay", { n: 100 });
  run.wait(60);
  await call.finish();
  run.wait(3599);
  expect(await pays(agent, 1)).toBe(false);
  run.wait(1);
  expect(await pays(agent, 100)).toBe(true);
});

test("an amount is freed only where a slot would be", async () => {
  const procedure = capped({});
  procedure.tools.pay.irreversible = true;
  const run = rig(procedure);
  const [a, b] = [await run.working("a"), await run.working("b")];
  await (await a.begin("pay", { n: 100 })).finish(null, { error: "card declined" });
  await (await a.begin("pay", { n: 100 })).finish(null, { error: "timed out" });
  expect(await pays(b, 1)).toBe(false);
  run.person("A", "resolve", { ran: false });
  expect(await pays(b, 100)).toBe(true);
});

test("whatever is freed and however the clock moves, a call passes just when a plain sum allows it", async () => {
  const move = fc.record({ n: fc.nat(60), seconds: fc.integer({ min: -600, max: 2000 }), free: fc.option(fc.nat()) });
  await fc.assert(
    fc.asyncProperty(fc.array(move, { maxLength: 25 }), async (moves) => {
      const run = rig(capped({}));
      run.now = 1e9;
      const agent = await run.working();
      const open = [];
      for (const { n, seconds, free } of moves) {
        run.now += seconds * 1000;
        if (free !== null && open.length > 0) await open.splice(free % open.length, 1)[0].finish(null, { error: "no" });
        const used = open.reduce((sum, { at, n }) => sum + (at > run.now - 3_600_000 ? n : 0), 0);
        const call = await agent.begin("pay", { n });
        expect(call.ok).toBe(used + n <= 100);
        if (call.ok) open.push({ ...call, n, at: run.now });
      }
    }),
    { numRuns: 60, seed: 1 },
  );
});

test.for([
  [{ per: "daily" }, "not a span of time"],
  [{ add: -1 }, "not an amount"],
  [{ max: undefined }, "max"],
])("%j is an error in the file", ([quota, message]) => {
  expect(() => procedureOf(capped(quota))).toThrow(message);
});
