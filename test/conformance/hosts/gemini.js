import { agentFlags } from "../../support/sandbox.js";

export default {
  name: "Gemini CLI",
  order: 30,
  start(box) {
    box.setUpHosts();
    return box.launch("run", "--fresh", "0", ...agentFlags("gemini"));
  },
  shell: (command) => ["run_shell_command", { command }],
  subagent: {
    *spawn(prompt) {
      yield [["invoke_agent", { agent_name: "generalist", prompt }]];
    },
    report: (response) => [["complete_task", { result: { response } }]],
  },
  compaction: { tokens: 900_000 },
  aside: ({ tools }) => tools.length === 0 && "<state_snapshot>Some items were reviewed.</state_snapshot>",
};
