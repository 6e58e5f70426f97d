import { expect, test } from "vitest";
import { committing, repository, results } from "../support/commits.js";
import { sample } from "../support/size.js";

async function crowd(repo, procedure, commands) {
  const run = await repo.open(procedure, Object.keys(commands));
  const agents = [];
  for (const command of Object.values(commands)) {
    agents.push(await run.agent());
    await agents.at(-1).shell(command);
  }
  return { run, agents };
}

const eachPasses = (repo) =>
  repo.sh(
    "git clone -q . ../alone; cd ../alone; for c in $(git rev-list origin/work); do git checkout -q $c; sh check.sh; done",
  );

test("two changes that pass apart and fail together: the second goes back, on top of both, at no retry", async () => {
  const repo = repository({ "check.sh": "test $(cat src/* | grep -c new) -le 1\n" });
  const { run, agents } = await crowd(repo, committing(), { A: "echo new > src/a", B: "echo new > src/b" });
  await agents[0].stop();
  expect(await agents[1].stop()).toMatchObject({
    ok: false,
    message: expect.stringMatching(/landed meanwhile \(src\/a\).*exited 1/s),
  });
  expect(repo.sh("cat src/a src/b; git diff --name-only", agents[1].folder)).toBe("new\nnew\nsrc/b\n");
  await agents[1].shell("echo other > src/b");
  await agents[1].stop();
  expect([repo.subjects(), run.item("B").attempt]).toEqual([["Do A", "Do B"], 1]);
  eachPasses(repo);
});

test("a conflict goes back with both versions, and its markers are never committed", async () => {
  const repo = repository();
  const { run, agents } = await crowd(repo, committing(), { A: "echo A > src/a", B: "echo B | tee src/b > src/a" });
  await agents[0].stop();
  for (const _ of [1, 2])
    expect((await agents[1].stop()).message).toMatch(/conflicts with work that is now on work, in src\/a/);
  expect(repo.sh("cat src/a", agents[1].folder)).toBe(
    "<<<<<<< already on the branch\nA\n=======\nB\n>>>>>>> this item\n",
  );
  await agents[1].shell("echo AB > src/a");
  await agents[1].stop();
  expect([repo.show("src/a"), repo.show("src/b"), run.item("B").attempt]).toEqual(["AB\n", "B\n", 1]);
});

test("an agent that never resolves its conflict fails its attempt", async () => {
  const repo = repository();
  const { run, agents } = await crowd(repo, committing(undefined, { retries: 0 }), {
    A: "echo A > src/a",
    B: "echo B > src/a",
  });
  await agents[0].stop();
  for (let stops = 0; stops < 10; stops++) await agents[1].stop();
  expect([run.item("B").status, repo.subjects()]).toEqual(["failed", ["Do A"]]);
});

test.for(
  sample(3, [
    [
      "appends to a changelog",
      "# Changes\n",
      (key) => `printf -- '- ${key}\\n  more\\n' >> notes.md`,
      /^# Changes\n(- \w\n {2}more\n){6}$/,
    ],
    ["appends to a file with no last newline", "x", (key) => `printf '\\n${key}' >> notes.md`, /^x(\n\w){6}\n?$/],
    ["makes the same progress file", null, (key) => `echo ${key} >> notes.md`, /^(\w\n){6}$/],
    ["puts its entry first", "# T\n\nold\n", (key) => `sed -i '2a ${key}' notes.md`, /^# T\n\n(\w\n){6}old\n$/],
    [
      "ticks its own box",
      [..."ABCDEF"].map((key) => `[ ] ${key}\n`).join(""),
      (key) => `sed -i 's/. . ${key}/[x] ${key}/' notes.md`,
      /^(\[x\] \w\n){6}$/,
    ],
  ]),
)("where every item %s, all land with no word from their agents", async ([, text, command, expected]) => {
  const repo = repository({ "notes.md": text });
  const { agents } = await crowd(
    repo,
    committing(),
    Object.fromEntries([..."ABCDEF"].map((key) => [key, command(key)])),
  );
  expect((await Promise.all(agents.map((agent) => agent.stop()))).map(({ ok }) => ok)).toEqual(Array(6).fill(true));
  expect(repo.show("notes.md")).toMatch(expected);
  expect(new Set(repo.show("notes.md").match(/\b[A-F]\b/g)).size).toBe(6);
});

/** With others' work in the worktree, the check waits until `count` such checks are running at once. */
const meeting = (repo, count, rest) =>
  `if [ $(cat src/* | grep -c new) -gt 1 ]; then touch ${repo.root}/at-$PAWL_KEY;
    for i in $(seq 400); do [ $(ls ${repo.root} | grep -c at-) -ge ${count} ] && break; sleep 0.05; done;
    [ $(ls ${repo.root} | grep -c at-) -ge ${count} ] || exit 9; fi; ${rest}`;

test("several changes are checked at once, each on top of those ahead of it", async () => {
  const repo = repository();
  const commands = Object.fromEntries([..."ABCD"].map((key) => [key, `echo new > src/${key}1`]));
  const { run, agents } = await crowd(repo, committing([{ command: meeting(repo, 3, "true") }]), commands);
  await Promise.all(agents.map((agent) => agent.stop()));
  expect(repo.subjects()).toHaveLength(4);
  expect(run.events("command_ran").map(({ exit }) => exit)).toEqual(Array(7).fill(0));
});

test("one that fails in the queue is taken out from under those behind it, who are not blamed", async () => {
  const repo = repository({ "check.sh": "! (test -f src/A1 && test -f src/B1)\n" });
  const commands = Object.fromEntries([..."ABC"].map((key) => [key, `echo new > src/${key}1`]));
  const { run, agents } = await crowd(repo, committing([{ command: meeting(repo, 2, "sh check.sh") }]), commands);
  await agents[0].stop();
  const second = agents[1].stop();
  await expect.poll(() => run.events("commit_queued").length, { timeout: 30_000 }).toBe(2);
  expect([(await agents[2].stop()).ok, (await second).ok]).toEqual([true, false]);
  expect(run.events("commit_requeued").map(({ item }) => item)).toEqual(["C"]);
  expect(repo.sh("git diff --name-only main work")).toBe("src/A1\nsrc/C1\n");
  eachPasses(repo);
});

test("a commit that a person makes on the branch during a check is kept, and checked with", async () => {
  const repo = repository();
  const theirs = `git -C ${repo.work} update-ref refs/heads/work theirs`;
  repo.sh("git switch -qc theirs; echo theirs >> src/c; git commit -qam Theirs; git switch -q main");
  const check = `if grep -q B src/b && grep -q A src/a && ! grep -q theirs src/c; then ${theirs}; fi`;
  const { run, agents } = await crowd(repo, committing([{ command: check }]), {
    A: "echo A > src/a",
    B: "echo B > src/b",
  });
  await agents[0].stop();
  await agents[1].stop();
  // They replaced the branch, and so took A off it.
  expect([repo.subjects(), repo.show("src/a")]).toEqual([["Theirs", "Do B"], "a\n"]);
  expect(run.events("command_ran").filter(({ item }) => item === "B")).toHaveLength(3);
});

test("a change that is already on the branch is skipped", async () => {
  const repo = repository();
  const { run, agents } = await crowd(repo, committing(), { A: "echo same > src/a", B: "echo same > src/a" });
  for (const agent of agents) await agent.stop();
  expect((await results(run))[1]).toMatchObject({ status: "skipped", reason: "its change is already on work" });
});

test("files that are edited after the check are checked again before they are committed", async () => {
  const repo = repository();
  const states = {
    work: { allow: ["*"], next: [{ on: "checked", to: "polish", require: [{ command: "sh check.sh" }] }] },
    polish: { allow: ["*"], next: [{ on: "stop", to: "done" }] },
    done: { end: "done" },
  };
  const agent = await (await repo.open(committing([], { states }))).agent();
  await agent.shell("echo A > src/a");
  await agent.advance("checked");
  await agent.shell("echo broken > src/b");
  expect(await agent.stop()).toMatchObject({ ok: false, state: "work" });
  expect(repo.subjects()).toEqual([]);
});
