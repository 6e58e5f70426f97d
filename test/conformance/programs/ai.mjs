import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, streamText, tool } from "ai";
import { withPawl } from "pawl/ai";
import { agentTool, FULL, run, SHELL } from "./common.mjs";

const model = createOpenAICompatible({ name: "scripted", baseURL: process.env.OPENAI_BASE_URL, includeUsage: true })(
  "m",
);
const asTool = ({ description, schema, run }) => tool({ description, inputSchema: schema, execute: run });

function prepareStep({ steps, messages }) {
  const since = steps.length - steps.findIndex(({ usage }) => usage.inputTokens > FULL);
  if (since <= steps.length)
    return { messages: [{ role: "user", content: "A summary." }, ...messages.slice(-2 * since)] };
}

async function work(context, prompt) {
  const tools = { shell: asTool(SHELL), agent: asTool(agentTool(context, work)) };
  // Both of the SDK's loops get a turn.
  const loop = prompt === context.prompt ? generateText : streamText;
  return (await loop({ ...(await withPawl(context, { model, tools })), prompt, prepareStep })).text;
}

await run.work((context) => work(context, context.prompt));
