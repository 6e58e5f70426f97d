import { agentFlags } from "../../support/sandbox.js";

export default {
  name: "Claude Code",
  order: 10,
  start: (box) => box.launch("run", "--fresh", "0", ...agentFlags("claude")),
  shell: (command) => ["Bash", { command }],
  subagent: {
    *spawn(prompt) {
      yield [["Agent", { description: "help", prompt, subagent_type: "general-purpose" }]];
    },
  },
  // More than the default model's context holds.
  compaction: { tokens: 990_000 },
  aside: ({ latest }) => latest.includes("<summary>") && "<summary>Some items were reviewed.</summary>",
};
