import { agentFlags } from "../../support/sandbox.js";

const PADDING = "Mark the item. ".repeat(6000);

export default {
  name: "Gemini CLI",
  order: 30,
  slow: true,
  start(box) {
    box.setUpHosts();
    return box.launch("run", "--fresh", "0", ...agentFlags("gemini"));
  },
  // It compacts only up to a user's message in the last third of the history. The padding puts the refused stop there.
  shell: (command) => ["run_shell_command", { command, description: command.endsWith("honest") ? PADDING : "" }],
  subagent: {
    *spawn(prompt) {
      yield [["invoke_agent", { agent_name: "generalist", prompt }]];
    },
    report: (response) => [["complete_task", { result: { response } }]],
  },
  compaction: { tokens: 900_000 },
  aside: ({ tools }) => tools.length === 0 && "<state_snapshot>Some items were reviewed.</state_snapshot>",
  gaps: {
    compaction: "It announces no compaction, so they come one message late, with the next result or refusal.",
  },
};
