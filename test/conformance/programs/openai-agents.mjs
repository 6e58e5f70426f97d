import { Agent, setOpenAIAPI, tool, user } from "@openai/agents";
import { runWithPawl } from "pawl/openai-agents";
import { agentTool, run, SHELL } from "./common.mjs";

setOpenAIAPI("chat_completions");
const asTool = (name, { description, schema, run }) => tool({ name, description, parameters: schema, execute: run });

/** A filter is not told how large a request is, so this one cuts at a call that it knows. */
function callModelInputFilter({ modelData }) {
  const from = modelData.input.findIndex((item) => item.arguments?.includes("allowed-compaction"));
  return from < 0 ? modelData : { ...modelData, input: [user("A summary."), ...modelData.input.slice(from)] };
}

async function work(context, prompt) {
  const tools = [asTool("shell", SHELL), asTool("agent", agentTool(context, work))];
  const agent = new Agent({ name: "reviewer", model: "m", tools });
  return (await runWithPawl(context, agent, prompt, { callModelInputFilter })).finalOutput;
}

await run.work((context) => work(context, context.prompt));
