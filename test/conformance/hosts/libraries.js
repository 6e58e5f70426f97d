import { cpSync } from "node:fs";
import { installLibraries } from "../../library/project.js";
import claude from "./claude.js";

/** Each is a program in `programs/`, attached to a run on the daemon. */
function library(name, order, program, install) {
  return {
    name,
    order,
    async start(box) {
      installLibraries(box, install);
      cpSync(new URL("../programs", import.meta.url), box.root, { recursive: true });
      const env = { ...box.env, RUN: JSON.stringify(await box.json("start")) };
      return box.spawn(process.execPath, [`${box.root}/${program}.mjs`], { env });
    },
    shell: (command) => ["shell", { command }],
    subagent: {
      *spawn(task) {
        yield [["agent", { task }]];
      },
    },
    compaction: { tokens: 150_000 },
    oneRun: true,
  };
}

const { shell, subagent, compaction, aside } = claude;

export default [
  library("AI SDK 6", 50, "ai", { ai: 6 }),
  library("AI SDK 7", 51, "ai"),
  { ...library("Claude Agent SDK", 52, "claude-agent-sdk"), shell, subagent, compaction, aside, oneRun: false },
  library("OpenAI Agents", 53, "openai-agents"),
  { ...library("LangChain", 54, "langchain"), aside: ({ latest }) => latest.startsWith("Sum up.") && "A summary." },
];
