import { join } from "node:path";
import type { BuiltInTool } from "../../protocol/tools.js";
import type { HostFacts } from "../facts.js";

export const OPENCODE_TOOLS: Record<BuiltInTool, string[]> = {
  read: ["read"],
  search: ["grep", "glob"],
  edit: ["edit", "write", "apply_patch"],
  shell: ["bash"],
  web: ["webfetch", "websearch"],
  agent: ["task"],
};

/** opencode has no command hooks. Pawl's plugin runs these, so the hook client, bindings and guards are every host's. */
export const OPENCODE_EVENTS = [
  "UserPromptSubmit",
  "BeforeModel",
  "PreToolUse",
  "PostToolUse",
  "Stop",
  "Interrupt",
  "SessionEnd",
] as const;
export type HookEvent = (typeof OPENCODE_EVENTS)[number];

export const OPENCODE: HostFacts = {
  name: "opencode",
  title: "opencode",
  haltsOnHook: true,
  gaps: [
    { promise: 1, text: "The host reads an @file in a subagent's prompt by itself." },
    { promise: 1, interactive: true, text: "With --pure, or OPENCODE_PURE, it loads no plugin, and nothing is held." },
    { promise: 1, interactive: true, text: "An @file or a !command that you type passes no gate." },
    { promise: 4, text: "The host rounds whole numbers above 2^53, so a call must send such a number as text." },
    {
      promise: 4,
      interactive: true,
      text: "Of the bound conversations in one process, only the last to get a prompt can call Pawl's tools.",
    },
    { promise: 5, interactive: true, text: "Tokens that the host spends on a conversation's title are not counted." },
  ],
  npmPackage: "opencode-ai",
  versionLine: /\bopencode v?VERSION/,
  oldest: { run: "1.19.5", install: "1.19.5" },
  ceiling: { version: "2.0.0", why: "it runs no plugin that was written for version 1, so it would refuse nothing" },
  tested: "1.19.5",
  settingsFolder: (home, env) => join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode"),
  hookFile: "pawl-hooks.json",
  events: { tool: "PreToolUse", stop: "Stop", prompt: "UserPromptSubmit", installed: [...OPENCODE_EVENTS] },
  windowsShell: "bash",
  hookAdvice:
    "Remove --pure and --attach from its arguments, and OPENCODE_PURE from the environment. Its own log may say more",
  typed: { command: "pawl", start: "pawl start" },
  // `opencode run` puts quotes around an argument that has a space in it.
  ownPrompt: (prompt) => /^"(.*)"$/s.exec(prompt.trim())?.[1]?.replaceAll('\\"', '"') ?? prompt,
  countsTokens: true,
  tools: OPENCODE_TOOLS,
  viewer: { media: /^image\/(png|jpeg|gif|webp)$/, structured: "never" },
  mcp: {},
};
