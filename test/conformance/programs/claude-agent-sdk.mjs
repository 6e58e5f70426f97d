import { queryWithPawl } from "pawl/claude-agent-sdk";
import { run } from "./common.mjs";

const { RUN: _, ...env } = process.env;
const tools = ["Bash", "Agent"];
const options = {
  pathToClaudeCodeExecutable: env.CLAUDE_BIN,
  env,
  tools,
  allowedTools: tools,
  permissionMode: "dontAsk",
};

await run.work(async (context) => {
  for await (const message of queryWithPawl(context, { prompt: context.prompt, options }))
    if (message.type === "result") console.log(message.result);
});
