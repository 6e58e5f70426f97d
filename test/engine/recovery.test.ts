import { describe, expect, test } from "vitest";
import { DONE, exits, guarded, rig } from "../support/rig.js";

const chain = (second = {}, more = {}) => ({
  states: {
    one: { allow: ["*"], next: [{ on: "go", to: "two" }] },
    two: {
      allow: ["*"],
      next: [
        { on: "go", to: "three" },
        { on: "finish", to: "done" },
      ],
      ...second,
    },
    three: { enter: [{ rollback: "two" }], allow: ["*"], next: [{ on: "finish", to: "done" }] },
    done: DONE,
  },
  ...more,
});
const FILES = { restore: () => null };

describe("fresh contexts", () => {
  test("enter: fresh hands the item to a new context, with its evidence", async () => {
    const run = rig(chain({ enter: "fresh" }));
    const first = await run.working();
    await first.call("look", {}, "found");
    expect(await first.advance("go")).toMatchObject({
      ok: true,
      item: null,
      message: expect.stringMatching(/goes on in a fresh context.*End your turn/s),
    });
    expect((await first.stop()).ok).toBe(true);
    expect(await run.agent("b").brief()).toMatchObject({
      item: "A",
      state: "two",
      message: expect.stringContaining("look {} gave found"),
    });
    expect(run.item().attempt).toBe(1);
  });

  test("a context that passes the size is ended between two messages", async () => {
    const run = rig(guarded(), { contextTokens: 1000 });
    const agent = await run.working();
    for (const [context, halt] of [
      [1000, undefined],
      [1001, true],
    ]) {
      await agent.send("usage", { tokens: 1, context });
      expect((await agent.call("look", { context }, "ok", context)).ok).toBe(true);
      expect((await agent.send("end_round")).halt).toBe(halt);
    }
    expect(await run.agent("b").brief()).toMatchObject({
      item: "A",
      message: expect.stringContaining('look {"context":1001}'),
    });
  });

  test("a retry is not handed on to a context that has done other work", async () => {
    const run = rig(guarded([], { limits: { item: { refusals: 0 } } }), { keys: ["A", "B", "C"] });
    const [first, second] = [await run.working("a"), await run.working("b")];
    await first.advance("nope");
    expect((await second.advance("finish")).item).toBe("C");
    expect((await run.agent("c").brief()).item).toBe("A");
  });

  test("a retry has the failed check's real output and the lessons of every attempt, and none of the evidence", async () => {
    const run = rig(guarded([{ command: "t" }], { retries: 2, limits: { item: { stops: 0 } } }), {
      jobs: { command: () => exits(1, "expected 3, got 4") },
    });
    for (const name of ["a", "b"]) {
      const agent = await run.working(name);
      await agent.call("look", {}, "old evidence");
      await agent.advance("finish");
      await agent.note(`lesson of ${name}`);
      await agent.stop();
    }
    const { message } = await run.agent("c").brief();
    expect(message).toMatch(/Attempt 1 failed.*expected 3, got 4.*Attempt 2 failed.*lesson of a.*lesson of b/s);
    expect(message).not.toContain("old evidence");
  });

  test("the note has one cap, however much each part holds", async () => {
    const run = rig(guarded([], { tools: { pay: { irreversible: true } } }));
    const agent = await run.working();
    const long = "x".repeat(30_000);
    for (let n = 0; n < 30; n++)
      await Promise.all([agent.call("look", { n }, long), agent.call("pay", { n }, long), agent.note(long)]);
    expect((await agent.brief()).message.length).toBeLessThan(9000);
  });

  test("time that the provider asks for is not the item's", async () => {
    const run = rig(guarded([], { limits: { item: { minutes: 1 } } }));
    await (await run.working()).send("usage", { waited: 600 });
    run.wait(650);
    expect(run.result().status).toBe("active");
    run.wait(20);
    expect(run.result().status).toBe("failed");
  });
});

describe("rollback", () => {
  test("voids the evidence since that state, calls that are still open included, but not what is irreversible", async () => {
    const output = { looks: "calls.look.map(c, c.result)", paid: "has(got.pay)", late: "has(got.late)" };
    const run = rig(chain({}, { output, tools: { pay: { irreversible: true } } }), { jobs: FILES });
    const agent = await run.working();
    await agent.call("look", {}, "before");
    await agent.advance("go");
    await agent.call("look", {}, "after");
    await agent.call("pay");
    const late = await agent.begin("late");
    expect((await agent.advance("go")).message).toMatch(/put the files back as they were in state "two"/);
    expect((await late.finish()).ok).toBe(false);
    await agent.advance("finish");
    expect(run.result().output).toEqual({ looks: ["before"], paid: true, late: false });
  });

  test("a state can roll back to its own last entry", async () => {
    let trees = 0;
    const source = guarded([], {}, { enter: [{ rollback: "work" }], next: [{ on: "again", to: "work" }] });
    const run = rig(source, { jobs: { ...FILES, snapshot: () => `tree${++trees}` } });
    const agent = await run.working();
    await agent.advance("again");
    expect(run.asked.filter(({ kind }) => kind === "restore")).toMatchObject([{ tree: "tree1" }]);
  });

  test("an item that uses it has a shared workspace to itself, even while it waits", async () => {
    const run = rig(chain(), { jobs: FILES });
    const agent = await run.working();
    expect((await run.agent("b").brief()).ok).toBe(false);
    expect([(await agent.ask("?")).item, run.status()]).toEqual([null, "waiting"]);
    run.person("A", "skip");
    expect((await run.agent("b").brief()).item).toBe("B");
  });

  test("retry --from goes back to a state, with the evidence from before it", async () => {
    const run = rig(chain({}, { output: { looks: "calls.look.map(c, c.result)" } }), { keys: ["A"] });
    const agent = await run.working();
    await agent.call("look", {}, "before");
    await agent.advance("go");
    await agent.call("look", {}, "after");
    await agent.advance("finish");
    expect(run.person("A", "retry", { from: "three" }).text).toMatch(/has not entered a state "three"/);
    await run.run.submit({ type: "act", key: "A", by: "operator", act: { act: "retry", from: "two" } });
    const next = run.agent("b");
    expect((await next.brief()).state).toBe("two");
    await next.advance("finish");
    expect(run.result().output).toEqual({ looks: ["before"] });
  });
});

describe("isolated attempts", () => {
  const isolated = (merge) => rig(guarded([], { workspace: "isolated" }), { jobs: { open: () => "base", merge } });

  test.for([
    ["src/a.js", true],
    ["/repo/src/a.js", false],
    ["procedure.yaml", false],
    ["../other-1/a.js", false],
  ])("an edit of %s: %s", async ([path, ok]) => {
    const agent = isolated().agent();
    expect((await agent.brief()).workspace).toMatch(/^\/state\/trees\/\w+-1$/);
    expect((await agent.begin("edit", { path })).ok).toBe(ok);
  });

  test("a conflict fails the attempt, and the retry has a new worktree", async () => {
    const run = isolated(() => ["a.js"]);
    await (await run.working()).advance("finish");
    expect(run.result()).toMatchObject({ status: "pending", reason: expect.stringMatching(/conflict.*a\.js/) });
    expect((await run.agent("b").brief()).workspace).toMatch(/-2$/);
  });

  test("an item whose merge has begun can't be skipped, and is finished by the next request with no more work", async () => {
    const merges = [new Promise(() => {}), []];
    const run = isolated(() => merges.shift());
    (await run.working()).advance("finish");
    await expect.poll(() => run.item().files.merging).toBe(true);
    run.restart();
    run.resume();
    expect([run.result().status, run.person("A", "skip").ok]).toEqual(["pending", false]);
    expect((await run.agent("b").brief()).item).toBe("B");
    expect(run.result().status).toBe("done");
  });
});
