import { expect, test } from "vitest";
import { DONE, exits, procedureOf, rig } from "../support/rig.js";

const OTHER = { allow: ["note"], next: [{ on: "stop", to: "done" }] };
const having = (work, tools = {}) => ({
  servers: { s: { command: "s" } },
  tools,
  states: { work: { allow: ["pay", "look"], next: [{ on: "go", to: "done" }], ...work }, other: OTHER, done: DONE },
});
const stateOf = (run) => run.item().position.state;
const NO = { that: "false", else: "other" };

test.for([
  ["a contract's require", having({}, { pay: { require: [NO] } }), (agent) => agent.call("pay")],
  ["a contract's expect", having({}, { pay: { expect: [NO] } }), (agent) => agent.call("pay")],
  ["a named transition", having({ next: [{ on: "go", to: "done", require: [NO] }] }), (agent) => agent.advance("go")],
  ["a stop", having({ may_stop: true, next: [{ on: "stop", to: "done", require: [NO] }] }), (agent) => agent.stop()],
  [
    "an automatic transition",
    having({ next: [{ to: "done", require: [{ called: ["look"] }, NO] }] }),
    (agent) => agent.call("look"),
  ],
])("a failure in %s takes the item there, and the agent is told", async ([, procedure, act]) => {
  const run = rig(procedure);
  const agent = await run.working();
  expect(stateOf(run)).toBe("work");
  const { state, message } = await act(agent);
  expect([state, run.item().attempt]).toEqual(["other", 1]);
  expect(message).toContain('left state "work" because');
});

test.for([
  ["lacks its evidence", "got.look.ok"],
  ["is broken", "args.n + 'x' == 1"],
])("a check that %s only refuses", async ([, that]) => {
  const run = rig(having({}, { pay: { require: [{ that, else: "other" }] } }));
  expect((await (await run.working()).call("pay", { n: 1 })).ok).toBe(false);
  expect(stateOf(run)).toBe("work");
});

test.for([
  ["an error of the tool", { call: "look" }, { call: () => ({ result: null, error: "404" }) }, "other"],
  [
    "an order 503 that is not found",
    { call: "look" },
    { call: () => ({ result: null, error: "no order 503" }) },
    "other",
  ],
  ["an outage", { call: "look" }, { call: () => ({ result: null, error: "HTTP 503: try later" }) }, "work"],
  ["a rate limit", { call: "look" }, { call: () => ({ result: null, error: "failed with status code 429" }) }, "work"],
  ["a command that exits 1", { command: "x" }, { command: () => exits(1) }, "other"],
  ["a command that passes", { command: "x" }, { command: () => exits(0) }, "work"],
  [
    "a server that is down",
    { call: "look" },
    { call: () => ({ result: null, error: "down", outcome: "not_run" }) },
    "work",
  ],
  ["a command that is missing", { command: "x" }, { command: () => exits(127) }, "work"],
])("on entry, after %s", async ([, step, jobs, state]) => {
  const run = rig(having({ enter: [{ ...step, else: "other" }] }), { jobs });
  await run.working();
  expect(stateOf(run)).toBe(state);
});

test("items that an else ends as failed give the cause, and don't trip the breaker", async () => {
  const procedure = having({}, { pay: { require: [{ quota: { name: "q", max: 0 }, else: "over" }] } });
  procedure.states.over = { end: "failed" };
  const run = rig(procedure, { keys: [..."ABCDEFG"] });
  const agent = await run.working();
  for (const _ of "ABCDEFG") await agent.call("pay");
  expect(run.status()).toBe("finished");
  expect(run.result("G").reason).toMatch(/^ended in state "over": .*quota "q"/);
});

test("an else must name a state, and can't wait on a call that is still to come", () => {
  expect(() => procedureOf(having({ enter: [{ command: "x", else: "nope" }] }))).toThrow(
    'state "nope" is not declared',
  );
  expect(() => procedureOf(having({ next: [{ to: "done", require: [{ called: "pay", else: "other" }] }] }))).toThrow(
    "before it had made",
  );
});

async function asking(...approvals) {
  const run = rig(having({}, { pay: { require: approvals.map((terms) => ({ approval: "Pay?", ...terms })) } }), {
    keys: ["A"],
  });
  await (await run.working()).call("pay");
  const as = (by, groups = [], act = "approve") => run.person("A", act, { by, groups });
  return Object.assign(run, { as, admits: async () => (await (await run.working("b")).begin("pay")).ok });
}

test("two different people of the group must approve, across a restart, and the record names each", async () => {
  const run = await asking({ by: ["finance", "boss"], count: 2 });
  const id = run.waitId();
  expect(run.as("clerk", ["sales"]).text).toContain("needs 2 approvals from finance or boss");
  expect(run.person("A", "approve", { by: "boss" }).text).toContain("PAWL_TOKEN");
  expect(run.as("one", ["finance"])).toEqual({ ok: true, text: "It needs 1 more approval from finance or boss." });
  run.restart();
  expect(run.as("one", ["finance"]).text).toContain("already approved");
  expect([run.waitId(), run.result().status]).toEqual([id, "waiting"]);
  run.as("boss");
  expect(await run.admits()).toBe(true);
  expect(run.events("person_acted").map(({ by }) => by)).toEqual(["one", "boss"]);
});

test("in a trial, one word stands in for them all", async () => {
  const run = rig(having({}, { pay: { require: [{ approval: "Pay?", by: "finance", count: 2 }] } }), {
    more: { rehearsal: true },
    fresh: 1,
  });
  await (await run.working()).call("pay");
  run.person("A", "approve");
  expect(run.result().status).toBe("pending");
});

test("each of two approvals needs its own people", async () => {
  const run = await asking({ by: "finance" }, { by: "legal" });
  run.as("one", ["finance"]);
  expect(run.as("two", ["finance"]).ok).toBe(false);
  run.as("three", ["legal"]);
  expect(await run.admits()).toBe(true);
});

test("one no outweighs a yes, and takes the item to its else", async () => {
  const run = await asking({ by: "finance", count: 2, else: "other" });
  run.as("one", ["finance"]);
  expect(run.as("clerk", [], "reject").ok).toBe(false);
  run.as("two", ["finance"], "reject");
  expect([stateOf(run), run.result().status]).toEqual(["other", "pending"]);
});

test.for([
  [{ else: "other" }, "other"],
  [{}, "work"],
])("an approval with %j expires, even if nobody looked meanwhile", async ([more, state]) => {
  const run = await asking({ expires: "2d", ...more });
  run.wait(2 * 86_400 - 1);
  run.review();
  expect(run.result().status).toBe("waiting");
  run.wait(1);
  expect(run.as("late").text).toContain("has expired");
  expect([stateOf(run), await run.admits()]).toEqual([state, false]);
});
