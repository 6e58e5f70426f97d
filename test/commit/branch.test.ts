import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { committing, patch, repository, results, work } from "../support/commits.js";

test("each done item is one commit with the user's identity, and the checkout is as it was", async () => {
  const repo = repository();
  repo.sh("echo mine >> src/c; echo staged > new; git add new; echo loose > loose");
  const before = repo.state();
  const run = await repo.open(committing(), ["A", "B"]);
  expect(run.warnings).toEqual([expect.stringMatching(/uncommitted changes to new, src\/c/)]);
  await work(run, "echo A >> src/a; echo new > src/new; rm src/b; chmod +x check.sh");
  await work(run, "grep -q A src/a; ! grep -q mine src/c; echo B >> src/c");
  expect(repo.sh("git log -1 --format='%an <%ae> %cn|%B' work")).toBe(
    `Test <test@example.com> Test|Do B\n\nPawl-Run: ${run.id}\nPawl-Item: B\n\n`,
  );
  expect(repo.sh("git diff --name-status main work~1")).toBe("M\tcheck.sh\nM\tsrc/a\nD\tsrc/b\nA\tsrc/new\n");
  expect(await results(run)).toMatchObject([
    {
      status: "done",
      commit: repo.sh("git rev-parse work~1").trim(),
      files: ["check.sh", "src/a", "src/b", "src/new"],
    },
    { status: "done", branch: "work", files: ["src/c"], flaky: false },
  ]);
  expect(repo.state()).toBe(before);
  repo.sh("git fsck --strict --no-dangling");
});

test("an item that changes nothing is skipped, whatever its check writes", async () => {
  const repo = repository();
  const run = await repo.open(committing([{ command: "date +%N | tee report >> src/c" }]), ["A", "B"]);
  await work(run, "true");
  await work(run, "echo B >> src/b");
  expect(await results(run)).toMatchObject([
    { status: "skipped", reason: "it changed nothing" },
    { status: "done", files: ["src/b"] },
  ]);
  expect(repo.sh("git diff --name-only main work")).toBe("src/b\n");
});

test("a failed item leaves no trace, on the branch or for the next item, and each attempt's patch applies", async () => {
  const repo = repository();
  const run = await repo.open(committing(undefined, { limits: { item: { stops: 0 } } }), ["A", "B"]);
  const objects = repo.sh("git count-objects");
  await work(run, "echo broken 1 > src/a; printf '\\0\\377' > src/blob; mkdir dist; echo x > dist/x");
  await work(run, "test ! -e src/blob; test ! -e dist; printf 'broken caf\\351\\r\\n' > src/b");
  expect(repo.sh("git count-objects")).toBe(objects);
  await work(run, "echo B >> src/c");
  expect((await results(run)).map(({ status }) => status)).toEqual(["failed", "done"]);
  expect(repo.sh("git diff --name-only main work")).toBe("src/c\n");
  for (const attempt of [1, 2]) {
    writeFileSync(join(repo.root, "patch"), await patch(run, "A", attempt), "latin1");
    repo.sh("git apply ../patch");
  }
  expect(repo.sh("od -An -c src/blob; head -c 8 src/a; od -An -to1 -j10 src/b")).toBe(
    "  \\0 377\nbroken 1 351 015 012\n",
  );
  await expect(patch(run, "A", 3)).rejects.toThrow("A has had 2 attempts");
});

test("a branch that exists is continued, and a template gives each item its own", async () => {
  const repo = repository();
  await work(await repo.open(committing(), ["A"]), "echo A >> src/a");
  await work(await repo.open(committing(), ["B"]), "echo B >> src/b");
  expect(repo.subjects()).toEqual(["Do A", "Do B"]);
  const keys = ["src/a b..c.lock", "x\nPawl-Run: y $(touch z)", "idle"];
  const run = await repo.open(committing(undefined, { commit: { branch: "fix/{{item.id}}" } }), keys);
  for (const command of ["echo 1 >> src/a", "echo 2 >> src/a", "true"]) await work(run, command);
  expect(repo.sh("git for-each-ref --format='%(refname:short) %(parent)' refs/heads/fix")).toBe(
    ["fix/src/a-b-c-lock", "fix/x-Pawl-Run-y-$(touch-z)"]
      .map((name) => `${name} ${repo.sh("git rev-parse main")}`)
      .join(""),
  );
  expect(repo.sh("git log -1 --format='%(trailers:key=Pawl-Run)' 'fix/x-Pawl-Run-y-$(touch-z)'")).toBe(
    `Pawl-Run: ${run.id}\n\n`,
  );
});

test("a check that fails and then passes on the same files is flaky, and one that was mended is not", async () => {
  const repo = repository();
  const run = await repo.open(committing([{ command: `sh check.sh && ! rm ${repo.root}/hiccup` }]), ["A", "B"]);
  await (await work(run, `echo A >> src/a; touch ${repo.root}/hiccup`)).stop();
  const second = await work(run, "echo broken > src/b");
  await second.shell("echo mended > src/b");
  await second.stop();
  expect((await results(run)).map(({ status, flaky }) => [status, flaky])).toEqual([
    ["done", true],
    ["done", false],
  ]);
});

test("a check sees no ignored file that the commit would lack", async () => {
  const repo = repository({ "check.sh": "! grep -q needs src/a || test -f dist/helper\n" });
  const run = await repo.open(committing());
  const { reply } = await work(run, "echo needs > src/a; mkdir dist; echo helper > dist/helper");
  expect(reply).toMatchObject({
    ok: false,
    message: expect.stringMatching(/taken out dist, which no commit can hold/),
  });
  await run.call("restore", { key: "A", to: join(repo.root, "back") });
  expect(repo.read("../back/dist/helper")).toBe("helper\n");
});

test.for(["package-lock.json", "web/package-lock.json"])(
  "a worktree is set up once for all its items, and again when %s changes",
  async (lock) => {
    const repo = repository({ [lock]: "1\n" });
    const setup = `echo run >> ${repo.root}/setups; mkdir -p deps; cp ${lock} deps/lock; echo churn >> src/c`;
    const run = await repo.open(committing([{ command: "test -f deps/lock" }], { setup }), ["A", "B", "C", "D"]);
    await work(run, "echo A >> src/a");
    await work(run, 'test -z "$(git status --porcelain)"; echo B >> src/a');
    expect(repo.read("../setups")).toBe("run\n");
    await work(run, `echo 2 > ${lock}`);
    await work(run, "grep -q 2 deps/lock; echo D >> src/a");
    expect(repo.read("../setups")).toBe("run\nrun\n");
    expect(repo.sh("git diff --name-only main work")).toBe(`${[lock, "src/a"].sort().join("\n")}\n`);
    await run.session().files.sweep();
    expect(existsSync(join(repo.home, "work", run.id, "trees/job-1"))).toBe(false);
  },
);

describe("an agent's own git", () => {
  test("shows the user's branches and history, and shares no stash", async () => {
    const repo = repository();
    const run = await repo.open(committing(), ["A", "B", "C"]);
    await work(run, "echo A >> src/a");
    const [b, c] = [await run.agent(), await run.agent()];
    await b.shell("echo B >> src/b; git stash -q; echo B2 >> src/b");
    expect(repo.sh("git log --format=%s; git diff --name-only main; git diff --name-only", b.folder)).toBe(
      "Do A\nStart\nsrc/a\nsrc/b\nsrc/b\n",
    );
    expect(repo.sh("git stash list", c.folder) + repo.sh("git stash list")).toBe("");
  });

  test.for([
    ["commits twice", "echo B >> src/b; git commit -qam One; git commit -q --allow-empty -m Two"],
    ["makes a branch", "git switch -qc mine; echo B >> src/b; git commit -qam Mine"],
    ["switches to main", "git switch -q main; echo B >> src/b"],
    ["commits on main", "git switch -q main; echo B >> src/b; git commit -qam Mine; git tag v1; git branch -D other"],
    ["switches to other work", "git switch -q other; echo B >> src/b"],
    ["resets", "git reset -q --hard HEAD~1; echo B >> src/b"],
    ["resets softly", "git reset -q --soft main; echo B >> src/b"],
    ["removes its repository", "rm .git; git init -q; echo B >> src/b"],
  ])("does no harm when it %s", async ([, command]) => {
    const repo = repository();
    repo.sh("git switch -qc other; echo other >> src/c; git commit -qam Other; git switch -q main");
    const run = await repo.open(committing(), ["A", "B", "C"]);
    const refs = () => repo.sh("git for-each-ref | grep -v refs/heads/work");
    const before = refs();
    await work(run, "echo A >> src/a");
    await work(run, command);
    await work(run, 'test "$(git branch --show-current)" = work; echo C > src/d');
    expect(repo.sh("git log --reverse --format=%s --name-only main..work")).toBe(
      "Do A\n\nsrc/a\nDo B\n\nsrc/b\nDo C\n\nsrc/d\n",
    );
    expect(refs()).toBe(before);
  });
});

test("a branch that the user checks out is not moved under them, and the run goes on once they leave it", async () => {
  const repo = repository();
  const run = await repo.open(committing());
  repo.sh("git switch -q work");
  await work(run, "echo A >> src/a");
  expect(await run.call("status")).toMatchObject({
    status: "incomplete",
    reason: expect.stringContaining("git switch --detach"),
  });
  expect(repo.sh("git status --porcelain")).toBe("");
  repo.sh("git switch -q main");
  await run.resume();
  await run.agent();
  expect([repo.subjects(), run.item().attempt]).toEqual([["Do A"], 1]);
});

test("a rollback, and children in worktrees of their own, work within an item that is committed", async () => {
  const repo = repository();
  const child = {
    workspace: "isolated",
    states: { edit: { allow: ["*"], next: [{ on: "stop", to: "done" }] }, done: { end: "done" } },
  };
  const states = {
    try: { allow: ["*"], next: [{ on: "undo", to: "undo" }] },
    undo: { enter: [{ rollback: "try" }], next: [{ to: "split" }] },
    split: { each: { of: '["x"]', procedure: "child.yaml" }, next: [{ to: "done" }] },
    done: { end: "done" },
  };
  const run = await repo.open(committing([], { states }), ["A"], { includes: { "child.yaml": child } });
  const parent = await run.agent();
  await parent.shell("echo wrong > src/a; echo junk > junk");
  await parent.advance("undo");
  if (run.item("A/x").holder) await parent.send("leave");
  await work(run, "echo child >> src/b");
  await run.agent();
  expect(repo.sh("git diff --name-only main work")).toBe("src/b\n");
});
