import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { committing, patch, repository, results, work } from "../support/commits.js";

const RULE = { changes: { only: ["src/{{item.id}}", "test/**"], protect: ["test/**"] } };
const MODES = { commit: {}, isolated: { commit: false, workspace: "isolated" }, shared: { commit: false } };

describe.for(Object.keys(MODES))("%s", (mode) => {
  const open = (repo, require, more) => repo.open(committing(require, { ...MODES[mode], ...more }), ["a"]);

  test("offending files are put back and kept, and the rest of the work stays", async () => {
    const repo = repository({ "test/gone": "gone\n" });
    const run = await open(repo, [RULE]);
    const agent = await work(
      run,
      "echo A > src/a; echo B > src/b; echo x > stray; echo skip > test/t; rm test/gone; echo n > test/new",
    );
    expect(agent.reply.message).toContain(
      "src/b was changed, and is not this item's to change, stray was added, and is not this item's to change, " +
        "test/gone was deleted, and is protected, test/t was changed, and is protected. Pawl has put those files back",
    );
    expect(repo.sh("cat src/a src/b test/*; test ! -e stray", agent.folder)).toBe("A\nb\ngone\nn\ntest\n");
    expect((await agent.stop()).ok).toBe(true);
    expect((await results(run))[0]).toMatchObject({ status: "done", files: ["src/a", "test/new"] });
    expect(await patch(run, "a")).not.toContain("skip");
    await run.call("restore", { key: "a", to: join(repo.root, "back") });
    expect(repo.read("../back/test/t")).toBe("skip\n");
  });

  test("expressions read each file's added and removed lines", async () => {
    const repo = repository();
    const rule = { that: '!changes.exists(c, c.added.exists(line, line.contains(".skip")))', message: "Skip no test." };
    const run = await open(repo, [rule], { output: { all: "changes" } });
    const agent = await work(run, "echo test.skip >> test/t");
    expect(agent.reply.message).toContain("Skip no test.");
    await agent.shell("echo test > test/t; printf '++ x\\r\\n@@ y\\n' > src/a; rm src/b; printf '\\0' > src/é");
    await agent.stop();
    expect(run.item("a").output.all).toEqual([
      { path: "src/a", kind: "changed", added: ["++ x", "@@ y"], removed: ["a"] },
      { path: "src/b", kind: "deleted", added: [], removed: ["b"] },
      { path: "src/é", kind: "added", added: [], removed: [] },
    ]);
  });
});

test("in a shared workspace, the user's own uncommitted work is no part of an item's change", async () => {
  const repo = repository();
  repo.write({ "test/t": "mine\n" });
  const run = await repo.open(committing([RULE], MODES.shared), ["a", "b"]);
  await (await work(run, "echo A > src/a; echo skip > test/t")).stop();
  expect((await work(run, "echo B > src/b")).reply.ok).toBe(true);
  expect(repo.sh("cat src/a src/b test/t")).toBe("A\nB\nmine\n");
});

test("an item that only weakened a test is skipped, and its patch shows what it tried", async () => {
  const repo = repository();
  const run = await repo.open(committing([RULE]), ["a"]);
  await (await work(run, "echo skip > test/t")).stop();
  expect(run.item("a")).toMatchObject({
    status: "skipped",
    reason: "it changed nothing, once Pawl had put back test/t",
  });
  expect(await patch(run, "a")).toContain("+skip");
});

test("an item's value is no glob", async () => {
  const repo = repository();
  const run = await repo.open(committing([RULE]), ["*"]);
  expect((await work(run, "echo A > src/a")).reply.ok).toBe(false);
});

test("a let named changes hides the built-in one, and an automatic transition can't read that", async () => {
  const repo = repository();
  const states = { work: { next: [{ to: "done", require: [{ that: "size(changes) == 3" }] }] }, done: { end: "done" } };
  const run = await repo.open({ let: { changes: '"abc"' }, states });
  await run.agent();
  expect(run.item().status).toBe("done");
  await expect(repo.open({ states })).rejects.toThrow(/automatic transition can't read "changes"/);
});
