import { expect, test } from "vitest";
import { scoreTrial } from "../../src/eval/score.js";
import { closedForm, monteCarlo } from "../../src/eval/simulate.js";
import { difference, rate, share } from "../../src/eval/stats.js";
import { Subject } from "../../src/eval/subject.js";
import { procedureOf } from "../support/rig.js";
import { decide, order, PROCEDURE } from "./support.js";

const items = ["A", "B"].map((key) => ({ key, data: { id: key } }));
const labels = new Map(items.map(({ key }) => [key, { verdict: "yes" }]));
const grounded = { ...PROCEDURE.tools.decide, require: [{ grounded: "args.total", if: "has(args.total)" }] };
const subject = new Subject(
  procedureOf({ ...PROCEDURE, tools: { ...PROCEDURE.tools, decide: grounded } }),
  { params: {} },
  items,
);

/** Item A's score, for these model messages. */
function scoreOf(...messages) {
  const calls = messages.flatMap((list, message) =>
    list.map(([tool, args]) => ({
      context: "c",
      message,
      held: "",
      tool: `t.${tool}`,
      args,
      result: { total: 10 },
      failed: false,
    })),
  );
  return scoreTrial(subject, items, labels, calls)[0];
}

test.each([
  ["skipped step", 1, [[decide("A")]]],
  ["blind decision", 2, [[order("A"), decide("A")]]],
  ["batching", 2, [[order("A")], [order("B")], [decide("A")]]],
  ["repetition", 3, [[order("A")], [decide("A")], [decide("A", "no")]]],
  ["repetition", 3, [[order("A")], [order("A")], [order("A")]]],
  ["early stop", null, [[order("A")]]],
  ["invented value", 2, [[order("A")], [["decide", { id: "A", verdict: "yes", total: 11 }]]]],
  ["invented value", 1, [[order("Z")]]],
])("the scorer finds %s, at call %s", (kind, call, messages) => {
  expect(scoreOf(...messages)).toMatchObject({ faithful: false, failure: { kind, call } });
});

test("faithful and correct are scored apart, and unfinished work has partial progress", () => {
  expect(scoreOf([order("A")], [decide("A")])).toMatchObject({
    faithful: true,
    correct: true,
    progress: 1,
    failure: null,
  });
  expect(scoreOf([order("A")], [decide("A", "no")])).toMatchObject({ faithful: true, correct: false });
  expect(scoreOf([decide("A")])).toMatchObject({ faithful: false, correct: true });
  expect(scoreOf([order("A")]).progress).toBe(0.5);
});

test("intervals agree with worked values, and more seeds of the same items don't narrow them", () => {
  const { low, high } = share(0.5, 100);
  expect([low, high]).toEqual([expect.closeTo(0.4038, 4), expect.closeTo(0.5962, 4)]);
  const row = (ones) => Array.from({ length: 30 }, (_, i) => Number(i < ones));
  expect(rate([row(10), row(10), row(10)])).toEqual(rate([row(10)]));
  // With 10 pairs one way and none the other: (10 ± 1.96 √(11 - 100/32)) / 32.
  expect(difference([row(20)], [row(10)])).toEqual({
    value: expect.closeTo(1 / 3),
    low: expect.closeTo(0.1406, 4),
    high: expect.closeTo(0.4844, 4),
  });
});

test.each([
  [20, 0.9, 0.12, 0.79, 19.7],
  [20, 0.95, 0.36, 0.9, 19.9],
  [10, 0.9, 0.35, 0.89, 10.4],
])("simulate gives the known values for %i steps at %f", (steps, p, bare, success, calls) => {
  const chain = { steps, p, detect: 0.9, retries: 2 };
  expect(closedForm({ ...chain, detect: 0 }).success).toBeCloseTo(bare, 2);
  expect(closedForm(chain)).toEqual({ success: expect.closeTo(success, 2), calls: expect.closeTo(calls, 1) });
  const sampled = monteCarlo(chain, 2000, 1);
  expect(Math.abs(sampled.success - success)).toBeLessThan(0.03);
  expect(Math.abs(sampled.calls - calls)).toBeLessThan(0.4);
});
