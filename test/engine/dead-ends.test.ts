import { expect, test } from "vitest";
import { DONE, rig } from "../support/rig.js";

const HIGH = { that: 'got.risk.severity == "High"' };
const BROKEN = 'could not be evaluated: cannot read "severity" from the text "High"';
const once = { risk: { limits: { calls: 1 } } };
const rating = (work, more = {}, options = {}) =>
  rig(
    {
      retries: 0,
      ...more,
      states: {
        work: { allow: ["risk"], next: [{ to: "done", require: [HIGH] }], ...work },
        ...more.states,
        done: DONE,
      },
    },
    { keys: ["A"], ...options },
  );

test("a broken guard that no call can mend ends the attempt at once, and is the reason", async () => {
  const run = rating({}, { tools: once });
  await (await run.working()).call("risk", {}, "High");
  expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringContaining(BROKEN) });
  expect(run.events("check_errored")).toMatchObject([{ rule: "states.work.next.0.require.0" }]);
});

test("one that another call may mend is logged, and is the reason if a limit ends the attempt", async () => {
  const run = rating();
  const agent = await run.working();
  await agent.call("risk", {}, "High");
  expect([run.item().status, run.events("check_errored").length]).toEqual(["active", 1]);
  for (let stops = 0; stops < 6; stops++) await agent.stop();
  expect(run.result().reason).toMatch(/^exceeded the stops limit.*cannot read "severity"/);

  const mended = rating();
  const other = await mended.working();
  await other.call("risk", {}, "High");
  await other.call("risk", { json: true }, { severity: "High" });
  expect(mended.result()).toMatchObject({ status: "done", reason: null });
});

test.for([
  [
    "a transition that the agent can ask for",
    {
      next: [
        { to: "done", require: [HIGH] },
        { on: "give_up", to: "done" },
      ],
    },
  ],
  ["a pause", { may_stop: true }],
  [
    "an earlier transition that a call can open",
    {
      allow: ["risk", "other"],
      next: [
        { to: "done", require: [{ called: ["other"] }] },
        { to: "done", require: [HIGH] },
      ],
    },
  ],
])("%s is a way out, so the attempt goes on", async ([, work]) => {
  const run = rating(work, { tools: once });
  await (await run.working()).call("risk", {}, "High");
  expect(run.item().status).toBe("active");
});

test.for([
  [
    "a transition",
    { allow: ["*"], next: [{ on: "finish", to: "done", require: [HIGH] }] },
    once,
    (agent) => agent.advance("finish"),
  ],
  ["a stop", { next: [{ on: "stop", to: "done", require: [HIGH] }] }, once, (agent) => agent.stop()],
  [
    "a contract",
    { allow: ["*"], next: [{ to: "done", require: [{ called: ["decide"] }] }] },
    { ...once, decide: { require: [HIGH] } },
    (agent) => agent.call("decide"),
  ],
])("a broken guard on %s ends the attempt at its first refusal", async ([, work, tools, attempt]) => {
  const run = rating(work, { tools });
  const agent = await run.working();
  await agent.call("risk", {}, "High");
  await attempt(agent);
  expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringContaining(BROKEN) });
});

test("a guard that is merely false is the reason when the stops run out", async () => {
  const run = rating({}, { tools: once });
  const agent = await run.working();
  await agent.call("risk", {}, { severity: "Low" });
  for (let stops = 0; stops < 6; stops++) await agent.stop();
  expect(run.result().reason).toContain(`\`${HIGH.that}\` is false`);
});

test.for([
  [undefined, "failed", "work"],
  ["ask", "waiting", "work"],
  ["triage", "active", "triage"],
])(
  "a state with no tools and a false guard is left before any agent hears of it (then: %s)",
  async ([onward, status, state]) => {
    const triage = onward === "triage" && { triage: { next: [{ on: "stop", to: "done" }] } };
    const run = rating(
      // biome-ignore lint/suspicious/noThenProperty: the procedure's own key
      { allow: [], enter: [{ call: "risk" }], limits: { then: onward } },
      { servers: { s: { command: "s" } }, states: { ...triage } },
      { catalog: ["s.risk"], jobs: { call: () => ({ result: { severity: "Low" } }) } },
    );
    const { message } = await run.agent().brief();
    expect([run.item().status, run.item().position.state]).toEqual([status, state]);
    expect(run.result().reason ?? run.item().inState.diverted).toContain(`\`${HIGH.that}\` is false`);
    expect(message).not.toContain('state "work". ');
  },
);
