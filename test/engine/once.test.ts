import { expect, test } from "vitest";
import { DONE, rig } from "../support/rig.js";

const paying = (contract = {}) => ({
  tools: { pay: { once: ["args.order"], ...contract } },
  states: { work: { allow: ["pay"], next: [{ to: "done", require: [{ called: ["pay"] }] }] }, done: DONE },
  output: { receipt: "got.pay" },
});
const ORDER = { order: 42, amount: 10 };

async function paid(procedure = paying(), options = {}) {
  const first = rig(procedure, { keys: ["A"], ...options });
  await (await first.working()).call("pay", ORDER, { id: "r1" });
  return first;
}

test.for([
  ["the same arguments", ORDER],
  ["an id as text and a null", { order: "42", amount: "10.00", note: null }],
])("a repeat with %s in another run takes the recorded result", async ([, args]) => {
  const { store } = await paid();
  const second = rig(paying(), { keys: ["B"], store, id: "second" });
  const reply = await (await second.working()).begin("pay", args);
  expect(reply).toMatchObject({ ok: false, recorded: { result: { id: "r1" } } });
  expect(second.result()).toMatchObject({ status: "done", output: { receipt: { id: "r1" } } });
  expect(second.events("call_admitted")).toEqual([]);
});

test("other values are another call, and a code with zeros is not a number", async () => {
  const { store } = await paid();
  const second = rig(paying(), { keys: ["B"], store, id: "second" });
  expect((await (await second.working()).begin("pay", { order: "042" })).ok).toBe(true);
});

test.for([
  ["with other arguments", { order: 42, amount: 11 }, {}, {}],
  ["with other arguments", { order: " 42 ", amount: 10 }, {}, {}],
  ["on another server", ORDER, {}, { catalog: ["shop.pay"], more: { serverId: () => "staging" } }],
  ["fails this item's checks", ORDER, { expect: [{ that: 'result.id == "r2"' }] }, {}],
])("a repeat %s waits for a person", async ([cause, args, contract, options]) => {
  const { store } = await paid();
  const second = rig(paying(contract), { keys: ["B"], store, id: "second", ...options });
  expect((await (await second.working()).begin("pay", args)).ok).toBe(false);
  expect(second.result()).toMatchObject({ status: "waiting", reason: expect.stringContaining(cause) });
  expect(second.person("B", "approve").ok).toBe(false);
  expect(second.person("B", "resolve", { ran: false }).ok).toBe(false);
  expect(second.person("B", "resolve", { ran: true, result: "by hand" }).ok).toBe(true);
  expect(second.result()).toMatchObject({ status: "done", output: { receipt: "by hand" } });
});

test("a repeat is held to its guards, and spends no quota and no approval", async () => {
  const require = [
    { that: "item.id != 'C'" },
    { quota: { name: "n", max: 1, per: "1d" } },
    { approval: "Pay?", if: "item.id != 'A'" },
  ];
  const { store } = await paid(paying({ require }));
  const second = rig(paying({ require }), { keys: ["B", "C"], store, id: "second" });
  const agent = await second.working();
  expect((await agent.begin("pay", ORDER)).recorded).toBeDefined();
  expect((await agent.begin("pay", ORDER)).message).toContain("is false");
});

test("a repeat waits for a call that is under way, and takes its result", async () => {
  const run = rig(paying(), { settleMs: 5000 });
  const call = await (await run.working("a")).begin("pay", ORDER);
  const repeat = (await run.working("b")).begin("pay", ORDER);
  await call.finish("r1");
  expect((await repeat).recorded).toEqual({ result: "r1" });
});

test.for([
  [true, { ok: false, recorded: { result: null } }],
  [false, { ok: true }],
])("after an unknown outcome, a repeat goes on once a person finds ran: %s", async ([ran, reply]) => {
  const run = rig(paying(), { fresh: 1 });
  await (await (await run.working("a")).begin("pay", ORDER)).finish(null, {
    error: "declined: insufficient funds",
    vouched: true,
  });
  expect(run.item("A").wait.kind).toBe("unknown");
  run.restart();
  await (await run.working("b")).begin("pay", ORDER);
  run.review("B");
  expect(run.result("B").reason).toContain("not known whether");
  run.person("A", "resolve", { ran });
  if (!ran) run.person("A", "skip");
  run.review("B");
  expect(await (await run.working("c")).begin("pay", ORDER)).toMatchObject(reply);
});

test("an error that the contract knows frees the record, and a late receipt takes it again", async () => {
  const run = rig(paying({ error: 'result == "declined"' }), { fresh: 1 });
  const call = await (await run.working("a")).begin("pay", ORDER);
  await call.finish(null, { error: "declined" });
  expect(run.store.tables.all("SELECT * FROM holds")).toEqual([]);
  await call.finish("r1");
  expect((await (await run.working("b")).begin("pay", ORDER)).recorded).toEqual({ result: "r1" });
});

test.for([{}, { order: null }, { order: " " }])("a call that can't be named, as with %j, is refused", async (args) => {
  const run = rig(paying());
  expect((await (await run.working()).begin("pay", args)).ok).toBe(false);
  expect(run.events("refused")).toMatchObject([{ code: "once" }]);
});

test.for([{ rehearsal: true }, { observe: "live" }])(
  "a run with %j neither reads nor writes real records",
  async (more) => {
    const { store } = await paid();
    const trial = rig(paying(), { keys: ["B", "C"], store, id: "trial", more });
    const agent = await trial.working();
    await agent.call("pay", ORDER);
    await agent.call("pay", { order: 7 });
    expect([trial.events("call_admitted").length, trial.events("refused").length]).toEqual([2, 0]);
    const real = rig(paying(), { keys: ["D"], store, id: "real" });
    expect((await (await real.working()).begin("pay", { order: 7 })).ok).toBe(true);
  },
);

test("an observer notes a repeat within its own run", async () => {
  const run = rig(paying(), { more: { observe: "live" } });
  const agent = await run.working();
  for (const _ of "AB") await agent.call("pay", ORDER);
  expect(run.events("refused")).toMatchObject([{ item: "B", code: "once", rule: "tools.pay.once" }]);
});

test("calls on entry are made once, even within one request", async () => {
  const states = { pay: { enter: [{ call: "pay", args: { order: 1 } }], next: [{ to: "done" }] }, done: DONE };
  const run = rig(
    { ...paying(), servers: { s: { command: "s" } }, states },
    { jobs: { call: () => ({ result: "r1" }) } },
  );
  await run.working();
  expect(run.asked).toHaveLength(1);
  expect(run.results().map(({ output }) => output.receipt)).toEqual(["r1", "r1"]);
});

const sending = {
  states: { send: { enter: [{ command: "./send", as: "sent", once: [1] }], next: [{ to: "done" }] }, done: DONE },
  output: { said: "ran.sent.json.id" },
};

test("a command on entry runs once, and each item has its outcome", async () => {
  const run = rig(sending, { jobs: { call: () => ({ result: { exit: 0, stdout: '{"id":7}', stderr: "" } }) } });
  await run.working();
  expect(run.asked.map(({ command }) => command.run)).toEqual(["./send"]);
  expect(run.results().map(({ output }) => output.said)).toEqual([7, 7]);
});

test("one that fails goes to a person, and runs again only on their word", async () => {
  const run = rig(sending, { keys: ["A"], jobs: { call: () => ({ result: null, error: "it exited 1: declined" }) } });
  await run.working("a");
  expect([run.item().wait.kind, run.asked.length]).toEqual(["unknown", 1]);
  run.person("A", "resolve", { ran: false });
  await run.working("b");
  run.person("A", "resolve", { ran: true, result: { id: 8 } });
  expect([run.asked.length, run.result().output]).toEqual([2, { said: 8 }]);
});
