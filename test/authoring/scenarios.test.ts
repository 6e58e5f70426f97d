import { join } from "node:path";
import { expect, test } from "vitest";
import { mutate } from "../../bench/verify/mutants.js";
import { EXAMPLES, listExamples } from "../../src/demo/examples.js";
import { checkProcedure } from "../../src/lint/index.js";
import { compile } from "../../src/procedure/compile/index.js";
import { testProcedure } from "../../src/scenarios/index.js";
import { readScenarios } from "../../src/scenarios/syntax.js";
import { DONE, procedureOf } from "../support/rig.js";
import { scene } from "../support/scene.js";

const PROCEDURE = {
  tools: { order: { bind: { id: "item.id" }, expect: [{ that: "result != 'bad'" }] } },
  states: {
    look: { allow: ["order"], next: [{ to: "verify", require: [{ called: "order" }] }] },
    verify: { next: [{ on: "stop", to: "done", require: [{ command: "make test" }] }] },
    done: DONE,
  },
  output: { answer: "got.order" },
};
const order = { call: "order", args: { id: "A" } };
const played = (scenario) =>
  testProcedure(procedureOf(PROCEDURE), [
    readScenarios("s.yaml", JSON.stringify({ item: { id: "A" }, scenarios: [{ name: "s", ...scenario }] })),
  ]);

test.each([
  [{ steps: [{ ...order, refused: true }] }, "should be refused, and it went through"],
  [{ steps: [{ call: "order", args: { id: "B" } }] }, "should not be refused"],
  [{ steps: [{ call: "order", args: { id: "B" }, refused: "too late" }] }, 'with "too late"'],
  [{ steps: [{ ...order, result: "bad" }] }, "should not have its result rejected"],
  [{ steps: [{ ...order, state: "look" }] }, 'it is in "verify"'],
  [{ steps: [{ ...order, says: "hello" }] }, 'should be told "hello"'],
  [{ steps: [{ forbids: ["order"] }] }, "and it allows it"],
  [{ steps: [order], status: "done" }, "should be done"],
  [{ steps: [order, { stop: true }] }, "nothing says what comes of it"],
  [
    { given: [{ command: "make" }], steps: [order, { stop: true }], output: { answer: 1 } },
    "output answer should be 1",
  ],
])("a scenario that claims what doesn't happen fails: %j", (scenario, problem) => {
  expect(played(scenario).scenarios).toMatchObject([{ passed: false, problem: expect.stringContaining(problem) }]);
});

test("a verdict with no action to be about is an error", () => {
  expect(() => played({ steps: [{ refused: true }] })).toThrow('"refused" goes only with');
});

test("a check is covered only once it has both held and failed", () => {
  const { scenarios, coverage, uncovered } = played({ steps: [{ ...order, result: "bad", rejected: true }, order] });
  expect(scenarios).toMatchObject([{ passed: true }]);
  expect(coverage).toEqual({
    states: { covered: 2, total: 3 },
    transitions: { covered: 1, total: 2 },
    checks: { covered: 2, total: 3 },
  });
  expect(uncovered.map(({ message }) => message)).toContain('this "command" check is never tried');
});

test("finding no scenarios is a failure", async () => {
  const box = await scene({ procedure: PROCEDURE });
  expect(await box.pawl("test")).toMatchObject({ code: 1, out: expect.stringContaining("no scenarios") });
});

// `mutate` throws unless the example passes both as it is.
test("every example passes check and test, which catch at least 95% of the ways to break them", () => {
  const pawl = { compile, checkProcedure, testProcedure, readScenarios };
  const mutants = listExamples().flatMap(({ name }) => mutate(join(EXAMPLES, name, "procedure.yaml"), pawl, true));
  expect(mutants.filter(({ check, test }) => check || test).length / mutants.length).toBeGreaterThanOrEqual(0.95);
});
