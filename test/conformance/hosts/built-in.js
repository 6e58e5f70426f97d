import { agentFlags } from "../../support/sandbox.js";

export default {
  name: "Built-in",
  order: 40,
  start: (box) => box.launch("run", "--fresh", "0", ...agentFlags("anthropic/scripted")),
  shell: (command) => ["shell", { command }],
  // It makes no summary: it goes on in a new context.
  compaction: { tokens: 150_000 },
  oneRun: true,
};
