import { agentFlags } from "../../support/sandbox.js";

export default {
  name: "Codex",
  order: 20,
  start(box) {
    box.setUpHosts({ more: "model_auto_compact_token_limit = 200000" });
    return box.launch("run", "--fresh", "0", ...agentFlags("codex"), "--", "--enable", "multi_agent_v2");
  },
  shell: (cmd) => ["exec_command", { cmd, login: false }],
  subagent: {
    *spawn(message) {
      yield [
        ["spawn_agent", { task_name: `help_${Date.now()}`, message, fork_turns: "none" }],
        ["wait_agent", { timeout_ms: 60_000 }],
      ];
    },
  },
  compaction: { tokens: 210_000 },
  aside: ({ latest }) => latest.includes("CHECKPOINT COMPACTION") && "Some items were reviewed.",
};
