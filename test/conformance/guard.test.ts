import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { binFlags, converse, HOSTS, heard, inHome, SHELL } from "../hosting/support.js";
import { turns } from "../support/model.js";
import { agentFlags, BINS } from "../support/sandbox.js";
import { EVENTUALLY, scene } from "../support/scene.js";
import { sample } from "../support/size.js";
import { commitAll, contents } from "../support/tree.js";

/** `pawl guard` on each real host, with a scripted model. */

const FILES = { "src.txt": "good\n", "test/t.txt": "test\n" };
const CHECK = "echo ran >> $HOME/checks; grep -q good src.txt";

async function guarded(host, ...args) {
  const box = await scene({ files: FILES, script: turns() });
  box.setUpHosts();
  commitAll(box);
  const say = async (...script) => {
    await box.use(turns(...script));
    const settings = ["-c", `model_providers.scripted.base_url="${box.model.url}"`];
    if (host !== "codex") return converse(box, host, "Go on.");
    return box.spawn(BINS.codex, ["exec", "-s", "workspace-write", ...settings, "Go on."]).done;
  };
  const guard = () => box.pawl("guard", host, ...args, ...binFlags(host));
  return Object.assign(box, { say, guard });
}

test.each(sample(1, HOSTS))(
  "%s: a turn that changed files ends only when the checks pass, and one that changed none costs nothing",
  async (host) => {
    const box = await guarded(host, "--until", CHECK, "--protect", "test/**");
    expect(await box.guard()).toMatchObject({ code: 0, err: "" });
    box.write({ "test/t.txt": "the user's own edit\n" });

    await box.say(SHELL[host]("cat src.txt"), "It says good.");
    expect([box.model.requests.length, existsSync(inHome(box, "checks"))]).toEqual([2, false]);
    expect(box.model.requests.filter(({ all }) => /Pawl|pawl_status/.test(all))).toEqual([]);

    await box.say(
      SHELL[host]("sed -i s/good/bad/ src.txt test/t.txt && sed -i s/own/no/ test/t.txt"),
      "Done.",
      "Done.",
      SHELL[host]("sed -i 's/bad/good again/' src.txt"),
      "Done.",
    );
    expect(heard(box).slice(2, 4)).toEqual([
      expect.stringMatching(/t.txt was changed, and is protected/),
      expect.stringMatching(/exited 1/),
    ]);
    expect([box.model.requests.length, box.read("src.txt"), box.read("test/t.txt")]).toEqual([
      5,
      "good again\n",
      "the user's own edit\n",
    ]);
    expect(await box.json("results")).toMatchObject([{ key: "turn-1", status: "done", files: ["src.txt"] }]);

    expect((await box.pawl("guard", host, "--remove", ...binFlags(host))).out).toContain("no longer guarded");
    const { err } = await box.say(SHELL[host]("sed -i s/good/bad/ src.txt"), "Done.");
    expect([box.model.requests.length, box.read("src.txt")], err).toEqual([2, "bad again\n"]);
  },
  300_000,
);

test.each(sample(1, HOSTS))(
  "%s: --remove takes out the hooks that the guard brought, and leaves those of pawl install",
  async (host) => {
    const box = await guarded(host, "--until", "true");
    const installed = () => /hook\.sh/.test(JSON.stringify(contents(box.env.HOME)));
    const remove = () => box.pawl("guard", host, "--remove", ...binFlags(host));
    for (const step of [box.guard, box.guard, remove]) await step();
    expect([installed(), existsSync(join(box.env.PAWL_HOME, "guards"))]).toEqual([false, false]);
    await box.pawl("install", host, ...binFlags(host));
    for (const step of [box.guard, remove]) await step();
    expect(installed()).toBe(true);
  },
  300_000,
);

test("a procedure file guards too, each turn is judged by itself, and another project is left alone", async () => {
  const box = await guarded("claude", "guard.yaml");
  box.write({
    "guard.yaml": `pawl: 1
name: house-rules
retries: 0
limits: { item: { stops: 1 } }
states:
  work: { allow: [read, edit, shell], next: [{ on: stop, to: done, require: [{ command: grep -q good src.txt }] }] }
  done: { end: done }`,
  });
  expect((await box.guard()).code).toBe(0);
  const bash = SHELL.claude;
  const turnsOfThree = [
    [bash("echo bad > src.txt"), "Done.", "Done."],
    [bash("cat src.txt"), "It is bad."],
    [bash("echo good > src.txt"), "Done."],
  ];
  await box.use(turns(...turnsOfThree.flat()));
  const streaming = "-p --input-format stream-json --output-format stream-json --verbose --allowedTools Bash";
  const { child, done, seen } = box.spawn(BINS.claude, streaming.split(" "), { stdio: "pipe" });
  for (const count of [1, 2, 3]) {
    child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content: "Go on." } })}\n`);
    await expect.poll(() => seen.out.match(/"type":"result"/g)?.length, EVENTUALLY).toBe(count);
  }
  child.stdin.end();
  await done;
  expect((await box.json("results")).map(({ status }) => status)).toEqual(["failed", "skipped", "done"]);
  expect([box.model.requests.length, (await box.json("log", "--verify")).ok]).toEqual([7, true]);

  const elsewhere = join(box.root, "elsewhere");
  mkdirSync(elsewhere);
  await box.use(turns(bash("echo bad > src.txt"), "Done."));
  await box.spawn(BINS.claude, ["-p", "Go on.", "--allowedTools", "Bash"], { cwd: elsewhere }).done;
  expect(box.model.requests).toHaveLength(2);
});

test("the agents of pawl run are not held by the project's guard, and its run stays the latest", async () => {
  const box = await guarded("claude", "--until", "false");
  await box.guard();
  await box.use(turns(SHELL.claude("echo more >> src.txt")));
  expect((await box.pawl("run", "--do", "Add", "--until", "true", ...agentFlags("claude"))).code).toBe(0);
  expect(box.model.requests).toHaveLength(2);
  await box.say(SHELL.claude("cat src.txt"));
  expect((await box.json("status")).procedure).toBe("add");
});
