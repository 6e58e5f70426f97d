import { expect, test } from "vitest";
import { committing, repository, work } from "../support/commits.js";

const WARNED = /fails before any work/;

test("the trial takes a file that is deleted from the index and still on the disk", async () => {
  const repo = repository();
  repo.sh("git rm -q --cached src/a");
  expect((await repo.open(committing([{ command: "false" }]))).warnings.at(-1)).toMatch(WARNED);
});

test.for([
  ["a source file", "grep -q fixed src/a || { echo fixed > src/a; exit 1; }"],
  ["an ignored file", "test -e dist || { touch dist; exit 1; }"],
])("a check that passes on its own edit to %s is not taken to need the checkout", async ([, command]) => {
  expect((await repository().open(committing([{ command }]))).warnings).toEqual([expect.stringMatching(WARNED)]);
});

test("a shared file in a folder that git lacks is there for the checks, and the folder can be added to", async () => {
  const repo = repository({ ".gitignore": ".env\n*.log\n", "config/local/.env": "KEY=1\n" });
  const command = "grep -q KEY config/local/.env && test ! -e config/a.log";
  const run = await repo.open(committing([{ command }], { setup: "true" }), ["A", "B"]);
  await work(run, "echo A >> src/a; touch config/a.log");
  expect(repo.subjects()).toEqual(["Do A"]);
  await work(run, "echo B > config/local/new");
  expect(repo.sh("git diff --name-only main work")).toBe("config/local/new\nsrc/a\n");
  expect((await run.call("kept")).map(({ paths }) => paths)).toEqual([["config/a.log"]]);
});

test.for([
  ["a part of an ignored folder", "data/\n", "data/cache"],
  ["a folder and the ignored files in it", "*.csv\n", "data/**"],
])("share can name %s", async ([, ignored, shared]) => {
  const repo = repository({ ".gitignore": ignored, "data/cache/a.csv": "1\n" });
  const run = await repo.open(committing([{ command: "test -s data/cache/a.csv" }], { share: [shared] }));
  await work(run, "echo A >> src/a");
  expect(repo.subjects()).toEqual(["Do A"]);
});

test("a file that was committed before its line endings were declared is no item's change", async () => {
  const repo = repository({ "test/run.bat": "one\r\n" });
  repo.sh("echo '*.bat text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Endings");
  const run = await repo.open(committing([{ changes: { protect: ["test/**"] } }]), ["A", "B"]);
  await work(run, "echo A >> src/a; touch -t 200001010000 test/run.bat");
  const agent = await work(run, "echo B >> src/b; echo two >> test/run.bat");
  expect(agent.reply.message).toMatch(/put that file back/);
  await agent.stop();
  expect(repo.sh("git diff --name-only main work")).toBe("src/a\nsrc/b\n");
});

test("an agent's stash outlasts a rebase, unless its work lands", async () => {
  const repo = repository();
  const run = await repo.open(committing(), ["A", "B"]);
  const [first, second] = [await run.agent(), await run.agent()];
  await first.shell("echo A > src/a");
  await second.shell("echo idea > src/b; git stash -q; echo B > src/a");
  await first.stop();
  expect((await second.stop()).message).toMatch(/conflicts/);
  const kept = `${repo.home}/work/${run.id}/history/worktrees`;
  expect(repo.sh("git --git-dir=$(echo *.git) show stash:src/b", kept)).toBe("idea\n");
  await second.shell("echo AB > src/a");
  await second.stop();
  await run.session().files.sweep();
  expect([repo.subjects(), repo.sh("ls", kept)]).toEqual([["Do A", "Do B"], ""]);
});

test("what an attempt puts in place of a shared link is not the next item's", async () => {
  const repo = repository({
    ".gitignore": ".env\nnode_modules\n",
    ".env": "KEY=1\n",
    "node_modules/lib": "1\n",
    "install.sh": "rm .env node_modules; echo KEY=2 > .env; mkdir node_modules; echo 2 > node_modules/lib",
  });
  const run = await repo.open(committing(), ["A", "B"]);
  const first = await run.agent();
  await first.shell("sh install.sh");
  await run.act("A", "abort");
  await run.session().files.sweep();
  await work(run, "cat .env node_modules/lib > src/b");
  expect(repo.show("src/b")).toBe("KEY=1\n1\n");
  expect((await run.call("kept")).map(({ paths }) => paths)).toEqual([[".env"]]);
});

test("an item that gets a conflict back is set up for the lock file that landed ahead of it", async () => {
  const repo = repository({ ".gitignore": "deps\n", "yarn.lock": "1\n" });
  const setup = "! grep -rq '<<<' src && mkdir -p deps && cp yarn.lock deps/lock";
  const run = await repo.open(committing([{ command: "true" }], { setup }), ["A", "B"]);
  const [first, second] = [await run.agent(), await run.agent()];
  await first.shell("echo A > src/a; echo 2 > yarn.lock");
  await second.shell("echo B > src/a");
  await first.stop();
  expect((await second.stop()).message).toMatch(/conflicts/);
  await second.shell("grep -q '<<<' src/a && cp deps/lock src/a");
  await second.stop();
  expect(repo.show("src/a")).toBe("2\n");
});

test("a folder that setup makes and git doesn't ignore gets a warning, since no commit takes what is put there", async () => {
  const setup = "mkdir -p reports dist node_modules; touch yarn.lock";
  const { warnings } = await repository().open(committing(undefined, { setup }));
  expect(warnings).toEqual([expect.stringMatching(/^setup makes reports, .*committed/)]);
});
