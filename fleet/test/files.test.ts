import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { turns } from "../../test/support/model.js";
import { CLAUDE } from "../../test/support/sandbox.js";
import { commitAll, contents, git, worktrees } from "../../test/support/tree.js";
import { refunded, SHOP } from "./support/refunds.js";
import { EVENTUALLY, fleetScene } from "./support/scene.js";

const DONE = { end: "done" };
const shell = (command) => ({ calls: [["shell", { command }]] });
const isolated = (require, more = {}) => ({
  workspace: "isolated",
  items: { from: "keys" },
  states: {
    work: { do: "WORK {{item.value}}", allow: ["*"], next: [{ on: "stop", to: "done", require }] },
    done: DONE,
  },
  ...more,
});

test("isolated attempts are checked on workers, and come back as patches that the coordinator merges", async () => {
  const commands = {
    top: "sed -i 1s/1/one/ lines.txt; printf '\\0\\377' > blob.bin; rm gone.txt; touch noise.log",
    bottom: "sed -i 9s/9/nine/ lines.txt; cat draft.txt node_modules/dep > copy.txt",
    rival: "sed -i '1s/.*/&!/' lines.txt",
  };
  const begun = new Set();
  const box = await fleetScene({
    procedure: isolated([{ command: "echo $MACHINE", as: "where" }], { output: { machine: "ran.where.json" } }),
    files: {
      keys: "top\nbottom\nrival",
      "lines.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n",
      "gone.txt": "",
      ".gitignore": "*.log\nnode_modules\n",
    },
    async script({ latest, first }) {
      const [, key] = /WORK (\w+)/.exec(latest) ?? [];
      if (!first) return { text: "Done." };
      // All three start from the same files, and the rival finishes last.
      begun.add(key);
      await expect.poll(() => begun.size, EVENTUALLY).toBe(3);
      if (key === "rival") await expect.poll(() => existsSync(box.path("blob.bin")), EVENTUALLY).toBe(true);
      return shell(commands[key]);
    },
  });
  commitAll(box);
  const prepare = (work) => {
    mkdirSync(join(work, "node_modules"));
    writeFileSync(join(work, "node_modules/dep"), "the worker's own\n");
  };
  const workers = await Promise.all([box.workers.start({ prepare, jobs: 2 }), box.workers.start({ prepare })]);
  const clones = workers.map(({ work }) => contents(work));
  box.write({ "draft.txt": "uncommitted\n" });

  expect((await box.run().done).code).toBe(0);
  expect(box.read("lines.txt")).toBe("one!\n2\n3\n4\n5\n6\n7\n8\nnine\n");
  expect(box.read("copy.txt")).toBe("uncommitted\nthe worker's own\n");
  expect(contents(box.work)["blob.bin"]).toBe("644 \0\xff");
  expect(git(box, "status", "--short", "--ignored")).toBe(
    " D gone.txt\n M lines.txt\n?? blob.bin\n?? copy.txt\n?? draft.txt\n",
  );
  expect((await box.events("attempt_failed")).map(({ item, reason }) => [item, reason])).toEqual([
    ["rival", expect.stringContaining("conflict with others made meanwhile, in lines.txt")],
  ]);
  for (const { output } of await box.json("results")) expect([1, 2]).toContain(output.machine);
  expect([workers.map(({ work }) => contents(work)), worktrees(box)]).toEqual([clones, []]);
  for (const worker of workers) worker.child.kill("SIGTERM");
  for (const { done, temporary } of workers) expect([(await done).code, readdirSync(temporary)]).toEqual([0, []]);
});

test("edits outlive their worker: the next one, with no clone at all, goes on from them", async () => {
  const box = await fleetScene({
    procedure: isolated([{ command: "grep -x first notes && grep -x second notes" }]),
    files: { keys: "A", notes: "start\n" },
    script({ first, latest }) {
      if (first) return shell(`echo ${box.model.requests.length === 1 ? "first" : "second"} >> notes; cat notes`);
      if (!latest.includes("second")) doomed.signal("SIGKILL");
      return { text: "Done." };
    },
  });
  const doomed = await box.workers.start();
  const coordinator = box.run("--lease", "6");
  await doomed.done;
  expect(box.read("notes")).toBe("start\n");
  await box.workers.start({ prepare: (work) => rmSync(join(work, "notes")) });
  expect([(await coordinator.done).code, box.read("notes")]).toEqual([0, "start\nfirst\nsecond\n"]);
  expect(await box.events("attempt_started")).toHaveLength(1);
});

test("a plan's children and a tree search are spread too, and a shared workspace has every merge", async () => {
  const source = (body) => `export const duplicates = (list) => ${body};\n`;
  const [scan, twoPasses, onePass, wrong] = [
    "list.filter((value, i) => list.indexOf(value) < i).length",
    "[...list].length - new Set(list).size",
    "list.length - new Set(list).size",
    "0",
  ].map(source);
  const script = ({ latest, first }) => {
    const [, attempt, levels, cost] =
      /attempt (\d), with (\d) levels.*fewer than (\d+)/.exec(latest)?.map(Number) ?? [];
    const deeper = cost > 1000 && attempt === 2 ? onePass : wrong;
    const content = levels === 2 ? [twoPasses, scan][attempt - 1] : deeper;
    if (first) return { calls: [["edit", { path: "duplicates.mjs", content }]] };
    if (latest.includes("End your turn")) return { text: "Done." };
    return { calls: [["pawl_advance", { on: latest.includes("a wrong answer") ? "stuck" : "improved" }]] };
  };
  const box = await fleetScene({ example: "optimizer", script });
  await box.workers.start({ jobs: 2 });
  expect([(await box.run().done).code, box.read("duplicates.mjs")]).toEqual([0, onePass]);
  expect((await box.json("results"))[0].output).toEqual({ before: 21544, after: 133 });
});

test("in a shared workspace, the gate judges the worker's paths, and a rollback reaches its copy", async () => {
  const advance = { calls: [["pawl_advance", { on: "next" }]] };
  const edit = (path, content = "") => ({ calls: [["edit", { path, content }]] });
  const steps = [
    edit("src/tried.txt"),
    edit("elsewhere.txt"),
    edit("procedure.yaml"),
    () => edit(join(worker.work, "../state/pawl.db")),
    advance,
    shell("ls src > listing"),
    advance,
  ];
  const box = await fleetScene({
    procedure: {
      states: {
        try: { allow: [{ edit: ["src/**"] }], next: [{ on: "next", to: "undo" }] },
        undo: { enter: [{ rollback: "try" }], allow: ["shell", "edit"], next: [{ on: "next", to: "done" }] },
        done: DONE,
      },
    },
    files: { "src/kept.txt": "" },
    script: turns(...steps),
  });
  const worker = await box.workers.start();
  expect((await box.run().done).code).toBe(0);
  expect([box.read("listing"), readdirSync(box.path("src"))]).toEqual(["kept.txt\n", ["kept.txt"]]);
  expect((await box.events("refused")).map(({ cause }) => cause)).toEqual([
    expect.stringMatching(/^elsewhere.txt is outside what edit may touch/),
    expect.stringContaining("is part of the procedure"),
    expect.stringContaining("is Pawl's own state"),
  ]);
});

test.skipIf(!existsSync(CLAUDE))("Claude Code is held by the hooks and the gateway of its worker", async () => {
  const box = await fleetScene({
    procedure: isolated([{ called: ["refund"] }, { command: "test -s made" }], {
      servers: SHOP,
      tools: { refund: { irreversible: true, bind: { id: "item.value" } } },
    }),
    files: { keys: "R1" },
    script: turns([["refund", { id: "R2" }]], [["refund", { id: "R1" }]], "Done.", [
      ["Bash", { command: "echo $MACHINE > made" }],
    ]),
  });
  await box.workers.start({ args: ["--agent-bin", CLAUDE] });
  // The coordinator has no Claude Code on its PATH.
  const { code } = await box.run("--agent", "claude").done;
  expect([code, refunded(box), box.read("made")]).toEqual([0, ["R1"], "1\n"]);
  expect((await box.events("refused")).map(({ tried }) => tried.tool ?? tried.on)).toEqual(["shop.refund", "stop"]);
});
