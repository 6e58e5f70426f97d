import { join } from "node:path";
import { InputError } from "../../protocol/errors.js";
import { isObject, type Json, type JsonObject, valueAt } from "../../protocol/json.js";
import { PAWL_TOOLS } from "../../protocol/tools.js";
import { VERSION } from "../../protocol/version.js";
import { PLUGIN_PREFIX } from "../claude/hooks.js";
import { CODEX_EVENTS } from "../codex/hooks.js";
import { codexServer } from "../codex/launch.js";
import type { Survey } from "../codex/survey.js";
import { hookCommand, isOurs, serverCommand, statusLineCommand } from "../commands.js";
import { GEMINI_EVENTS } from "../gemini/hooks.js";
import { geminiServer } from "../gemini/launch.js";
import type { HostName } from "../names.js";
import { GATEWAY_NAME } from "../port.js";
import { readText } from "../settings.js";
import type { Edit } from "./edits.js";
import { JsonFile } from "./json-file.js";
import { parseToml, withoutOurs, withTable } from "./toml-file.js";

/** What `pawl install` puts in each host's settings. Nothing is written until all of it has been worked out. */

export interface Setup {
  /** The host's settings folder. */
  folder: string;
  /** Pawl's state folder. Without it, Pawl is taken out. */
  home: string | undefined;
  /** For Codex: the hooks to trust. */
  trust?: Survey["hooks"];
}

export interface Plan {
  edits: Edit[];
  notes: string[];
}

export const HOOK_FILES: Record<HostName, string> = {
  claude: "settings.json",
  codex: "hooks.json",
  gemini: "settings.json",
};
export const INSTALLED_EVENTS: Record<HostName, string[]> = {
  claude: [
    ...["SessionStart", "UserPromptSubmit", "SubagentStart", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
    ...["PostToolBatch", "Stop", "SessionEnd"],
  ],
  codex: [...CODEX_EVENTS, "SessionEnd"],
  gemini: [...GEMINI_EVENTS, "SessionEnd"],
};
export const PLUGIN_FOLDER = join("skills", "pawl");

/** A host that times a hook out lets the call run, so it must outwait any check. The hook itself gives up on silence. */
const PATIENCE_SECONDS = 86_400;
const LEAVING_SECONDS = 3;

const SKILL = `---
name: pawl
description: Hold this conversation to a Pawl procedure
argument-hint: "[FILE] [--items FILE] | resume [RUN] | status | stop"
disable-model-invocation: true
---

Work through the procedure that Pawl has just given you, starting now. If Pawl has given you none, do nothing else, and
tell me that its hooks did not run and that \`pawl doctor\` will say why.
`;

export function plan(host: HostName, setup: Setup): Plan {
  const { folder, home } = setup;
  const file = new JsonFile(join(folder, HOOK_FILES[host]));
  const hook = (event: string, state: string): JsonObject => ({
    type: "command",
    ...(host === "gemini" && { name: "pawl" }),
    command: hookCommand(host, event, state),
    timeout: (event === "SessionEnd" ? LEAVING_SECONDS : PATIENCE_SECONDS) * (host === "gemini" ? 1000 : 1),
  });
  file.setHooks(home ? Object.fromEntries(INSTALLED_EVENTS[host].map((event) => [event, hook(event, home)])) : {});
  const { edits, notes } = { claude, codex, gemini }[host](setup, file);
  return { edits: [file.edit(), ...edits], notes };
}

function claude({ folder, home }: Setup, settings: JsonFile): Plan {
  const allow = ["permissions", "allow"];
  for (const rule of PAWL_TOOLS.map((tool) => PLUGIN_PREFIX + tool)) {
    const rules = settings.list(...allow);
    if (home && !rules.includes(rule)) settings.set([...allow, rules.length], rule);
    if (!home && rules.includes(rule)) settings.remove([...allow, rules.indexOf(rule)]);
  }
  const theirs = settings.get("statusLine") !== undefined && !isOurs(settings.get("statusLine", "command"));
  if (!theirs && home) settings.set(["statusLine"], { type: "command", command: statusLineCommand(home) });
  if (!theirs && !home) settings.remove(["statusLine"]);

  const plugin = join(folder, PLUGIN_FOLDER);
  const foreign = readText(join(plugin, "SKILL.md")) && !isOurServer(readText(join(plugin, ".mcp.json")));
  if (foreign && home) throw new InputError(`${plugin} holds a skill of your own. Rename it, and try again.`);
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  const files = {
    ".mcp.json":
      home && json({ mcpServers: { [GATEWAY_NAME]: { ...serverCommand("claude", home), alwaysLoad: true } } }),
    ".claude-plugin/plugin.json": json({ name: "pawl", version: VERSION, description: "Procedures that hold" }),
    "SKILL.md": SKILL,
  };
  return {
    edits: foreign
      ? []
      : Object.entries(files).map(([name, text]) => ({ path: join(plugin, name), text: home && text })),
    notes:
      theirs && home
        ? [`Your status line is kept. To show Pawl's in it, pipe its input to: ${statusLineCommand(home)}`]
        : [],
  };
}

function codex({ folder, home, trust = [] }: Setup): Plan {
  const path = join(folder, "config.toml");
  const original = readText(path);
  parseToml(path, original ?? "");
  let text = withoutOurs(original ?? "");
  const config = parseToml(path, text);
  if (home) {
    checkName(path, valueAt(config, `mcp_servers.${GATEWAY_NAME}`));
    // Without it Codex never sees the tools that come with a run.
    if (valueAt(config, "features.mcp_tool_list_changed") === undefined)
      text = withTable(text, "features", { mcp_tool_list_changed: true });
    text = withTable(text, `mcp_servers.${GATEWAY_NAME}`, codexServer(home, PATIENCE_SECONDS));
    for (const tool of PAWL_TOOLS)
      text = withTable(text, `mcp_servers.${GATEWAY_NAME}.tools.${tool}`, { approval_mode: "approve" });
    const reviewed = valueAt(config, "hooks.state");
    for (const { key, hash } of trust.filter((hook) => !(isObject(reviewed) && reviewed[hook.key])))
      text = withTable(text, `hooks.state.${JSON.stringify(key)}`, { trusted_hash: hash });
    try {
      parseToml(path, text);
    } catch {
      throw new InputError(`${path} can't be added to. Write features, mcp_servers and hooks there as [tables].`);
    }
  }
  return { edits: [{ path, text: text === "" && original !== "" ? undefined : text }], notes: [] };
}

function gemini({ home }: Setup, settings: JsonFile): Plan {
  const place = ["mcpServers", GATEWAY_NAME];
  const server = settings.get(...place);
  if (home) {
    checkName(settings.path, server);
    settings.set(place, geminiServer(home, PATIENCE_SECONDS));
  } else if (isOurServer(server)) settings.remove(place);
  return { edits: [], notes: [] };
}

function isOurServer(server: Json | undefined): boolean {
  return JSON.stringify(server ?? "").includes("host-server.js");
}

function checkName(path: string, server: Json | undefined): void {
  if (server !== undefined && !isOurServer(server))
    throw new InputError(`${path} already has an MCP server named "${GATEWAY_NAME}". Rename it, and try again.`);
}
