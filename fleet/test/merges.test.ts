import { expect, test } from "vitest";
import { commitAll, git, identify } from "../../test/support/tree.js";
import { EVENTUALLY, fleetScene } from "./support/scene.js";

const shell = (command) => ({ calls: [["shell", { command }]] });

test("a worker checks the merged files again, its agent mends them, and its ignored output is kept", async () => {
  const require = [{ command: 'grep -x "$(cat use)" lib' }];
  const box = await fleetScene({
    procedure: {
      workspace: "isolated",
      items: { from: "keys" },
      states: { work: { allow: ["*"], next: [{ on: "stop", to: "done", require }] }, done: { end: "done" } },
    },
    files: { keys: "A", lib: "old\nkept\n", use: "kept\n", ".gitignore": "out/\n" },
    script({ first, latest }) {
      if (latest.includes("landed meanwhile")) return shell("head -1 lib > use; git diff --name-only > out/report");
      if (!first) return { text: "Done." };
      box.write({ lib: "new\nkept\n" });
      return shell("echo old > use; mkdir out");
    },
  });
  commitAll(box);
  await box.workers.start();
  expect((await box.run().done).code).toBe(0);
  expect([box.read("use"), (await box.events("attempt_started")).length]).toEqual(["new\n", 1]);
  expect((await box.json("results"))[0].reason).toContain("out/report");
  expect((await box.pawl("status")).out).toContain("A: what a merge left behind: out/report");
  expect((await box.pawl("restore", "A")).code).toBe(0);
  expect(box.read("out/report")).toBe("use\n");
});

test("with commit, workers' attempts are set up, judged and checked there, and land on the coordinator's branch", async () => {
  const commands = {
    a: "echo a | tee a.txt >> CHANGELOG.md",
    b: "echo b | tee b.txt >> CHANGELOG.md; echo skip > test.txt",
    c: "echo broken > c.txt",
  };
  const begun = new Set();
  const require = [
    { changes: { protect: "test.txt" } },
    { command: 'test -f deps/x && ! grep -q broken *.txt && test "$MACHINE$PAWL_KEY" != b' },
  ];
  const box = await fleetScene({
    procedure: {
      commit: { branch: "work" },
      setup: "mkdir -p deps; touch deps/x",
      items: { from: "keys" },
      retries: 0,
      states: {
        work: { do: "WORK {{item.value}}", allow: ["*"], next: [{ on: "stop", to: "done", require }] },
        done: { end: "done" },
      },
    },
    files: { keys: "a\nb\nc", "CHANGELOG.md": "", "test.txt": "test\n" },
    async script({ latest, first }) {
      const [, key] = /WORK (\w+)/.exec(latest) ?? [];
      if (!first) return { text: "Done." };
      begun.add(key);
      await expect.poll(() => begun.size, EVENTUALLY).toBe(3);
      return { calls: [["shell", { command: commands[key] }]] };
    },
  });
  commitAll(box);
  identify(box);
  await Promise.all([box.workers.start({ jobs: 2 }), box.workers.start()]);

  expect((await box.run().done).code).toBe(1);
  expect((await box.json("results")).map(({ status }) => status)).toEqual(["done", "done", "failed"]);
  expect(git(box, "diff", "--name-only", "HEAD", "work")).toBe("CHANGELOG.md\na.txt\nb.txt\n");
  expect(git(box, "show", "work:CHANGELOG.md")).toMatch(/^(a\nb|b\na)\n$/);
  expect([git(box, "rev-list", "--count", "..work"), git(box, "status", "--short")]).toEqual(["2\n", ""]);
  expect((await box.pawl("diff", "c")).out).toContain("+broken");
});
