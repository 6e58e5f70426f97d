import { type JsonObject, listOf, objectOf } from "../../protocol/json.js";
import type { Briefing } from "../../protocol/operator.js";
import { isBuiltIn } from "../../protocol/tools.js";
import { DRIVEN, hookCommand, serverCommand } from "../commands.js";
import { DRIVEN_RESULT_MAX, GATEWAY_NAME } from "../port.js";
import { GEMINI, GEMINI_EVENTS, GEMINI_TOOLS } from "./facts.js";

/** Gemini CLI's set-up. No flag takes a hook, so it is all settings. */

/** It lets a headless run go ahead in this folder, and still loads no hooks or servers from one that isn't trusted. */
export const GEMINI_ARGS = [
  "--output-format",
  "stream-json",
  "--skip-trust",
  "--allowed-mcp-server-names",
  GATEWAY_NAME,
];

export function geminiServer(place: string, seconds: number): JsonObject {
  return { ...serverCommand(GEMINI, place), timeout: seconds * 1000 };
}

/** The user's settings, with what a run needs laid over them. */
export function geminiSettings(users: JsonObject, { patienceSeconds }: Briefing): JsonObject {
  const theirs = objectOf(users.hooks);
  const hooks = GEMINI_EVENTS.map((event) => {
    const command = hookCommand(GEMINI, event, DRIVEN);
    const ours = { type: "command", name: "pawl-run", command, timeout: patienceSeconds * 1000 };
    return [event, [{ hooks: [ours] }, ...listOf(theirs[event])]];
  });
  return {
    ...users,
    hooks: { ...theirs, ...Object.fromEntries(hooks) },
    mcpServers: { [GATEWAY_NAME]: geminiServer(DRIVEN, patienceSeconds) },
    // Its own loop detection ends the turn without asking the stop gate. Pawl's limits stand in for it.
    model: { ...objectOf(users.model), disableLoopDetection: true },
    tools: { ...objectOf(users.tools), truncateToolOutputThreshold: DRIVEN_RESULT_MAX },
  };
}

/** Grants the procedure's tools and hides the rest. It has the lowest priorities, so any rule of the user's wins. */
export function geminiPolicy({ builtIn }: Briefing): string {
  const granted = builtIn.filter(isBuiltIn).flatMap((tool) => GEMINI_TOOLS[tool]);
  const subagents = builtIn.includes("agent") ? ["generalist", "codebase_investigator", "complete_task"] : [];
  const rule = (fields: JsonObject): string =>
    ["[[rule]]", ...Object.entries(fields).map(([key, value]) => `${key} = ${JSON.stringify(value)}`), ""].join("\n");
  const allow = { decision: "allow", priority: 1 };
  return [
    rule({ toolName: "*", decision: "deny", priority: 0 }),
    rule({ toolName: "*", mcpName: GATEWAY_NAME, ...allow }),
    ...[...granted, ...subagents].map((toolName) =>
      rule({ toolName, ...allow, allowRedirection: true, allowCommandSubstitution: true }),
    ),
  ].join("\n");
}
