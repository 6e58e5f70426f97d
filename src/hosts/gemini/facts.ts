import { join } from "node:path";
import type { JsonObject } from "../../protocol/json.js";
import type { BuiltInTool } from "../../protocol/tools.js";
import type { HostFacts } from "../facts.js";

export const GEMINI_TOOLS: Record<BuiltInTool, string[]> = {
  read: ["read_file"],
  search: ["grep_search", "glob", "list_directory"],
  edit: ["write_file", "replace"],
  shell: ["run_shell_command"],
  web: ["web_fetch", "google_web_search"],
  agent: ["invoke_agent"],
};

export const GEMINI_EVENTS = [
  "SessionStart",
  "BeforeAgent",
  "BeforeModel",
  "AfterModel",
  "BeforeTool",
  "AfterTool",
  "AfterAgent",
];

/** Gemini CLI keeps 64 KB of a result. The rest is room for its wrapping and for a hook's note. */
export const GEMINI_BYTES_MAX = 65_000;

export const GEMINI: HostFacts = {
  name: "gemini",
  title: "Gemini CLI",
  haltsOnHook: true,
  gaps: [
    { promise: 1, text: "The host reads an @file in a prompt by itself." },
    { promise: 1, text: "A hook that is killed lets its call run. A proxied tool is still refused." },
    { promise: 4, text: "The host rounds whole numbers above 2^53, so a call must send such a number as text." },
    { promise: 5, text: "Tokens that the host spends on compaction are not counted." },
  ],
  npmPackage: "@google/gemini-cli",
  versionLine: /\bgemini(?:[- ]cli)? VERSION/i,
  oldest: { run: "0.39.1", install: "0.26.0" },
  tested: "0.72.0",
  settingsFolder: (home, env) => join(env.GEMINI_CLI_HOME || home, ".gemini"),
  hookFile: "settings.json",
  events: {
    tool: "BeforeTool",
    stop: "AfterAgent",
    prompt: "BeforeAgent",
    installed: [...GEMINI_EVENTS, "SessionEnd"],
  },
  windowsShell: "powershell",
  hookAdvice: "Check that no settings file sets hooksConfig.enabled to false",
  typed: { command: "pawl", start: "pawl start" },
  echoesRefusals: true,
  // It puts what other hooks have said ahead of the prompt.
  ownPrompt: (prompt) => prompt.replace(/^<hook_context>.*<\/hook_context>/s, ""),
  countsTokens: true,
  tools: GEMINI_TOOLS,
  viewer: { media: /^(image\/|application\/pdf$)/, structured: "never", bytesMax: GEMINI_BYTES_MAX },
  mcp: { ownArgs, needsPrompt: true },
};

/** Without the argument that Gemini CLI adds to every tool for its own scheduling. */
export function ownArgs({ wait_for_previous: _, ...args }: JsonObject): JsonObject {
  return args;
}
