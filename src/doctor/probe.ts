import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { stopDaemon } from "../client/daemon.js";
import { bindingPath, removeBinding, writeBinding } from "../hosts/binding.js";
import { asStarted, type HookFields } from "../hosts/commands.js";
import type { HostFacts } from "../hosts/facts.js";
import { type CommandLine, capture } from "../process/spawn.js";
import { UNDRIVEN } from "../protocol/events.js";
import { type JsonObject, own, parseJson, valueAt } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import { type ScratchRun, withScratchRun } from "./scratch-run.js";

/** Runs a host's installed hooks as the host would, against a run and a daemon made for the purpose. */

export interface Finding {
  check: string;
  /** The promises that hang on it. */
  promises: number[];
  problem: string | null;
}

const PROCEDURE = {
  states: {
    work: { do: "Wait.", allow: [{ shell: ["true"] }], next: [{ on: "finish", to: "done" }] },
    done: { end: "done" },
  },
};
const HOOK_SECONDS = 60;

/** `commands` has the installed hook for each event. */
export function probe(host: HostFacts, commands: Map<string, HookFields>, home: string, env: Env): Promise<Finding[]> {
  return withScratchRun(PROCEDURE, UNDRIVEN, env, (run) => probeWith(run, host, commands, home, env));
}

async function probeWith(
  { operator, access, workspace: scratch }: ScratchRun,
  host: HostFacts,
  commands: Map<string, HookFields>,
  home: string,
  env: Env,
): Promise<Finding[]> {
  const agent = randomUUID();
  const path = bindingPath(home, host.name, agent) as string;
  const { tool: gate, stop } = host.events;
  const [shell = ""] = host.tools.shell ?? [];
  const findings: Finding[] = [];
  const expect = async (
    check: string,
    promises: number[],
    wanted: Verdict,
    event: string,
    more: JsonObject,
  ): Promise<void> => {
    const common = { session_id: agent, transcript_path: join(scratch, "none"), cwd: scratch, hook_event_name: event };
    const hook = commands.get(event);
    const verdict = await runHook(hook && asStarted(host, hook), { ...common, ...more }, env);
    const problem = own({ passed: "the hook let it pass", refused: "the hook refused it" }, verdict) ?? verdict;
    findings.push({ check, promises, problem: verdict === wanted ? null : problem });
  };
  const call = (command: string): JsonObject => ({
    tool_name: shell,
    tool_input: { command },
    tool_use_id: randomUUID(),
  });
  const stranger = { ...call("false"), session_id: randomUUID() };
  try {
    await operator.gate(access)({ route: "brief", agent });
    writeBinding(path, { ...access, agent, workspace: scratch, tools: [] });
    await expect("another conversation is left alone", [4], "passed", gate, stranger);
    await expect("a forbidden call is refused", [1, 6], "refused", gate, call("false"));
    await expect("an allowed call passes", [4], "passed", gate, call("true"));
    await expect("an early stop is refused", [6], "refused", stop, {});
    await stopDaemon(operator.home);
    await expect("with the daemon down, a call is refused", [1, 7], "refused", gate, call("true"));
    await expect("with the daemon down, the turn may end", [5], "passed", stop, {});
    await expect("with the daemon down, another conversation is left alone", [4], "passed", gate, stranger);
    return findings;
  } finally {
    removeBinding(path);
  }
}

/** Any other text is why the hook gave no verdict. */
type Verdict = "passed" | "refused" | (string & {});

async function runHook(command: CommandLine | undefined, payload: JsonObject, env: Env): Promise<Verdict> {
  if (command === undefined) return `there is no ${payload.hook_event_name} hook`;
  const options = { env, input: JSON.stringify(payload), seconds: HOOK_SECONDS };
  const { exit: status, stdout, stderr } = await capture(command, options);
  if (status === 2 && stderr.startsWith("Pawl refused")) return "refused";
  if (status !== 0) return `the hook failed (${status ?? "it was killed"}): ${stderr.trim().split("\n")[0]}`;
  const output = parseJson(String(stdout));
  if (output === undefined) return `the hook printed something other than JSON: ${String(stdout).slice(0, 200)}`;
  return valueAt(output, "decision") || valueAt(output, "hookSpecificOutput.permissionDecision") ? "refused" : "passed";
}
