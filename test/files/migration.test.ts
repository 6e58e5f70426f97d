import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DONE } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample, sized } from "../support/size.js";
import { commitAll, contents, git, worktrees } from "../support/tree.js";

/** A scripted migration in worktrees, in a repository where the user has work of their own under way. */

const PROCEDURE = {
  workspace: "isolated",
  items: { from: { glob: "src/*.txt" } },
  servers: TOOLS,
  limits: { item: { stops: 0 } },
  tools: { decide: { irreversible: true, bind: { id: "item.value" } } },
  states: {
    edit: {
      do: "Migrate {{item.value}}",
      allow: ["shell", "edit"],
      next: [{ on: "edited", to: "announce", require: [{ command: ["grep", "-q", "new", "{{item.value}}"] }] }],
    },
    announce: {
      do: "Announce {{item.value}}",
      allow: ["decide"],
      next: [{ to: "done", require: [{ called: ["decide"] }] }],
    },
    done: DONE,
  },
};

const numberOf = (key) => Number(/\d+/.exec(key)[0]);
const alwaysFails = (n) => n % 25 === 7;
const failsOnce = (n) => n % 25 === 13;
/** Neighbours that both add a last line to one file, so that one of two at once must conflict. */
const registers = (n) => n % 20 < 2;

async function migration(count, shell) {
  const keys = Array.from({ length: count }, (_, n) => `src/f${String(n).padStart(3, "0")}.txt`);
  const started = new Set();
  async function script({ latest, first, all }) {
    const [, key, state] = [...latest.matchAll(/Item (\S+), state "(\w+)"/g)].at(-1) ?? [];
    if (!key || (!first && state === "edit")) return { text: "Done." };
    if (state === "announce") return { calls: [["decide", { id: key }]] };
    const n = numberOf(key);
    started.add(n);
    for (let waits = 0; registers(n) && !started.has(n ^ 1) && waits < 100; waits++) await sleep(20);
    const botched = alwaysFails(n) || (failsOnce(n) && !all.includes("Attempt 1 failed"));
    // An attempt that was interrupted finds its worktree as it left it.
    const register = registers(n) ? `; grep -q ${key} registry || echo ${key} >> registry` : "";
    const command = botched
      ? `echo botched > ${key}; echo junk > junk-${n}`
      : `sed -i s/old/new/ ${key}; echo x > notes-${n}${register}`;
    return {
      calls: [
        [shell, { command }],
        ["pawl_advance", { on: "edited" }],
      ],
    };
  }
  const box = await scene({
    procedure: PROCEDURE,
    script,
    files: { ...Object.fromEntries(keys.map((key) => [key, "old\n"])), registry: "start\n", staged: "1", dirty: "1" },
  });
  commitAll(box);
  git(box, "branch", "feature");
  box.write({ staged: "2" });
  git(box, "add", "staged");
  box.write({ staged: "3", dirty: "2", untracked: "mine", [keys[2]]: "old\nthe user's line\n" });
  const before = contents(box.work);

  async function check() {
    const results = await box.json("results");
    const done = results.filter(({ status }) => status === "done").map(({ key }) => key);
    const { registry, ...after } = contents(box.work);
    const { registry: _, ...expected } = before;
    for (const key of done)
      Object.assign(expected, { [key]: before[key].replace("old", "new"), [`notes-${numberOf(key)}`]: "644 x\n" });
    // This compares .git as well, to the byte: the index, the branches and the list of worktrees.
    expect(after).toEqual(expected);
    expect(registry.trim().split("\n").slice(1).sort()).toEqual(done.filter((key) => registers(numberOf(key))));
    expect(worktrees(box)).toEqual([]);

    const announced = box.served().map(({ args }) => args.id);
    expect(new Set(announced).size).toBe(announced.length);
    const log = await box.json("log");
    const endedAt = new Map(log.filter(({ type }) => type === "ended").map(({ item, seq }) => [item, seq]));
    expect(log.filter(({ type, item, seq }) => type === "claimed" && seq > endedAt.get(item))).toEqual([]);
    const failures = log.filter(({ type }) => type === "attempt_failed").map(({ reason }) => reason);
    expect(failures.filter((reason) => /conflict.*registry/.test(reason)).length).toBeGreaterThan(0);
    expect(results.filter(({ key }) => alwaysFails(numberOf(key))).map(({ status }) => status)).not.toContain("done");
    expect(
      results.filter(
        ({ key, status }) => status !== "done" && !alwaysFails(numberOf(key)) && !registers(numberOf(key)),
      ),
    ).toEqual([]);
  }
  return { box, check };
}

const SLOW = { timeout: 600_000 };

test.for(
  sample(1, [
    ["openai/scripted", sized(16, 300), "shell"],
    ["claude", 16, "Bash"],
  ]),
)("%s on %i files with --jobs 4 leaves exactly the done items' changes", SLOW, async ([agent, count, shell]) => {
  const { box, check } = await migration(count, shell);
  expect((await box.pawl("run", "--jobs", "4", ...agentFlags(agent))).code).toBe(1);
  await check();
});

test("so it does when the runner, and at times the daemon, is killed at random points", SLOW, async () => {
  const { box, check } = await migration(sized(20, 300), "shell");
  const kills = fc.sample(fc.record({ after: fc.integer({ min: 200, max: 3000 }), daemon: fc.boolean() }), {
    seed: 4,
    numRuns: sized(2, 12),
  });
  await box.pawl("run", "--jobs", "4", "--agent", "openai/scripted", "--limit", "4");
  for (const { after, daemon } of kills) {
    const { pid } = await box.json("daemon", "start");
    const { child, done } = box.launch("resume");
    const heard = box.model.requests.length;
    while (box.model.requests.length === heard && child.exitCode === null) await sleep(10);
    await sleep(after / sized(6, 2));
    child.kill("SIGKILL");
    if (daemon) process.kill(pid, "SIGKILL");
    await done;
  }
  expect((await box.json("status")).status).toBe("incomplete");
  // A call that was under way when the daemon died is for a person to settle, from the tool's own records.
  for (const { key } of (await box.json("results")).filter(({ status }) => status === "waiting")) {
    await box.pawl("resolve", key, box.served().some(({ args }) => args.id === key) ? "--ran" : "--not-run");
  }
  expect((await box.pawl("resume")).code).toBe(1);
  await check();
});
