import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { bindingPath, writeBinding } from "../../dist/hosts/binding.js";
import { ROOT } from "../../test/support/sandbox.js";
import { agentOf, batch, median, NODE_22, row, started, timed } from "./support.js";

/** A logged gate request and a hook call, in turns with what each is held against. */

const [WARM_UP, BLOCKS, ITEMS_IN_BLOCK] = [3000, 15, 70];
const PEERS = join(ROOT, "bench/node_modules");
const PROBITY = `import { defineConfig, forbidCommandPattern } from "@nizos/probity";
export default defineConfig({ rules: [forbidCommandPattern({ match: /rm -rf/, reason: "forbidden" })] });`;
const SHELL = `pawl: 1
name: hook
limits: { item: { repeats: 1000 } }
states:
  work: { allow: [{ shell: ["echo *"] }], next: [{ on: stop, to: done }] }
  done: { end: done }`;

export default async function gate() {
  const total = WARM_UP + BLOCKS * ITEMS_IN_BLOCK;
  const box = batch(total + 1);
  box.write({ "probity.config.ts": PROBITY, "hook.yaml": SHELL, "transcript.jsonl": "" });
  symlinkSync(PEERS, box.path("node_modules"));
  const bare = box.spawn(process.execPath, [join(ROOT, "bench/speed/bare.js"), box.path("bare.db")]);
  try {
    const [url] = await once(bare.child.stdout, "data");
    const hooked = await box.json("start", "hook.yaml");
    await agentOf(hooked, "s").send("brief");
    const home = box.env.PAWL_HOME;
    writeBinding(bindingPath(home, "codex", "s"), { ...hooked, agent: "s", tools: ["shell"], workspace: box.work });
    const agents = {
      gate: agentOf(await box.json("start")),
      bare: agentOf({ url: url.trim(), token: "t".repeat(32) }),
    };

    let ids = 0;
    const hook = (program, args, tool_name, tool_input) => {
      const common = { session_id: "s", transcript_path: box.path("transcript.jsonl"), cwd: box.work };
      const input = JSON.stringify({
        ...common,
        hook_event_name: "PreToolUse",
        tool_name,
        tool_input,
        tool_use_id: `${++ids}`,
      });
      return started(program, args, { input, cwd: box.work, env: { HOME: box.env.HOME } });
    };
    const shell = (program, args) => (command) => hook(program, args, "Bash", { command });
    const hooks = {
      client: shell("/bin/bash", ["--norc", "-p", join(ROOT, "dist/hosts/hook.sh"), "codex", "PreToolUse", home]),
      probity: shell(NODE_22, [join(PEERS, "@nizos/probity/dist/bin.js"), "--agent", "claude-code"]),
      // A write that it ignores is its quickest path, and the only one that asks no model.
      tddGuard: () =>
        hook(NODE_22, [join(PEERS, "tdd-guard/dist/cli/tdd-guard.js")], "Write", {
          file_path: box.path("a.md"),
          content: "",
        }),
      node: () => started(process.execPath, ["-e", "0"]),
    };
    for (const name of ["client", "probity"])
      if (!/deny/.test(hooks[name]("rm -rf x").text)) throw new Error(`${name} does not enforce its rule`);

    const times = Object.fromEntries(Object.keys({ ...agents, ...hooks }).map((name) => [name, []]));
    for (const agent of Object.values(agents)) await agent.work(WARM_UP);
    for (let block = 0; block < BLOCKS; block++) {
      for (const [name, agent] of Object.entries(agents)) await agent.work(ITEMS_IN_BLOCK, times[name]);
      for (const [name, call] of Object.entries(hooks)) {
        const { status, text } = await timed(times[name], () => call("echo hi"));
        if (status !== 0 || /deny|block/.test(text)) throw new Error(`${name} failed: ${text}`);
      }
    }

    process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
    const logged = (await box.json("log")).filter(({ type }) => type === "call_admitted").length;
    if (logged !== total * 3) throw new Error(`after SIGKILL the log has ${logged} of ${total * 3} admissions`);
    const at = (name) => median(times[name]);
    return [
      row("gate request / bare server", at("gate"), at("bare"), { most: 1.5 }),
      row("empty Node / gate request", at("node"), at("gate"), { least: 50 }),
      row("Probity / gate request", at("probity"), at("gate"), { least: 200 }),
      row("tdd-guard / gate request", at("tddGuard"), at("gate"), { least: 200 }),
      row("hook client / empty Node", at("client"), at("node"), { most: 0.5 }),
      row("Probity / hook client", at("probity"), at("client"), { least: 10 }),
      row("tdd-guard / hook client", at("tddGuard"), at("client"), { least: 10 }),
    ];
  } finally {
    bare.child.kill();
    await box.close();
  }
}
