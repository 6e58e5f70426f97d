import { describe, expect, test } from "vitest";
import { DONE, exits, guarded, lookUp, review, rig } from "../support/rig.js";

const machine = (next, more = {}) => ({
  states: { work: { allow: ["*"], next, ...more }, high: DONE, low: DONE, done: DONE },
});

describe("automatic transitions", () => {
  const forked = machine([
    { to: "high", require: [{ that: "got.score > 5" }] },
    { to: "low", require: [{ called: ["score"] }] },
  ]);

  test.for([
    [9, "high"],
    ["9", "high"],
    [1, "low"],
  ])("the first that holds fires: %j leads to %s", async ([score, state]) => {
    const run = rig(forked);
    await (await run.working()).call("score", {}, score);
    expect(run.item().position.state).toBe(state);
  });

  test("an error in a guard fires nothing, later transitions included, and the agent is told", async () => {
    const agent = await rig(forked).working();
    expect(await agent.call("score", {}, "nine")).toMatchObject({
      ok: true,
      state: "work",
      message: expect.stringMatching(/could not be evaluated/),
    });
  });

  test("a that's message comes with the result, once the calls are made", async () => {
    const agent = await rig(
      machine([
        {
          to: "done",
          require: [{ called: ["a", "b"] }, { that: "got.a == got.b", message: "{{got.a}} is not {{got.b}}" }],
        },
      ]),
    ).working();
    expect((await agent.call("a", {}, 1)).message).toBe("");
    expect((await agent.call("b", {}, 2)).message).toBe("1 is not 2");
  });

  test("they fire on entry, so a batch can end with no agent's work", async () => {
    const run = rig(machine([{ to: "done" }]), { keys: Array.from({ length: 350 }, (_, i) => `k${i}`) });
    expect(await run.agent().brief()).toMatchObject({ ok: false, item: null });
    expect(run.status()).toBe("finished");
  });

  test("a tool's error is not evidence", async () => {
    const agent = await rig(forked).working();
    expect(await (await agent.begin("score")).finish(9, { error: true })).toMatchObject({ ok: false, state: "work" });
  });
});

describe("named transitions", () => {
  const submit = { type: "object", required: ["n"], properties: { n: { type: "number" } } };
  const named = {
    ...machine([
      { on: "go", to: "high", submit, require: [{ that: "data.go.n > 5" }] },
      { on: "go", to: "low", submit, require: [{ that: "data.go.n > 0" }] },
    ]),
    output: { n: "data.go.n" },
  };

  test("those with one name are tried in order, and the data is kept", async () => {
    const run = rig(named);
    expect(await (await run.working()).advance("go", { n: 2 })).toMatchObject({ ok: true, item: "B" });
    expect(run.item()).toMatchObject({ position: { state: "low" }, output: { n: 2 } });
  });

  test.for([
    ["go", { n: "x" }, /data.n must be number/],
    ["go", { n: -1 }, /for "high", `data.go.n > 5` is false; for "low"/],
    ["og", {}, /no transition "og".*it has "go"/],
    ["stop", {}, /no transition "stop"/],
  ])("%s with %j is refused", async ([on, data, cause]) => {
    const run = rig(named);
    expect(await (await run.working()).advance(on, data)).toMatchObject({
      ok: false,
      state: "work",
      message: expect.stringMatching(cause),
    });
    expect(run.item().position.data).toEqual({});
  });

  test("an output with no evidence is null, and a broken one says why", async () => {
    const run = rig(guarded([], { output: { a: "got.never", b: "item.id.x" } }));
    await (await run.working()).advance("finish");
    expect(run.result()).toMatchObject({
      status: "done",
      output: { a: null, b: null },
      reason: expect.stringMatching(/^output "b" could not be/),
    });
  });
});

describe("the stop gate", () => {
  test("holds an unfinished item, then an agent with items left, and lets go at the end", async () => {
    const run = rig(review());
    const agent = run.agent();
    expect(await agent.stop()).toMatchObject({ ok: false, item: "A" });
    for (const id of ["A", "B"]) {
      expect(await agent.stop("All done!")).toMatchObject({
        ok: false,
        item: id,
        message: expect.stringMatching(/not finished/),
      });
      await lookUp(agent, id);
      await agent.call("decide", { id });
    }
    expect(await agent.stop()).toMatchObject({ ok: true, item: null });
  });

  test("on: stop runs its command each time, and sees the last message", async () => {
    let exit = 1;
    const source = {
      ...machine([{ on: "stop", to: "done", require: [{ command: "npm test" }] }]),
      output: { said: "data.stop.text" },
    };
    const run = rig(source, { jobs: { command: () => exits(exit, "1 failing") } });
    const agent = await run.working();
    expect(await agent.stop("Tests pass.")).toMatchObject({
      ok: false,
      item: "A",
      message: expect.stringMatching(/exited 1.*1 failing/s),
    });
    exit = 0;
    expect(await agent.stop("Fixed.")).toMatchObject({ ok: false, item: "B" });
    expect(await agent.stop("Again.")).toMatchObject({ ok: true, item: null });
    expect(run.results().map(({ output }) => output.said)).toEqual(["Fixed.", "Again."]);
  });

  test("a context that has had its share may stop", async () => {
    const run = rig(machine([{ on: "stop", to: "done" }]), { fresh: 1 });
    const agent = await run.working();
    expect(await agent.stop()).toMatchObject({ ok: true, item: null });
    expect((await agent.brief()).ok).toBe(false);
    expect((await run.agent("b").brief()).item).toBe("B");
  });

  test("a declared pause ends the turn, spends no retries, and resumes in the same state", async () => {
    const run = rig(machine([{ to: "done", require: [{ called: ["b"] }] }], { may_stop: true }), { keys: ["A"] });
    const agent = await run.working();
    for (let i = 0; i < 30; i++)
      expect(await agent.stop("Waiting for the job.")).toMatchObject({ ok: true, item: "A" });
    expect([run.status(), run.result().reason]).toEqual(["waiting", "Waiting for the job."]);
    await agent.call("a");
    expect(run.item()).toMatchObject({ status: "active", attempt: 1 });
    await agent.stop();
    await agent.leave();
    expect(run.status()).toBe("waiting");
    expect(await run.agent("b").brief()).toMatchObject({
      item: "A",
      state: "work",
      message: expect.stringContaining("- a {} gave ok"),
    });
  });

  test.for([
    [{}, "done"],
    [{ interrupted: true }, "waiting"],
  ])("may_stop: done, and a leave with %j", async ([how, status]) => {
    const run = rig(machine([], { may_stop: "done" }));
    const agent = await run.working();
    await agent.stop();
    await agent.send("leave", how);
    expect(run.result().status).toBe(status);
  });
});
