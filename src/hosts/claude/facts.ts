import { join } from "node:path";
import type { BuiltInTool } from "../../protocol/tools.js";
import type { HostFacts } from "../facts.js";

export const CLAUDE_TOOLS: Record<BuiltInTool, string[]> = {
  read: ["Read"],
  search: ["Grep", "Glob"],
  edit: ["Edit", "Write", "NotebookEdit"],
  shell: ["Bash"],
  web: ["WebFetch", "WebSearch"],
  agent: ["Agent"],
};

/** The most that Claude Code can be asked to show of an MCP result. It moves a longer one into a file. */
export const CLAUDE_RESULT_MAX = 500_000;

export const CLAUDE: HostFacts = {
  name: "claude",
  title: "Claude Code",
  haltsOnHook: true,
  waitsForPrompt: true,
  reportsCost: true,
  gaps: [
    { promise: 1, text: "The host reads an @file in a prompt by itself." },
    {
      promise: 1,
      interactive: true,
      text: "Shell commands inside a skill, and those that you type after !, pass no gate.",
    },
    { promise: 4, text: "The host rounds whole numbers above 2^53, so a call must send such a number as text." },
    { promise: 4, interactive: true, text: "A command that goes to the background is not evidence." },
  ],
  npmPackage: "@anthropic-ai/claude-code",
  update: "claude update",
  versionLine: /VERSION \(Claude Code\)/,
  oldest: { run: "2.1.295", install: "2.1.141" },
  risk: { run: "it runs a call when Pawl's hook fails" },
  tested: "2.1.358",
  settingsFolder: (home, env) => env.CLAUDE_CONFIG_DIR || join(home, ".claude"),
  hookFile: "settings.json",
  events: {
    tool: "PreToolUse",
    stop: "Stop",
    prompt: "UserPromptSubmit",
    installed: [
      ...["SessionStart", "UserPromptSubmit", "SubagentStart", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
      ...["PostToolBatch", "Stop", "SessionEnd"],
    ],
  },
  httpHooks: true,
  hooksTakeArgs: true,
  windowsShell: "bash",
  hookAdvice:
    "Remove --bare, --safe-mode or --settings from its arguments, and check that no managed setting allows only its own hooks",
  typed: { command: "/pawl", start: "/pawl" },
  countsTokens: false,
  tools: CLAUDE_TOOLS,
  viewer: { media: /^image\/(png|jpeg|gif|webp)$/, structured: "for-text", rounds: true },
  mcp: { callId: "claudecode/toolUseId", toolMeta: { "anthropic/maxResultSizeChars": CLAUDE_RESULT_MAX } },
};
