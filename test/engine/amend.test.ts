import { expect, test } from "vitest";
import { DONE, exits, rig } from "../support/rig.js";

const desk = ({ require = [], second = "pay", enter, guard = [] } = {}) => ({
  tools: { pay: { irreversible: true, require } },
  states: {
    look: { allow: ["look"], next: [{ to: second, require: [{ called: ["look"] }, ...guard] }] },
    [second]: { enter, allow: ["pay"], next: [{ on: "stop", to: "done", require: [{ called: ["pay"] }] }] },
    done: DONE,
  },
});

async function paying(procedure = desk(), options = {}) {
  const run = rig(procedure, options);
  const agent = await run.working();
  await agent.call("look");
  return { run, agent };
}

test("an item goes on under the new rule with its evidence, and each names its revision", async () => {
  const { run, agent } = await paying();
  await agent.call("pay");
  await agent.stop();
  await agent.call("look");
  run.amend(desk({ require: [{ that: "args.n == 2 && got.look == 'ok'" }] }));
  run.restart();
  expect([(await agent.call("pay", { n: 1 })).ok, (await agent.call("pay", { n: 2 })).ok]).toEqual([false, true]);
  await agent.stop();
  expect(run.results().map(({ status, revision }) => [status, revision])).toEqual([
    ["done", undefined],
    ["done", 2],
  ]);
});

test("a guard that held an item back is tried again at once", async () => {
  const { run } = await paying(desk({ guard: [{ that: "false" }] }));
  run.amend(desk());
  expect(run.item().position.state).toBe("pay");
});

test.for(["given", "half given", "asked for"])("an approval that was %s lapses", async (stage) => {
  const procedure = desk({ require: [{ approval: "Pay?", count: 2 }] });
  const { run, agent } = await paying(procedure, { keys: ["A"] });
  await agent.call("pay");
  const wait = run.waitId();
  for (const by of { given: "xy", "half given": "x", "asked for": "" }[stage]) run.person("A", "approve", { by });
  run.amend(procedure);
  expect((await (await run.working("b")).call("pay")).ok).toBe(false);
  expect(run.person("A", "approve", { by: "y", wait }).ok).toBe(false);
  expect(run.person("A", "approve", { by: "y" }).text).toContain("needs 1 more");
});

test("an item whose state is gone starts again, and what it paid stays paid", async () => {
  const { run, agent } = await paying(desk(), { keys: ["A"], fresh: 1 });
  const call = await agent.begin("pay");
  run.amend(desk({ second: "settle" }));
  await call.finish();
  expect(run.item()).toMatchObject({
    status: "pending",
    attempt: 2,
    position: { state: "look" },
    usage: { retriesSpent: 0 },
  });
  const next = await run.working("b");
  await next.call("look");
  expect((await next.call("pay")).message).toContain("has already run");
  await next.stop();
  expect(run.result().status).toBe("done");
});

test("a failed item is retried under the new revision, and not from a state that is gone", async () => {
  const { run } = await paying();
  run.person("A", "abort");
  run.amend(desk({ second: "settle" }));
  expect(run.person("A", "retry", { from: "pay" }).text).toContain('has no state "pay"');
  run.person("A", "retry");
  await run.working("b");
  expect(run.item()).toMatchObject({ revision: 2, position: { state: "look" } });
});

test("a state whose steps have changed is entered again, and no other is", async () => {
  const { run, agent } = await paying(desk({ enter: [{ command: "old" }] }), { jobs: { command: () => exits(0) } });
  run.amend(desk({ enter: [{ command: "old" }], require: [{ that: "true" }] }));
  await agent.brief();
  run.amend(desk({ enter: [{ command: "new" }] }));
  await agent.brief();
  expect(run.asked.map((job) => job.run)).toEqual(["old", "new"]);
});

test("children end with a plan that is gone, and a runner's contexts are renewed", async () => {
  const planning = {
    states: { plan: { each: { of: "[1, 2]", procedure: "child.yaml" }, next: [{ to: "done" }] }, done: DONE },
  };
  const run = rig(planning, { keys: ["A"], files: { "child.yaml": desk() }, runner: { pid: 1, launch: {} } });
  const agent = await run.working();
  const call = await agent.begin("look");
  run.amend(desk(), {});
  await call.finish();
  expect(run.events("ended").map(({ status }) => status)).toEqual(["skipped", "skipped"]);
  const next = await run.working("b");
  run.amend(desk({ second: "settle" }), {});
  expect((await next.send("end_round")).halt).toBe(true);
  expect(run.item()).toMatchObject({ status: "pending", position: { state: "look" } });
});
