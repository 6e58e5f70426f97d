import { expect, test } from "vitest";
import { DONE, guarded, lookUp, procedureOf, review, rig } from "../support/rig.js";

const runner = (launch = {}) => ({ fresh: 1, keys: ["A"], runner: { pid: 1, launch: { agent: "claude", ...launch } } });
const PAYING = guarded([], { tools: { pay: { require: [{ that: "args.sum < 5", message: "That is too much." }] } } });

/** One model message. It gives the reply that ends the round. */
async function says(agent, calls, more) {
  const round = String(Math.random());
  for (const [tool, args] of calls) await agent.call(tool, args, "ok", round);
  return agent.send("end_round", more);
}
const pay = (sum) => ["pay", { sum }];

test("a context that repeats a refused call is left, and the stronger agent starts with the lesson", async () => {
  const run = rig(PAYING, runner({ escalate: "claude:opus" }));
  const first = await run.working();
  expect((await says(first, [pay(9)])).halt).toBeUndefined();
  expect((await says(first, [pay(9)])).halt).toBe(true);
  run.restart();
  expect(await run.agent("b").brief()).toMatchObject({
    agent: "claude:opus",
    message: expect.stringContaining('Refused twice, so do something else:\n- pay {"sum":9}: That is too much.'),
  });
  expect(run.item().attempt).toBe(1);
});

test.for([
  ["in one message", [[pay(9), pay(9)]], runner()],
  ["with another value", [[pay(9)], [pay(8)]], runner()],
  ["after new evidence", [[pay(9)], [["look", {}]], [pay(9)]], runner()],
  ["where nobody would start another context", [[pay(9)], [pay(9)]], { keys: ["A"] }],
])("a refusal that comes again %s ends no context", async ([, messages, options]) => {
  const run = rig(PAYING, options);
  const agent = await run.working();
  for (const calls of messages) expect((await says(agent, calls)).halt).toBeUndefined();
});

test("a client's conversation with a person is not thrown away", async () => {
  const agent = await rig(guarded([], { tools: PAYING.tools }, { may_stop: true })).working();
  for (const _ of [1, 2]) expect((await says(agent, [pay(9)], { renews: true })).halt).toBeUndefined();
});

test("a client that says it renews contexts is halted too, and the limit on refusals still ends the attempt", async () => {
  const run = rig({ ...PAYING, retries: 0, limits: { item: { refusals: 4 } } }, { keys: ["A"] });
  for (const name of ["a", "b"]) {
    const agent = await run.working(name);
    await says(agent, [pay(9)], { renews: true });
    expect((await says(agent, [pay(9)], { renews: true })).halt).toBe(true);
  }
  await says(await run.working("c"), [pay(9)]);
  expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringContaining("refusals limit (4)") });
});

const withAgent = (agent) => {
  const procedure = review();
  Object.assign(procedure.states.decide, { agent, next: [{ to: "tell", require: [{ called: "decide" }] }] });
  procedure.states.tell = { next: [{ on: "told", to: "done" }] };
  return procedure;
};

test("a state's agent takes the item over there, with the evidence, and hands it back afterwards", async () => {
  const run = rig(withAgent("openai/big"), runner({ escalate: "codex" }));
  expect(await lookUp(await run.working(), "A")).toMatchObject({ item: null, message: /fresh context/ });
  const second = run.agent("b");
  expect(await second.brief()).toMatchObject({ agent: "openai/big", state: "decide", message: /order .* gave/ });
  expect((await second.call("decide", { id: "A" })).item).toBeNull();
  const last = await run.agent("c").brief();
  expect([last.state, last.agent]).toEqual(["tell", undefined]);
});

test.for([
  ["names the run's own agent", withAgent("claude"), {}],
  ["is only observed", withAgent("codex"), { more: { observe: "live" } }],
])("a state that %s needs no new context", async ([, procedure, options]) => {
  const run = rig(procedure, { ...runner(), ...options });
  expect(await lookUp(await run.working(), "A")).toMatchObject({ item: "A", state: "decide" });
});

test("only later attempts go to the stronger agent", async () => {
  const run = rig(guarded([], { limits: { item: { stops: 0 } } }), {
    ...runner({ escalate: "codex" }),
    keys: ["A", "B"],
  });
  expect((await run.agent("a").brief()).agent).toBeUndefined();
  await run.agent("a").stop();
  expect(await run.agent("b").brief()).toMatchObject({ item: "A", agent: "codex" });
  const next = await run.agent("c").brief();
  expect([next.item, next.agent]).toEqual(["B", undefined]);
});

test("children go to the agent of the state that made them", async () => {
  const vote = {
    agent: "ollama/small",
    best_of: { n: 2, procedure: "try.yaml", pick: "first" },
    next: [{ to: "done" }],
  };
  const run = rig(
    { states: { vote, done: DONE } },
    { ...runner(), files: { "try.yaml": guarded([], {}, { allow: [] }) } },
  );
  expect(await run.agent().brief()).toMatchObject({ item: "A/1", agent: "ollama/small" });
});

test.for(["clod", "claude:", "openai/"])("agent: %s is an error in the procedure", (agent) => {
  expect(() => procedureOf(withAgent(agent))).toThrow(`there is no agent "${agent}"`);
});

test("usage is kept for each model, over a restart", async () => {
  const run = rig(guarded());
  const agent = await run.working();
  for (const model of ["small", "__proto__", "small", undefined])
    await agent.send("usage", { tokens: 10, usd: 1, model });
  run.restart();
  const { models, spent } = run.run.repository.run;
  expect([Object.entries(models), spent.tokens]).toEqual([
    [
      ["small", { tokens: 20, usd: 2 }],
      ["__proto__", { tokens: 10, usd: 1 }],
    ],
    40,
  ]);
});
