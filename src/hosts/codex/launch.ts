import { isObject, type Json, type JsonObject } from "../../protocol/json.js";
import type { Briefing } from "../../protocol/operator.js";
import { DRIVEN, hookCommand, serverCommand } from "../commands.js";
import { DRIVEN_RESULT_MAX, GATEWAY_NAME } from "../port.js";
import { CODEX, CODEX_EVENTS } from "./facts.js";
import type { Survey } from "./survey.js";

/** Codex's set-up, as settings that go on its command line or in its files. */

/** Codex takes a token for four bytes, and a character may be three. */
const TOKENS_A_CHARACTER = 0.75;

export function hookArgs({ patienceSeconds }: Briefing): string[] {
  const hook = (event: string): JsonObject => ({
    type: "command",
    command: hookCommand(CODEX, event, DRIVEN),
    timeout: patienceSeconds,
    // Blocking a failed Stop would send the agent back to work for ever.
    ...(event === "PreToolUse" && { onFailure: "block" }),
  });
  return CODEX_EVENTS.flatMap((event) => overrides({ [`hooks.${event}`]: [{ hooks: [hook(event)] }] }));
}

export function codexServer(place: string, timeout: number): JsonObject {
  // Deferred tools would cost a model request to find.
  return { ...serverCommand(CODEX, place), tool_timeout_sec: timeout, omit_tools_from: ["deferred"] };
}

/** All but the hooks. `survey` has the hashes that trust Pawl's hooks, and no others, for this one process. */
export function codexArgs(briefing: Briefing, binding: string, survey: Survey): string[] {
  const allows = (tool: string): boolean => briefing.builtIn.includes(tool);
  const server = codexServer(binding, briefing.patienceSeconds);
  return [
    ...["--json", "--skip-git-repo-check"],
    ...overrides({
      "hooks.state": Object.fromEntries(survey.hooks.map(({ key, hash }) => [key, { trusted_hash: hash }])),
      [`mcp_servers.${GATEWAY_NAME}`]: {
        ...server,
        enabled: true,
        required: true,
        startup_timeout_sec: 60,
        default_tools_approval_mode: "approve",
      },
      ...(!survey.sandboxChosen && {
        sandbox_mode: allows("edit") || allows("shell") ? "workspace-write" : "read-only",
      }),
      tool_output_token_limit: DRIVEN_RESULT_MAX * TOKENS_A_CHARACTER,
      // No hook sees a search, or what is typed into a terminal that is already open.
      web_search: "disabled",
      "features.unified_exec_tty": false,
      ...(!allows("shell") && { "features.shell_tool": false }),
      ...(!allows("agent") && { "features.multi_agent": false }),
    }),
  ];
}

function overrides(settings: Record<string, Json>): string[] {
  return Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${inlineToml(value)}`]);
}

/** JSON's strings, numbers and booleans are TOML's too. */
export function inlineToml(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(", ")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, part]) => `${JSON.stringify(key)} = ${inlineToml(part)}`)
    .join(", ")}}`;
}
