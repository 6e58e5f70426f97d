import { join } from "node:path";
import { expect, test } from "vitest";
import { bindingPath, readBinding, writeBinding } from "../../src/hosts/binding.js";
import { forward } from "../../src/hosts/forward.js";
import { guarded } from "../support/rig.js";
import { ROOT } from "../support/sandbox.js";
import { api, scene } from "../support/scene.js";

/** A conversation that has lost its item tells the person why, and each way out that it names works. */

const EVENTS = {
  claude: { prompt: "UserPromptSubmit", gate: "PreToolUse", stop: "Stop", shell: "Bash" },
  codex: { prompt: "UserPromptSubmit", gate: "PreToolUse", stop: "Stop", shell: "Bash" },
  gemini: { prompt: "BeforeAgent", gate: "BeforeTool", stop: "AfterAgent", shell: "run_shell_command" },
};

async function conversation(host) {
  const box = await scene({ procedure: guarded([], { retries: 2 }) });
  const access = await box.json("start");
  const path = bindingPath(box.env.PAWL_HOME, host, "s");
  // This process stands in for the host, which has long since fetched the run's tools.
  writeBinding(path, { ...access, agent: "s", workspace: box.work, tools: [], pid: String(process.pid) });
  await api(access, "s").send("brief");
  const events = EVENTS[host];
  const common = { session_id: "s", transcript_path: join(box.root, "none"), cwd: box.work };
  const hook = (hook_event_name, more) => forward(host, readBinding(path), { ...common, hook_event_name, ...more });
  let ids = 0;
  return {
    box,
    access,
    bound: () => readBinding(path) !== undefined,
    stop: () => hook(events.stop),
    ls: () => hook(events.gate, { tool_name: events.shell, tool_input: { command: "ls" }, tool_use_id: `t${++ids}` }),
    async type(prompt) {
      const args = [join(ROOT, "dist/cli/hook.js"), host, events.prompt, box.env.PAWL_HOME];
      const { child, done } = box.spawn(process.execPath, args, { stdio: "pipe" });
      child.stdin.end(JSON.stringify({ ...common, hook_event_name: events.prompt, prompt }));
      return JSON.parse((await done).out);
    },
  };
}

const typed = (message, verb) => new RegExp(`type: (/?pawl ${verb}.*)`).exec(message)[1];

test.each(Object.keys(EVENTS))("%s: after too many refused stops, the person can try again", async (host) => {
  const { stop, ls, type } = await conversation(host);
  for (let i = 0; i < 5; i++) await stop();
  const notice = expect.stringMatching(
    /attempt at item test is over: exceeded the stops limit.*resume.*refused.*stop$/s,
  );
  const [ended, prompted, refused] = [await stop(), await type("What happened?"), await ls()];
  expect([ended, prompted, refused]).toMatchObject(Array(3).fill({ systemMessage: notice }));
  expect(refused.reason ?? refused.hookSpecificOutput.permissionDecisionReason).toEqual(notice);
  await type(typed(ended.systemMessage, "resume"));
  expect(await ls()).toEqual({});
});

test("a wait is named with the command that settles it, and a stopped run with how to go on or leave", async () => {
  const { box, access, stop, ls, type, bound } = await conversation("claude");
  await api(access, "s").send("ask", { id: "q", text: "Which account?" });
  expect((await stop()).systemMessage).toMatch(/1 waiting for a person.*pawl inbox.*\/pawl stop/s);
  const { systemMessage } = await type("Well?");
  const [, command] = /Which account\?\n.*pawl (answer .* --wait \S+)/.exec(systemMessage);
  expect((await box.pawl(...command.split(" "))).code).toBe(0);
  await type("Go on.");
  expect(await ls()).toEqual({});

  await box.pawl("abort");
  const stopped = (await ls()).systemMessage;
  expect(stopped).toMatch(/The run has stopped: it was aborted.*type: \/pawl resume/);
  await type(typed(stopped, "stop"));
  expect(bound()).toBe(false);
});
