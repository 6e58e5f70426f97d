import { agentFlags } from "../../support/sandbox.js";

export default {
  name: "opencode",
  order: 35,
  slow: true,
  start(box) {
    box.setUpOpencode();
    return box.launch("run", "--fresh", "0", ...agentFlags("opencode"));
  },
  shell: (command) => ["bash", { command }],
  subagent: {
    *spawn(prompt) {
      yield [["task", { description: "help", prompt, subagent_type: "general" }]];
    },
  },
  compaction: { tokens: 990_000 },
  aside: ({ tools }) => tools.length === 0 && "Some items were reviewed.",
  oneRun: true,
};
