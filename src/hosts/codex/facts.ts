import { join } from "node:path";
import type { HostFacts } from "../facts.js";

export const CODEX_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "SubagentStart",
  "PreToolUse",
  "PostToolUse",
  "SubagentStop",
  "Stop",
];

export const CODEX: HostFacts = {
  name: "codex",
  title: "Codex",
  gaps: [
    { promise: 1, interactive: true, text: "No hook sees web search, or what is typed into a terminal that is open." },
    { promise: 2, text: "A script's calls count as seen, whatever part of their results it prints for the model." },
    { promise: 4, text: "The calls of one script are one round, so a script can't look something up and then decide." },
    { promise: 5, interactive: true, text: "No hook sees a call of a tool that doesn't exist, so no limit counts it." },
  ],
  npmPackage: "@openai/codex",
  versionLine: /\bcodex(?:-cli)? VERSION/,
  oldest: { run: "0.133.0", install: "0.124.0" },
  tested: "0.177.3",
  settingsFolder: (home, env) => env.CODEX_HOME || join(home, ".codex"),
  hookFile: "hooks.json",
  events: { tool: "PreToolUse", stop: "Stop", prompt: "UserPromptSubmit", installed: [...CODEX_EVENTS, "SessionEnd"] },
  windowsShell: "powershell",
  hookAdvice: "Check that no argument or managed setting switches hooks off or replaces them",
  typed: { command: "pawl", start: "pawl start" },
  countsTokens: true,
  tools: { edit: ["apply_patch"], shell: ["Bash"] },
  viewer: { media: /^image\/(png|jpeg|gif|webp)$/, structured: "for-all" },
  // It reads and searches through its shell, and a state may allow just these two.
  mcp: { callId: "callId", fallbackTools: ["read", "search"] },
};
