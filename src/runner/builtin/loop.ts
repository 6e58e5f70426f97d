import {
  APICallError,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  RetryError,
  streamText,
  type ToolResultPart,
  type ToolSet,
} from "ai";
import { languageModel } from "../../models/providers.js";
import { InputError, messageOf } from "../../protocol/errors.js";
import type { Launch } from "../../protocol/events.js";
import { isObject } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import type { Context, Driver, Ending } from "../driver.js";
import { LOCAL_TOOLS } from "./local-tools.js";
import { connectGateway, Toolbox } from "./toolbox.js";

/** A wrong key, no credit, no access, or no such model. */
const FATAL_STATUSES = [401, 402, 403, 404];
const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** Pawl's own agent: a plain tool loop on any provider's model. */
export async function builtInDriver(launch: Launch, home: string, env: Env): Promise<Driver> {
  if (launch.bin !== undefined || launch.args.length > 0)
    throw new InputError(`--agent-bin and arguments after -- are for a host such as claude, not for ${launch.agent}`);
  const model = await languageModel({ model: launch.agent, baseUrl: launch.baseUrl }, env);
  return {
    priced: launch.price !== undefined,
    offers: Object.keys(LOCAL_TOOLS),
    async work(context) {
      const gateway = await connectGateway(context.access);
      try {
        await converse(model, launch, context, new Toolbox(gateway, context, { ...env, PAWL_AGENT_OF: home }));
        return {};
      } catch (error) {
        return endingOf(launch.agent, error);
      } finally {
        await gateway.close();
      }
    },
  };
}

async function converse(model: LanguageModel, { price }: Launch, context: Context, toolbox: Toolbox): Promise<void> {
  const { agent, gate, signal } = context;
  // No tool has an `execute`, so the SDK only reports the calls. They run below, in order.
  const tools: ToolSet = Object.fromEntries(
    (await toolbox.list()).map(({ name, description, inputSchema }) => [
      name,
      { description, inputSchema: jsonSchema(inputSchema) },
    ]),
  );
  const messages: ModelMessage[] = [{ role: "user", content: context.prompt }];
  for (let round = 1; !signal.aborted; round++) {
    let failure: unknown;
    const onError = ({ error }: { error: unknown }): void => {
      failure ??= error;
    };
    const system = { role: "system" as const, content: context.briefing.instructions, providerOptions: CACHED };
    const marked = messages.with(-1, { ...(messages.at(-1) as ModelMessage), providerOptions: CACHED });
    const stream = streamText({ model, system, messages: marked, tools, abortSignal: signal, onError });
    await stream.consumeStream({ onError: (error) => onError({ error }) });
    if (failure || signal.aborted) throw failure ?? signal.reason;
    const [calls, text, response, usage] = await Promise.all([
      stream.toolCalls,
      stream.text,
      stream.response,
      stream.usage,
    ]);
    const { inputTokens = 0, outputTokens = 0 } = usage;
    if (inputTokens === 0 && context.briefing.metered.length > 0)
      throw new InputError("it reports no usage, so the procedure's limit on tokens or usd can't be kept");
    const usd = (inputTokens * (price?.input ?? 0) + outputTokens * (price?.output ?? 0)) / 1e6;
    await gate({ route: "usage", agent, tokens: inputTokens + outputTokens, usd });
    messages.push(...response.messages.filter(({ role }) => role === "assistant"));

    if (calls.length === 0) {
      const reply = await gate({ route: "stop", agent, text });
      if (reply.ok) return;
      messages.push({ role: "user", content: reply.message });
      continue;
    }
    const results: ToolResultPart[] = [];
    for (const { toolCallId, toolName, input } of calls) {
      const outcome = isObject(input)
        ? await toolbox.call(toolName, input, String(round))
        : { text: "The arguments are not a JSON object.", failed: true };
      results.push({
        type: "tool-result",
        toolCallId,
        toolName,
        output: { type: outcome.failed ? "error-text" : "text", value: outcome.text },
      });
    }
    messages.push({ role: "tool", content: results });
    const reply = await gate({ route: "end_round", agent });
    if (reply.halt) return;
    if (reply.message) messages.push({ role: "user", content: reply.message });
  }
}

function endingOf(agent: string, thrown: unknown): Ending {
  const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
  if (!APICallError.isInstance(error))
    return { problem: `${agent}: ${messageOf(error)}`, fatal: error instanceof InputError };
  const { statusCode, url, message } = error;
  const unreachable = statusCode === undefined && /ECONNREFUSED|ENOTFOUND/.test(message);
  const fatal = unreachable || FATAL_STATUSES.includes(statusCode ?? 0) || /API key not valid/.test(message);
  return {
    problem: `${agent} ${statusCode ? `answered ${statusCode}` : "could not be reached"} at ${new URL(url).origin}: ${message}`,
    fatal,
  };
}
