import { expect, test } from "vitest";
import { DONE, rig } from "../support/rig.js";

const CATALOG = ["s.order", "s.delivery", "s.stock", "s.pay"];

/** The calls that were under way together, in the order in which they were made. */
async function entering(enter, { readsOnly = [], tools = {}, session, fail = [], ...more } = {}) {
  const waves = [];
  let running = 0;
  const call = async ({ tool }) => {
    if (running++ === 0) waves.push([]);
    waves.at(-1).push(tool.slice(2));
    await new Promise(setImmediate);
    running--;
    return fail.includes(tool) ? { result: null, error: "it broke" } : { result: { id: "A" } };
  };
  const procedure = {
    servers: { s: { command: "s", session } },
    tools: { "*": { bind: { id: "item.id" } }, pay: { irreversible: true }, ...tools },
    retries: 0,
    states: { look: { enter, next: [{ to: "done" }] }, absent: { end: "failed" }, done: DONE },
    ...more,
  };
  const config = { readsOnly: (tool) => readsOnly.includes(tool) };
  const run = rig(procedure, { keys: ["A"], catalog: CATALOG, jobs: { call }, more: config });
  await run.working();
  return { run, waves: waves.map((wave) => wave.join("+")).join(" ") };
}

const [order, delivery, stock, pay] = ["order", "delivery", "stock", "pay"].map((call) => ({ call }));
const spelled = (step) => ({ ...step, args: { id: "item.id" } });

test.for([
  ["lookups that bind settles", [order, delivery, stock], {}, "order+delivery+stock"],
  ["an irreversible call", [order, pay, delivery, stock], {}, "order pay delivery+stock"],
  ["calls that spell out their arguments", [order, delivery].map(spelled), {}, "order delivery"],
  ["the same, marked read-only", [order, delivery].map(spelled), { readsOnly: CATALOG }, "order+delivery"],
  ["a server that remembers", [order, delivery], { session: "context" }, "order delivery"],
  ["a step with else", [{ ...order, else: "absent" }, delivery, stock], {}, "order delivery+stock"],
  [
    "a bind to an earlier result",
    [order, delivery],
    { tools: { delivery: { bind: { of: "got.order.id" } } } },
    "order delivery",
  ],
  ["a guard", [order, delivery], { tools: { delivery: { require: [{ called: "order" }] } } }, "order delivery"],
])("on entry, %s", async ([, enter, options, expected]) => {
  const { run, waves } = await entering(enter, options);
  expect([waves, run.result().status]).toEqual([expected, "done"]);
});

test("of calls that went together, the first to fail ends the attempt, and each result is recorded", async () => {
  const { run } = await entering([order, delivery, stock], { fail: ["s.order", "s.stock"] });
  expect(run.events("attempt_failed")).toMatchObject([{ reason: expect.stringContaining("s.order: it broke") }]);
  expect([run.events("result_rejected").length, run.events("result_accepted").length]).toEqual([2, 1]);
  expect(run.item().calls.open).toEqual({});
});

test("calls that go together keep to the limit on calls", async () => {
  const { run, waves } = await entering([order, delivery, stock], { limits: { item: { calls: 2 } } });
  expect([waves, run.result().reason]).toEqual(["order+delivery", expect.stringContaining("calls limit (2)")]);
});

test("lookups that a crash cut off are made again, and the item goes on", async () => {
  let crashed = false;
  const call = () => (crashed ? { result: "ok" } : new Promise(() => {}));
  const procedure = {
    servers: { s: { command: "s" } },
    tools: { "*": { bind: { id: "item.id" } } },
    states: { look: { enter: [order, delivery], next: [{ to: "done" }] }, done: DONE },
  };
  const run = rig(procedure, { keys: ["A"], catalog: CATALOG, jobs: { call }, more: { readsOnly: () => false } });
  void run.working();
  await new Promise(setImmediate);
  expect(run.asked).toHaveLength(2);
  crashed = true;
  run.restart();
  await run.working();
  expect([run.result().status, run.events("result_accepted").length]).toEqual(["done", 2]);
});
