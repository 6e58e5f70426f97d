import { expect, test } from "vitest";
import { closedForm, monteCarlo } from "../../src/eval/simulate.js";
import { DONE, procedureOf, rig } from "../support/rig.js";

const RUNNER = { pid: 1, launch: {} };
const ONE_CALL = {
  states: { work: { allow: ["pay"], next: [{ to: "done", require: [{ called: "pay" }] }] }, done: DONE },
};

test.for([
  ["a runner's context that has had its share is ended", { runner: RUNNER, fresh: 1 }, [true]],
  ["one that is handed more is ended after the last", { runner: RUNNER, fresh: 0 }, [undefined, true]],
  ["a context that somebody else drives says its last words", { fresh: 1 }, [undefined]],
  ["so does one that is only observed", { runner: RUNNER, fresh: 1, more: { observe: "live" } }, [undefined]],
])("%s", async ([, options, halts]) => {
  const agent = await rig(ONE_CALL, options).working();
  for (const halt of halts) {
    await agent.call("pay", {}, "ok", "round");
    expect((await agent.send("end_round")).halt).toBe(halt);
  }
});

test("a call on entry gets the arguments that bind demands, unless it gives its own", async () => {
  const enter = [
    { call: "order", args: { full: true } },
    { call: "order", args: { id: "'other'" } },
  ];
  const procedure = {
    servers: { s: { command: "s" } },
    tools: { "*": { bind: { id: "item.id" } } },
    retries: 0,
    states: { look: { enter, next: [{ to: "done" }] }, done: DONE },
  };
  const run = rig(procedure, { keys: ["A"], jobs: { call: () => ({ result: "ok" }) } });
  await run.working();
  expect(run.asked.map(({ args }) => args)).toEqual([{ id: "A", full: true }]);
  expect(run.result().reason).toContain('id is "other"');
});

const voting = (pick) => ({
  states: { vote: { best_of: { n: 5, procedure: "try.yaml", pick }, next: [{ to: "done" }] }, done: DONE },
  output: { answer: "winner.output.answer" },
});
const TRY = {
  retries: 0,
  states: { think: { next: [{ on: "say", to: "done" }] }, done: DONE },
  output: { answer: "data.say.answer" },
};

test.for([
  [["a", "a"], "a"],
  [["a", "b", "b", "b"], "b"],
  [["a", null, "a"], "a"],
  [["a", "b", "c", "b", "d"], "b"],
])("with a lead of 2, the answers %j are all that are asked for", async ([answers, winner]) => {
  const run = rig(voting({ vote: "output.answer", lead: 2 }), { keys: ["A"], fresh: 1, files: { "try.yaml": TRY } });
  for (const [i, answer] of answers.entries()) await (await run.working(`agent${i}`)).advance("say", { answer });
  await run.working("last");
  expect(run.result()).toMatchObject({ status: "done", output: { answer: winner } });
  expect(run.events("child_created")).toHaveLength(answers.length);
});

test("a lead goes only with a vote", () => {
  expect(() => procedureOf(voting({ highest: "1", lead: 2 }), { "try.yaml": TRY })).toThrow("not one way to pick");
});

test("simulate's votes have the odds and the length of the gambler's ruin", () => {
  const chain = { steps: 1, p: 0.75, detect: 0, retries: 0, lead: 2 };
  const [exact, sampled] = [closedForm(chain), monteCarlo(chain, 4000, 1)];
  expect([exact.success, exact.calls].map((value) => value.toFixed(6))).toEqual(["0.900000", "3.200000"]);
  expect(sampled.success).toBeCloseTo(0.9, 1);
  expect(sampled.calls).toBeCloseTo(3.2, 0);
  expect(closedForm({ ...chain, p: 0.5 })).toEqual({ success: 0.5, calls: 4 });
});
