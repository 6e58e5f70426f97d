import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { changesView } from "../../dist/views/changes.js";
import { DONE, desk, isolated, LINES } from "../files/support.js";
import { committing, patch, repository } from "../support/commits.js";

/** The changed lines of each file, by what became of them. */
async function shown(folder, run, key = "A", attempt = 1) {
  const { parts, notes } = await changesView(folder.store, run.session(), key, attempt);
  const lines = (text) => text.split("\n").filter((line) => /^[+-]/.test(line));
  const named = parts.map(({ why, files }) => [why, files.map(({ path, text }) => [path, ...lines(text)].join(" "))]);
  return { ...Object.fromEntries(named), ...(notes.length > 0 && { notes }) };
}

const SHARED = {
  retries: 0,
  states: {
    work: {
      allow: ["*"],
      next: [
        { on: "undo", to: "again" },
        { on: "finish", to: "done" },
      ],
    },
    again: { allow: ["*"], enter: [{ rollback: "work" }], next: [{ on: "finish", to: "done" }] },
    done: DONE,
  },
};
const oneState = (...require) => ({
  states: { work: { allow: ["*"], next: [{ on: "stop", to: "done", require }] }, done: DONE },
});
const [ONE_STATE, WATCHED] = [oneState(), oneState({ changes: { protect: "test/**" } })];
const TWO_STATES = {
  states: {
    work: { allow: ["*"], next: [{ on: "next", to: "more" }] },
    more: { allow: ["*"], next: [{ on: "finish", to: "done" }] },
    done: DONE,
  },
};

test.for([
  ["a worktree", () => desk({ "src/a": "a\n" }), isolated([])],
  ["a worktree that commits", () => repository(), committing()],
  ["the workspace", () => desk({ "src/a": "a\n" }), TWO_STATES],
  ["the workspace, with one state", () => desk({ "src/a": "a\n" }), ONE_STATE],
  ["a plain folder, with a changes check", () => desk({ "src/a": "a\n" }, { repository: false }), WATCHED],
])("in %s, each attempt shows its own work while active, waiting and failed", async ([, make, procedure]) => {
  const folder = make();
  const run = await folder.open(procedure);
  const first = await run.agent();
  await first.edit({ 'résumé "1".txt': "one\n" });
  const own = ['résumé "1".txt +one'];
  expect(await shown(folder, run)).toEqual({ own });
  await first.ask();
  expect(await shown(folder, run)).toEqual({ own });
  await run.act("A", "abort");
  expect(await shown(folder, run)).toEqual({ own });

  await run.act("A", "retry");
  await (await run.agent()).shell("echo two >> src/a");
  await run.act("A", "abort");
  await folder.restart();
  expect([await shown(folder, run), await shown(folder, run, "A", 2)]).toEqual([{ own }, { own: ["src/a +two"] }]);
});

test("what other items and the user change in the same folder is left out, in the same file too", async () => {
  const folder = desk({ both: LINES });
  const run = await folder.open(TWO_STATES, ["A", "B"]);
  const [a, b] = [await run.agent(), await run.agent()];
  await a.edit({ a: "a\n" });
  await b.edit({ b: "b\n" });
  await b.advance("next");
  await b.advance("finish");
  await a.edit({ both: LINES.replace("1", "first") });
  await a.ask();
  await run.session().files.marking;
  folder.write({ both: folder.read("both").replace("5", "the user's"), mine: "mine\n" });
  await run.act("A", "answer", { text: "Yes." });
  await (await run.agent()).edit({ both: folder.read("both").replace("9", "last") });
  expect(await shown(folder, run)).toEqual({ own: ["a +a", "both -1 +first", "both -9 +last"] });
  expect(await shown(folder, run, "B")).toEqual({ own: ["b +b"] });
  expect((await patch(run, "A")).match(/^\+\w+/gm)).toEqual(["+a", "+first", "+last"]);
});

test("a file that two items edited at once is shown, with the doubt", async () => {
  const folder = desk();
  const run = await folder.open(TWO_STATES, ["A", "B"]);
  const [a, b] = [await run.agent(), await run.agent()];
  await a.edit({ both: "a\n" });
  await b.edit({ both: "a\nb\n" });
  expect(await shown(folder, run)).toEqual({
    own: ["both +a +b"],
    notes: [expect.stringContaining("some changes to both may not be this attempt's")],
  });
});

test.for([
  ["the workspace", {}, "rm .env"],
  ["a worktree", { workspace: "isolated" }, "true"],
])("work that was rolled back in %s is shown apart, without ignored files", async ([, more, also]) => {
  const folder = desk({ a: "a\n", ".gitignore": ".env\n", ".env": "PASSWORD=hunter2\n" });
  const run = await folder.open({ ...SHARED, ...more });
  const agent = await run.agent();
  await agent.shell(`echo wrong > a; ${also}`);
  await agent.advance("undo");
  expect(await shown(folder, run)).toEqual({ rollback: ["a -a +wrong"] });
  await agent.edit({ b: "right\n" });
  await agent.advance("finish");
  expect(await shown(folder, run)).toEqual({ own: ["b +right"], rollback: ["a -a +wrong"] });
});

test("looking at an active worktree changes nothing in it, and waits for no turn to write", async () => {
  const folder = repository();
  folder.sh("git checkout -qb other && echo other > src/c && git commit -qam Other && git checkout -q main");
  const run = await folder.open(committing());
  const agent = await run.agent();
  await agent.shell("git checkout -q other; echo scratch > notes");
  const { worktrees } = run.session();
  const { index } = worktrees.layout.folder(run.item().files.worktree.id);
  const before = readFileSync(index);
  worktrees.inTurn = () => Promise.reject(new Error("a view took a turn"));
  expect((await shown(folder, run)).own).toContain("notes +scratch");
  delete worktrees.inTurn;
  expect([readFileSync(join(agent.folder, "src/c"), "utf8"), readFileSync(index)]).toEqual(["other\n", before]);
});

test("a long file is cut and a binary one is named, with the way to the whole patch", async () => {
  const folder = desk();
  const run = await folder.open(isolated([]), ["app/(a).tsx"]);
  const agent = await run.agent();
  await agent.edit({ long: "line\n".repeat(20_000), short: "diff --git a/x b/x\r@@\n" });
  writeFileSync(join(agent.folder, "picture"), Buffer.from([0, 1, 2]));
  const { parts, notes } = await changesView(folder.store, run.session(), "app/(a).tsx", 1);
  expect(parts[0].files.map(({ path, text, cut }) => [path, text.length > 100 ? "long" : text, cut])).toEqual([
    ["long", "long", true],
    ["picture", "", undefined],
    ["short", "@@ -0,0 +1 @@\n+diff --git a/x b/x\r@@", undefined],
  ]);
  expect(notes).toEqual([expect.stringContaining(`pawl diff 'app/(a).tsx' --attempt 1 --run ${run.id}`)]);
});

test("outside a repository, the files that were edited are named, and no snapshot is made", async () => {
  const folder = desk({}, { repository: false });
  const run = await folder.open(ONE_STATE);
  await (await run.agent()).edit({ a: "a\n" });
  expect(await shown(folder, run)).toEqual({ notes: [expect.stringMatching(/^It edited a\. Pawl has no snapshot/)] });
  expect(existsSync(run.session().worktrees.snapshots.gitDir)).toBe(false);
});
