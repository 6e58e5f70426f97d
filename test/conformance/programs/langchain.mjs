import { ChatOpenAI } from "@langchain/openai";
import { createAgent, summarizationMiddleware, tool } from "langchain";
import { pawlMiddleware } from "pawl/langchain";
import { agentTool, FULL, run, SHELL } from "./common.mjs";

const model = new ChatOpenAI({ model: "m", configuration: { baseURL: process.env.OPENAI_BASE_URL } });
const asTool = (name, { description, schema, run }) => tool(run, { name, description, schema });

const summaries = summarizationMiddleware({
  model,
  trigger: { tokens: FULL },
  keep: { messages: 2 },
  summaryPrompt: "Sum up. {messages}",
  tokenCounter: (messages) => messages.findLast(({ type }) => type === "ai")?.usage_metadata?.input_tokens ?? 0,
});

async function work(context, prompt) {
  const tools = [asTool("shell", SHELL), asTool("agent", agentTool(context, work))];
  const agent = createAgent({ model, tools, middleware: [summaries, await pawlMiddleware(context)] });
  return (await agent.invoke({ messages: prompt }, { recursionLimit: 10_000 })).messages.at(-1).text;
}

await run.work((context) => work(context, context.prompt));
