import { describe, expect, test } from "vitest";
import { numberOf } from "../../src/protocol/exact-json.js";
import { guarded, rig } from "../support/rig.js";

const paying = (contract = {}, options = {}) =>
  rig(guarded([{ called: ["pay"] }], { tools: { pay: { irreversible: true, ...contract } } }), options);
const LONG = "1234567890123456789";

describe("a second irreversible call", () => {
  async function second(earlier, later, tools = ["pay", "pay"]) {
    const run = paying();
    const agent = await run.working();
    await agent.call(tools[0], earlier);
    run.restart();
    const { ok } = await agent.begin(tools[1], later);
    return ok ? "runs" : run.item().wait ? "asks" : "is refused";
  }

  test.for([
    ["is refused", { order: "42" }, { order: 42 }],
    ["is refused", { order: 42, note: null }, { order: "42" }],
    ["is refused", { amount: "49.90" }, { amount: 49.9 }],
    ["is refused", { amount: 1e21 }, { amount: "1000000000000000000000" }],
    ["is refused", { all: true }, { all: "true" }],
    ["is refused", { lines: [{ sku: 7, tax: null }] }, { lines: [{ sku: "7" }] }],
    ["is refused", { id: numberOf(LONG) }, { id: LONG }],
    ["asks", { amount: "49.90" }, { amount: "49.9" }],
    ["asks", { order: "A1" }, { order: " A1 " }],
    ["asks", { order: "A1" }, { order: "A1", note: "", tags: [] }],
    ["runs", { order: "42" }, { order: "042" }],
    ["runs", { order: 7 }, { order: "007" }],
    ["runs", { order: "1e3" }, { order: 1000 }],
    ["runs", { amount: 10 }, { amount: -10 }],
    ["runs", { amount: 10 }, { amount: 100 }],
    ["runs", { amount: 0 }, {}],
    ["runs", { all: false }, { all: null }],
    ["runs", { lines: [1, 2] }, { lines: [2, 1] }],
    ["runs", { id: numberOf(LONG) }, { id: numberOf("1234567890123456788") }],
  ])("%s: %j, then %j", async ([outcome, earlier, later]) => {
    expect(await second(earlier, later)).toBe(outcome);
  });

  test("is refused with or without its server's name, and runs on another server", async () => {
    expect(await second({ n: 1 }, { n: 1 }, ["bank.pay", "pay"])).toBe("is refused");
    expect(await second({ n: 1 }, { n: 1 }, ["bank.pay", "shop.pay"])).toBe("runs");
  });

  test("that may be a repeat runs once a person has allowed it, and not if they forbid it", async () => {
    for (const [act, runs] of [
      ["approve", true],
      ["reject", false],
    ]) {
      const run = paying({}, { keys: ["A"] });
      const agent = await run.working();
      await agent.call("pay", { version: "1.1" });
      await agent.call("pay", { version: "1.10" });
      expect(run.item().wait.text).toContain('may repeat an earlier one, with {"version":"1.1"}');
      run.person("A", act);
      await agent.brief();
      expect((await agent.call("pay", { version: "1.10" })).ok).toBe(runs);
    }
  });
});

describe("bind", () => {
  test.for([
    ["49.90", 49.9, true],
    ["50.00", 50, true],
    ["-0.50", -0.5, true],
    [LONG, numberOf(LONG), true],
    [["1.50", "2"], [1.5, 2], true],
    ["49.90", 49.91, false],
    ["007", 7, false],
    ["1.10", "1.1", false],
    ["12E3", 12000, false],
    [LONG, Number(LONG), false],
    [{ a: 1 }, { a: 1, b: null }, false],
  ])("the cell %j and the argument %j: %s", async ([cell, value, ok]) => {
    const agent = await paying({ bind: { value: "item.cell" } }, { data: { cell } }).working();
    expect((await agent.call("pay", { value })).ok).toBe(ok);
  });

  test("`same` takes an id as text and as a number for one", async () => {
    const agent = await paying({ require: [{ called: ["look"], same: ["id"] }] }).working();
    await agent.call("look", { id: "42" });
    expect([(await agent.call("pay", { id: 43 })).ok, (await agent.call("pay", { id: 42 })).ok]).toEqual([false, true]);
  });
});

describe("a late answer", () => {
  /** A payment that fell silent, or with `first` got that report, and what a person then said of it. */
  async function resolved(said, first) {
    const run = paying({ limits: { calls: 1 } }, { keys: ["A"] });
    const agent = await run.working();
    const call = await agent.begin("pay", { amount: 10 }, "r");
    if (first) await call.finish(null, first);
    else await agent.send("end_round");
    if (said) expect(run.person("A", "resolve", said).ok).toBe(true);
    run.restart();
    return { run, agent, call };
  }

  test.for([
    ["silence", { ran: false }, undefined],
    ["a timeout", { ran: false }, { outcome: "unknown", error: "timed out" }],
    ["a host's word that it never ran", undefined, { outcome: "not_run" }],
  ])("counts after %s, and no second call is admitted", async ([, said, first]) => {
    const { run, agent, call } = await resolved(said, first);
    expect((await call.finish({ receipt: "R1" })).ok).toBe(true);
    expect((await agent.brief()).message).toContain("R1");
    expect((await agent.call("pay", { amount: 10 })).ok).toBe(false);
    expect((await agent.call("pay", { amount: 11 })).ok).toBe(false);
    await agent.advance("finish");
    expect(run.results()[0]).toMatchObject({
      status: "done",
      reason: expect.stringContaining('did not run, but a late result shows that it did: {"receipt":"R1"}'),
    });
  });

  test("settles a wait that nobody has answered yet, and a repeat of either report changes nothing", async () => {
    const timeout = { outcome: "unknown", error: "timed out" };
    const { run, call } = await resolved(undefined, timeout);
    expect(run.result().reason).toContain("What came back: timed out.");
    await call.finish(null, timeout);
    await call.finish("R1");
    await call.finish("R1");
    await call.finish(null, timeout);
    expect(run.result()).toMatchObject({ status: "pending", reason: null });
    expect([run.events("result_rejected").length, run.events("result_accepted").length]).toEqual([1, 1]);
  });

  test("after the call was made again stops the item, or marks it if it has ended", async () => {
    for (const finished of [false, true]) {
      const { run, agent, call } = await resolved({ ran: false });
      await agent.brief();
      await agent.call("pay", { amount: 10 });
      if (finished) await agent.advance("finish");
      await call.finish("R1");
      expect(run.results()[0]).toMatchObject({
        status: finished ? "done" : "waiting",
        reason: expect.stringContaining("it may have acted twice"),
      });
    }
  });

  test("to each of two calls that were both given up on says that it acted twice", async () => {
    const { run, agent, call } = await resolved({ ran: false });
    await agent.brief();
    const second = await agent.begin("pay", { amount: 10 }, "r2");
    await agent.send("end_round");
    run.person("A", "resolve", { ran: false });
    await call.finish("R1");
    await second.finish("R2");
    expect(run.item().wait.text).toContain("it may have acted twice");
  });

  test.for([
    ["nothing", undefined, ["pay", "mail"], "active"],
    ["--not-run", false, ["pay", "mail"], "active"],
    ["--ran", true, ["pay", "mail"], "active"],
    ["--not-run, and it was made again", "again", ["pay", "pay", "mail"], "waiting"],
  ])("to a step on entry counts once, when a person has said %s", async ([, said, calls, status]) => {
    const work = { enter: [{ call: "pay" }, { call: "mail" }] };
    const call = () => (run.asked.length === 1 ? { result: null, outcome: "unknown" } : { result: "ok" });
    const more = { servers: { s: { command: "s" } }, tools: { pay: { irreversible: true } } };
    const run = rig(guarded([], more, work), { keys: ["A"], jobs: { call } });
    const agent = await run.working();
    if (said !== undefined) run.person("A", "resolve", { ran: said === true });
    if (said === "again") await agent.brief();
    await run.run.answerStep("A", run.asked[0].id, { result: "R1" });
    await agent.brief();
    expect(run.asked.map(({ tool }) => tool)).toEqual(calls);
    expect(run.item()).toMatchObject({ status, inState: { steps: 2 } });
    expect(run.item().position.calls.pay[0].result).toBe("R1");
  });

  test("that shows a refusal takes back the evidence that a person supplied", async () => {
    const { run, agent, call } = await resolved({ ran: true });
    await call.finish(null, { error: "card declined" });
    expect(run.item().wait.text).toContain(
      'operator said that pay {"amount":10} ran, but a late answer shows that it did not',
    );
    run.person("A", "answer", { text: "pay again" });
    await agent.brief();
    expect((await agent.advance("finish")).ok).toBe(false);
    expect((await agent.call("pay", { amount: 10 })).ok).toBe(true);
  });

  test.for([
    [{ ran: false }, null, { error: "card declined" }, undefined],
    [{ ran: false }, null, { outcome: "unknown" }, undefined],
    [{ ran: true, result: "typed" }, null, { outcome: "unknown" }, "typed"],
    [{ ran: true, result: "typed" }, "R1", {}, "R1"],
  ])("that agrees with %j, or says nothing, troubles nobody", async ([said, result, report, evidence]) => {
    const { run, call } = await resolved(said);
    await call.finish(result, report);
    expect(run.result()).toMatchObject({ status: "pending", reason: null });
    expect(run.item().position.calls.pay?.map((one) => one.result)).toEqual(evidence && [evidence]);
  });
});
