import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { committing, repository, work } from "../support/commits.js";

const has = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
const hook = (repo, name, text, folder = ".git/hooks") =>
  repo.sh(`mkdir -p ${folder}; cat > ${folder}/${name} <<'END'\n#!/bin/sh\n${text}\nEND\nchmod +x ${folder}/${name}`);

describe("is refused at the start, with the fix and with nothing left behind", () => {
  test.for([
    ["no repository", "rm -rf .git", {}, /is in none.*git init/],
    ["no commit", "rm -rf .git; git init -q", {}, /has none/],
    ["no identity", "printf '[user]\\nuseConfigOnly = true\\n' > ../.gitconfig", {}, /git config user\.name/],
    ["a key that can't sign", "git config commit.gpgSign true; git config gpg.program false", {}, /can't sign.*fix/s],
    ["a branch that is checked out", "", { commit: { branch: "main" } }, /main is checked out/],
    ["a branch in another worktree", "git worktree add -q ../other -b work", {}, /checked out in .*other/],
    ["a name that git refuses", "", { commit: { branch: "a..b" } }, /no branch named "a\.\.b"/],
    ["a branch in the way", "git branch pawl", { commit: true }, /both the branches pawl and pawl\//],
    ["a setup that fails", "", { setup: "echo no network; exit 3" }, /exited 3:\nno network/],
    ["a program that is misspelt", "", { check: "nmp test" }, /can't be run.*nmp.*spelling/s],
    [
      "a script that is misspelt",
      "echo {} > package.json; git add -A; git commit -qm P",
      { check: "npm run tset" },
      /can't be run.*tset/s,
    ],
    ["a file that is misspelt", "", { check: "node chek.js" }, /can't be run.*chek\.js/s],
    [
      "a check that needs ignored build output",
      "mkdir dist; touch dist/a",
      { check: "ls dist/a" },
      /passes with your checkout's files.*dist\/a.*--setup/s,
    ],
    ["a check that needs an uncommitted edit", "echo x >> src/a", { check: "grep x src/a" }, /passes with your/],
    ["a check that needs an uncommitted deletion", "rm src/a", { check: "test ! -e src/a" }, /passes with your/],
    ["a check that needs an untracked file", "mkdir n; touch n/a", { check: "ls n/a" }, /passes with your/],
  ])("%s", async ([, command, { check = "sh check.sh", ...more }, message]) => {
    const repo = repository();
    repo.sh(command);
    const refs = () => repo.sh("git for-each-ref 2>&1 || true");
    const before = refs();
    await expect(repo.open(committing([{ command: check }], more))).rejects.toThrow(message);
    expect([refs(), repo.sh("ls ../state/work 2>/dev/null || true")]).toEqual([before, ""]);
  });

  test("a folder inside the repository", async () => {
    const repo = repository();
    await expect(repo.open(committing(), ["A"], { workspace: join(repo.work, "src") })).rejects.toThrow(
      /top of the repository/,
    );
  });

  test("a message that a hook refuses", async () => {
    const repo = repository();
    hook(repo, "commit-msg", 'grep -q "^fix:" "$1" || { echo Say fix:; exit 1; }');
    await expect(repo.open(committing())).rejects.toThrow(/commit-msg hook refuses.*Say fix:.*--message/s);
  });
});

test("a check that merely fails is a warning", async () => {
  const run = await repository({ "src/a": "broken\n" }).open(committing());
  expect(run.warnings).toEqual([expect.stringMatching(/fails before any work \(exit 1\)/)]);
});

test("a check that writes and then fails leaves the checkout alone, and items get none of its local files", async () => {
  const repo = repository();
  repo.sh("mkdir -p dist/deps; touch dist/deps/CACHEDIR.TAG; echo built > dist/a; echo mine | tee notes >> src/b");
  const before = [repo.state(), repo.read("dist/a")];
  const run = await repo.open(committing([{ command: "echo fixed | tee -a src/a dist/a new; test -e done" }]));
  expect([repo.state(), repo.read("dist/a")]).toEqual(before);
  expect(run.warnings.at(-1)).toMatch(/fails before any work.*lacks dist\/deps/);
  await work(run, "ls -R . > done; cat src/b >> done");
  expect(repo.show("done")).toContain("check.sh");
  expect(repo.show("done")).not.toMatch(/dist|notes|mine|new/);
});

test.for([
  ["detached", "git switch -q --detach"],
  [
    "shallow",
    "git commit -q --allow-empty -m Second; mv .git ../full; git clone -q --depth 1 --no-checkout file://$PWD/../full ../c; mv ../c/.git .; git reset -q",
  ],
  ["sparse", "git sparse-checkout set test"],
  ["SHA-256", "rm -rf .git; git init -qb main --object-format=sha256; git add -A; git commit -qm Start"],
  [
    "linked",
    "mv .git ../full; git -C ../full config core.bare true; git -C ../full worktree add -q --no-checkout ../c main; mv ../c/.git .; git worktree repair; git reset -q",
  ],
])("a %s checkout gets its commits", async ([, command]) => {
  const repo = repository();
  repo.sh(command);
  const before = repo.state();
  const run = await repo.open(committing(), ["A", "B"]);
  await work(run, "git log | grep -q commit; echo A >> src/a");
  await work(run, "echo B >> src/b");
  expect([repo.subjects(), repo.show("src/a"), repo.state()]).toEqual([["Do A", "Do B"], "a\nA\n", before]);
  repo.sh("git fsck --no-dangling");
});

test("hooks run as for git commit, and what one rewrites is checked", async () => {
  const repo = repository();
  repo.sh("git config core.hooksPath .husky; echo .husky >> .git/info/exclude");
  const staged = "$(git diff --cached --name-only)";
  hook(
    repo,
    "pre-commit",
    `grep TODO ${staged} && exit 1; sed -i 's/  */ /g; s/spoil/broken/' ${staged}; git add -u`,
    ".husky",
  );
  hook(repo, "commit-msg", 'echo "Change-Id: 1" >> "$1"', ".husky");
  hook(repo, "post-commit", `touch ${repo.root}/pushed`, ".husky");
  const run = await repo.open(committing());
  const agent = await work(run, "echo TODO > src/a");
  expect(agent.reply.message).toMatch(/pre-commit hook refused it.*TODO/s);
  await agent.shell("echo spoil > src/a");
  expect((await agent.stop()).message).toMatch(/as it would be committed.*exited 1/);
  await agent.shell("echo 'a   b' > src/a");
  await agent.stop();
  expect([repo.show("src/a"), run.item().attempt, repo.read("../pushed")]).toEqual(["a b\n", 1, undefined]);
  expect(repo.sh("git log -1 --format=%B work")).toMatch(/Pawl-Item: A\nChange-Id: 1/);
});

test.skipIf(!has("ssh-keygen"))("commits are signed where the user's are", async () => {
  const repo = repository();
  repo.sh(`ssh-keygen -qt ed25519 -N '' -f ../key; echo "test@example.com $(cat ../key.pub)" > ../signers
    git config gpg.format ssh; git config user.signingKey $PWD/../key; git config commit.gpgSign true
    git config gpg.ssh.allowedSignersFile $PWD/../signers`);
  await work(await repo.open(committing()), "echo A >> src/a");
  expect(repo.sh("git log -1 --format='%G? %s' work")).toBe("G Do A\n");
});

test("files go through the user's filters and line endings, also when they are put back", async () => {
  const repo = repository({ ".gitattributes": "*.bat eol=crlf\n*.up filter=case\n" });
  repo.sh(`git config filter.case.clean 'tr a-z A-Z'; git config filter.case.smudge 'tr A-Z a-z'
    printf 'one\\r\\n' > a.bat; echo kept | tee a.up > test/b.up; git add -A; git commit -qm Filters`);
  const run = await repo.open(committing([{ changes: { protect: ["test/**"] } }]));
  const agent = await work(run, "grep -q kept a.up; printf 'two\\r\\n' >> a.bat; echo more | tee -a a.up >> test/b.up");
  expect(repo.sh("cat a.bat test/b.up", agent.folder)).toBe("one\r\ntwo\r\nkept\n");
  await agent.stop();
  expect([repo.show("a.bat"), repo.show("a.up")]).toEqual(["one\ntwo\n", "KEPT\nMORE\n"]);
});

test.skipIf(!has("git-lfs"))("large files are real in the worktree, and pointers in the commit", async () => {
  const repo = repository();
  repo.sh(
    "git lfs install >/dev/null; git lfs track '*.bin'; echo old | tee a.bin > b.bin; git add -A; git commit -qm Large",
  );
  const run = await repo.open(committing([{ command: "grep -q old b.bin" }]));
  await work(run, "echo new > a.bin");
  expect([run.item().files.seen.changes.length, repo.show("a.bin")]).toEqual([
    1,
    expect.stringMatching(/^version .*git-lfs/),
  ]);
  expect(repo.sh("git switch -q work; cat a.bin")).toBe("new\n");
});

test("a submodule is there at its commit, and an edit in it reaches neither the check nor the user's copy", async () => {
  const repo = repository();
  repo.sh(`git init -q ../lib; echo lib > ../lib/file; git -C ../lib add -A; git -C ../lib commit -qm Lib
    git -c protocol.file.allow=always submodule -q add ../lib vendor/lib; git commit -qm Submodule`);
  const before = repo.state();
  const run = await repo.open(committing([{ command: "grep -qx lib vendor/lib/file" }]), ["A", "B"]);
  await work(run, "echo A >> src/a; echo edited > vendor/lib/file");
  await work(run, "grep -qx lib vendor/lib/file; echo B >> src/b");
  expect([repo.sh("git diff --name-only main work"), repo.state()]).toEqual(["src/a\nsrc/b\n", before]);
  expect((await run.call("kept")).map(({ paths }) => paths)).toEqual([["vendor/lib"]]);
});

test("a workspace package in a shared node_modules is the attempt's own, item after item", async () => {
  const repo = repository({ ".gitignore": "node_modules/\n", "packages/lib/index.js": "module.exports = 1;\n" });
  repo.sh("mkdir node_modules; ln -s ../packages/lib node_modules/lib");
  const run = await repo.open(committing([{ command: `node -e 'process.exit(require("lib") ? 0 : 1)'` }]), ["A", "B"]);
  await work(run, "echo 'module.exports = 2;' > packages/lib/index.js");
  expect((await work(run, "echo 'module.exports = 0;' > packages/lib/index.js")).reply.ok).toBe(false);
  expect(repo.sh("git diff --name-only main work")).toBe("packages/lib/index.js\n");
});

test("a file may become a folder, a link or a name that looks like a flag", async () => {
  const repo = repository();
  const run = await repo.open(committing(), ["A", "B"]);
  await work(run, "rm src/a; mkdir src/a; echo in > src/a/in; rm -r test; ln -s src test; echo x > './--x :y*'");
  await work(run, "rm -r src/a; echo file > src/a");
  expect(repo.sh("git ls-tree -r --name-only work~1 | grep -v '^[.Cc]'")).toBe(
    "--x :y*\nsrc/a/in\nsrc/b\nsrc/c\ntest\n",
  );
  expect(repo.show("src/a")).toBe("file\n");
});
