import { describe, expect, test } from "vitest";
import { DONE, exits, guarded, rig } from "../support/rig.js";

const refused = (pattern) => ({ ok: false, message: expect.stringMatching(pattern) });
const twoStates = (require, more = {}) => ({
  states: {
    first: { allow: ["*"], next: [{ on: "go", to: "second" }] },
    second: { allow: ["*"], next: [{ on: "finish", to: "done", require }], ...more },
    done: DONE,
  },
});

describe("called", () => {
  test("since counts calls admitted after that state's last entry, however late an older one returns", async () => {
    const agent = await rig(twoStates([{ called: ["test"], since: "second" }])).working();
    const early = await agent.begin("test");
    await agent.advance("go");
    await early.finish();
    expect(await agent.advance("finish")).toMatchObject(refused(/since state "second"/));
    await agent.call("test");
    expect((await agent.advance("finish")).ok).toBe(true);
  });

  test("same ties an earlier call to this one's arguments, however the host spells a path", async () => {
    const agent = await rig(
      guarded([], { tools: { edit: { require: [{ called: ["read"], same: ["path"] }] } } }),
    ).working();
    await agent.call("read", { path: "/repo/src/a.js" });
    expect(await agent.begin("edit", { path: "src/b.js" })).toMatchObject(refused(/read with the same path/));
    expect((await agent.begin("edit", {})).ok).toBe(false);
    expect((await agent.begin("edit", { path: "src\\a.js" })).ok).toBe(true);
  });
});

describe("command", () => {
  test.for([
    [false, () => exits(0), true],
    [false, () => exits(1), false],
    [true, () => exits(1), true],
    [true, () => exits(0), false],
    [true, () => exits(127), false],
    [true, () => Promise.reject(new Error("it timed out")), false],
    [false, () => Promise.reject(new Error("it timed out")), false],
  ])("%#: with fails: %s", async ([fails, command, ok]) => {
    const agent = await rig(guarded([{ command: "t", fails }]), { jobs: { command } }).working();
    expect((await agent.advance("finish")).ok).toBe(ok);
  });

  test("values reach shell text only as variables, and a list as whole arguments", async () => {
    const run = rig(guarded([{ command: 'cat "$PAWL_ITEM_ID"' }, { command: ["cat", "{{item.id}}"] }]), {
      keys: ["a; rm x"],
      jobs: { command: () => exits(0) },
    });
    await (await run.working()).advance("finish");
    expect(run.asked).toMatchObject([
      { run: 'cat "$PAWL_ITEM_ID"', env: { PAWL_ITEM_ID: "a; rm x" } },
      { run: ["cat", "a; rm x"] },
    ]);
  });

  test("it starts only once the item's calls have settled", async () => {
    const run = rig(guarded([{ command: "t" }]), { jobs: { command: () => exits(0) }, settleMs: 60_000 });
    const agent = await run.working();
    const edit = await agent.begin("edit", { path: "a" });
    const advancing = agent.advance("finish");
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect(run.asked).toEqual([]);
    await edit.finish();
    expect((await advancing).ok).toBe(true);
  });

  test("a call that never returns keeps it from passing", async () => {
    const agent = await rig(guarded([{ command: "t" }]), { jobs: { command: () => exits(0) } }).working();
    await agent.begin("shell", { command: "make" });
    expect(await agent.advance("finish")).toMatchObject(refused(/has not returned/));
  });

  test("an edit while it runs voids the pass, and it runs again", async () => {
    const outcomes = [async () => (await agent.call("edit", { path: "a" })) && exits(0), () => exits(1)];
    const agent = await rig(guarded([{ command: "t" }]), { jobs: { command: () => outcomes.shift()() } }).working();
    expect(await agent.advance("finish")).toMatchObject(refused(/exited 1/));
  });

  test("as keeps the outcome for later checks, until an edit or a shell call", async () => {
    const source = twoStates([{ that: "ran.bench.json.ms < 20" }]);
    source.states.first.next[0].require = [{ command: "bench", as: "bench" }, { that: "ran.bench.exit == 0" }];
    const agent = await rig(source, { jobs: { command: () => exits(0, '{"ms": 12}') } }).working();
    await agent.advance("go", {}, 1);
    expect((await agent.advance("finish", {}, 2)).ok).toBe(true);
    await agent.advance("go");
    await agent.call("shell", { command: "ls" });
    expect(await agent.advance("finish")).toMatchObject(refused(/has not run since the last change/));
  });

  test("two transitions on one command run it once, and a timeout doesn't fall through", async () => {
    const next = [
      { on: "go", to: "done", require: [{ command: "t" }] },
      { on: "go", to: "bad", require: [{ command: "t", fails: true }] },
      { on: "go", to: "done" },
    ];
    const outcomes = [() => Promise.reject(new Error("it timed out")), () => exits(1)];
    const run = rig(
      { states: { work: { next }, done: DONE, bad: { end: "failed" } } },
      { jobs: { command: () => outcomes.shift()() } },
    );
    const agent = await run.working();
    expect(await agent.advance("go")).toMatchObject(refused(/timed out/));
    await agent.advance("go");
    expect([run.result().status, run.asked.length]).toEqual(["failed", 2]);
  });

  test("a pass doesn't count for an agent that lost the item meanwhile", async () => {
    const run = rig(guarded([{ command: "t" }]), { jobs: { command: () => run.person("A", "skip") && exits(0) } });
    expect(await (await run.working()).advance("finish")).toMatchObject({ ok: false, item: "B" });
    expect(run.results().map(({ status }) => status)).toEqual(["skipped", "active"]);
  });
});

describe("unchanged", () => {
  test.for([
    [undefined, { a: "2", b: "1" }, undefined],
    [undefined, { a: "3", c: "1" }, /a was changed, b was deleted, c was added since state "second"/],
    ["first", { a: "2", b: "1" }, /a was changed since state "first"/],
    ["first", { a: "1", b: "1" }, undefined],
  ])("since %s, with files %j", async ([since, last, cause]) => {
    let files = { a: "1", b: "1" };
    const agent = await rig(twoStates([{ unchanged: ["*"], since }]), { jobs: { hash: () => files } }).working();
    files = { a: "2", b: "1" };
    await agent.advance("go");
    files = last;
    expect(await agent.advance("finish")).toMatchObject(cause ? refused(cause) : { ok: true });
  });
});

describe("grounded", () => {
  test.for([
    ["ORD-1042", true],
    ["A", true],
    ["Blue  Widget", true],
    [1800, true],
    [12.5, true],
    ["12.5", true],
    [["ORD-1042", 12.5], true],
    ["ORD-104", false],
    ["Wid", false],
    [800, false],
    ["800", false],
    [12, false],
    ["", false],
    [["ORD-1042", "ORD-9"], false],
    [{ nested: "ORD-9" }, false],
    ["from-args", false],
    ["from-edit", false],
    ["from-note", false],
    ["rejected", false],
  ])("%j: %s", async ([value, ok]) => {
    const agent = await rig(guarded([{ grounded: ["data.finish.value"] }])).working();
    await agent.call("look", { q: "from-args" }, { text: "Order ORD-1042 has 1,800 of Blue Widget.", price: 12.5 });
    await agent.call("edit", { path: "a" }, "wrote from-edit");
    await agent.note("from-note");
    await (await agent.begin("look")).finish("rejected", { error: true });
    expect((await agent.advance("finish", { value })).ok).toBe(ok);
  });
});

describe("judge", () => {
  test("is shown the criteria and the evidence, with claims apart, and its reason reaches the agent", async () => {
    const verdicts = [
      { met: false, reason: "No source is cited." },
      { met: true, reason: "" },
    ];
    const run = rig(guarded([{ judge: "Cites a source for {{item.id}}" }]), {
      jobs: { judge: () => verdicts.shift() },
    });
    const agent = await run.working();
    await agent.call("look", {}, "the source");
    expect(await agent.advance("finish", { draft: "my text" })).toMatchObject(refused(/No source is cited/));
    expect(run.asked[0].prompt).toMatch(/Cites a source for A.*the source.*unverified:\n.*my text/s);
    expect((await agent.advance("finish")).ok).toBe(true);
  });
});

describe("enter", () => {
  const servers = { db: { command: "x" } };
  const entering = (enter, more = {}, jobs = {}) =>
    rig({ servers, ...twoStates([], { enter }), ...more }, { jobs, catalog: ["db.get"] });

  test("steps run in order before the reply, and the agent is shown what they gave", async () => {
    const steps = [
      { command: "count", as: "n" },
      { call: "get", args: { id: "item.id", n: "ran.n.json" } },
    ];
    const run = entering(
      steps,
      { output: { n: "ran.n.json", row: "got.get.row" } },
      { command: () => exits(3, "7"), call: () => ({ result: '{"row": "r1"}' }) },
    );
    const agent = await run.working();
    expect((await agent.advance("go")).message).toMatch(
      /"n" gave {"exit":3.*db.get {"id":"A","n":7} gave {"row":"r1"}/s,
    );
    await agent.call("edit", { path: "a" });
    await agent.advance("finish");
    expect(run.result().output).toEqual({ n: 7, row: "r1" });
  });

  test.for([
    ["errs", {}, { result: null, error: "down" }, /db.get: down/],
    ["fails its expect", { expect: [{ that: "result > 0" }] }, { result: 0 }, /is false/],
    ["breaks its contract", { bind: { id: "item.id" } }, { result: 1 }, /id is "other"/],
  ])("a call that %s fails the attempt", async ([, contract, report, cause]) => {
    const run = entering(
      [{ call: "get", args: { id: "'other'" } }],
      { retries: 0, tools: { get: contract } },
      { call: () => report },
    );
    await (await run.working()).advance("go");
    expect(run.result()).toMatchObject({ status: "failed", reason: expect.stringMatching(cause) });
  });

  test("requests that arrive meanwhile wait for the one run of a step", async () => {
    const run = entering(
      [{ call: "get" }],
      {},
      { call: () => new Promise((resolve) => setTimeout(resolve, 10, { result: 1 })) },
    );
    const agent = await run.working();
    await Promise.all([agent.advance("go"), agent.brief(), agent.brief()]);
    expect(run.asked).toHaveLength(1);
  });

  test.for([
    [false, "active", 2],
    [true, "waiting", 1],
  ])("after a crash in a step with irreversible: %s, the item is %s", async ([irreversible, status, runs]) => {
    const outcomes = [new Promise(() => {}), { result: 1 }, { result: 1 }];
    const run = entering([{ call: "get" }], { tools: { get: { irreversible } } }, { call: () => outcomes.shift() });
    const agent = await run.working();
    agent.send("advance", { id: "x", on: "go" });
    await expect.poll(() => run.asked).toHaveLength(1);
    run.restart();
    expect((await agent.send("advance", { id: "x", on: "go" })).ok).toBe(true);
    expect([run.result().status, run.asked.length]).toEqual([status, runs]);
  });

  test("an irreversible call whose agent leaves while it runs is recorded, and is not made again", async () => {
    const call = async () => (await agent.leave()) && { result: "posted" };
    const run = entering([{ call: "get" }], { tools: { get: { irreversible: true } } }, { call });
    const agent = await run.working();
    await agent.advance("go");
    expect(await run.agent("b").brief()).toMatchObject({
      item: "A",
      message: expect.stringMatching(/Irreversibly done.*\n.*posted/),
    });
    expect(run.asked).toHaveLength(1);
  });

  test("a call waits for its approval, and then Pawl makes it", async () => {
    const run = entering(
      [{ call: "get" }],
      { tools: { get: { require: [{ approval: "OK?" }] } } },
      { call: () => ({ result: 1 }) },
    );
    await (await run.working()).advance("go");
    expect([run.result().status, run.asked.length]).toEqual(["waiting", 0]);
    run.person("A", "approve");
    expect(await run.agent("b").brief()).toMatchObject({ item: "A", state: "second" });
    expect(run.asked).toHaveLength(1);
  });
});
