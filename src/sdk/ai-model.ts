import { randomUUID } from "node:crypto";
import { type Conversation, says } from "./conversation.js";
import { cutReason } from "./replies.js";

/**
 * Wraps a model of the AI SDK, whose loop ends at the first message with no call and has no hook to make it go on. So a
 * refused stop is given to the loop as a call of STOP_TOOL. The provider never sees that tool or that call, only the
 * refusal as a user's message.
 */

export const STOP_TOOL = "pawl_stop";

/** As much of the provider specification as is used here. Its versions 2 to 4 agree on it. */
export interface Model {
  modelId?: string;
  doGenerate(request: Request): PromiseLike<Finish & { content: Part[] }>;
  doStream(request: Request): PromiseLike<{ stream: ReadableStream<Part & Partial<Finish>> }>;
}

interface Request {
  prompt: Message[];
  tools?: Array<{ name: string }>;
}

interface Message {
  role: string;
  content: string | Part[];
}

interface Part {
  type: string;
  text?: string;
  delta?: string;
  toolName?: string;
  toolCallId?: string;
  input?: unknown;
  providerExecuted?: boolean;
  output?: { value?: unknown };
}

interface Finish {
  finishReason: string | { unified: string; raw?: string };
  usage: Record<
    "inputTokens" | "outputTokens",
    number | Partial<Record<"total" | "cacheRead" | "cacheWrite", number>> | undefined
  >;
}

/** `written` gets the arguments of the last reply's calls by their ids, as text, before the SDK has rounded their numbers. */
export function heldModel(model: Model, conversation: Conversation, written: Map<string | undefined, unknown>): Model {
  const keep = ({ type, toolCallId, input }: Part): void => {
    if (type === "tool-call") written.set(toolCallId, input);
  };
  // A request that is tried again is the same round.
  const prepared = new WeakMap<Message[], Promise<Message[]>>();
  const prepare = async (request: Request): Promise<Request> => {
    const prompt = prepared.get(request.prompt) ?? promptOf(request.prompt, conversation);
    prepared.set(request.prompt, prompt);
    written.clear();
    return { ...request, prompt: await prompt, tools: request.tools?.filter(({ name }) => name !== STOP_TOOL) };
  };

  /** The call that makes the loop go on, if the model has tried to stop and may not. */
  const conclude = async (
    parts: Part[],
    { usage, finishReason }: Finish,
    streamed: boolean,
  ): Promise<Part | undefined> => {
    const count = (tokens: Finish["usage"]["inputTokens"]): number | undefined =>
      typeof tokens === "object" ? tokens.total : tokens;
    const { cacheRead: cached, cacheWrite: written } = typeof usage.inputTokens === "object" ? usage.inputTokens : {};
    const tokens = { input: count(usage.inputTokens), output: count(usage.outputTokens), cached, written };
    await conversation.used(tokens, model.modelId);
    const reason = typeof finishReason === "string" ? finishReason : finishReason.unified;
    if (reason === "error" || parts.some((part) => part.type === "tool-call" && !part.providerExecuted))
      return undefined;
    const said = parts.map((part) => (part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : ""));
    const unnamed = typeof finishReason === "string" ? reason === "unknown" : reason === "other" && !finishReason.raw;
    const cut = streamed && unnamed ? "its stream ended early" : cutReason({ finishReason });
    const refusal = await conversation.stop(said.join(""), cut);
    if (refusal === undefined) return undefined;
    return { type: "tool-call", toolName: STOP_TOOL, toolCallId: randomUUID(), input: JSON.stringify({ refusal }) };
  };

  const held: Model = {
    async doGenerate(request) {
      const result = await model.doGenerate(await prepare(request));
      result.content.forEach(keep);
      const call = await conclude(result.content, result, false);
      return call ? { ...calling(result), content: [...result.content, call] } : result;
    },
    async doStream(request) {
      const result = await model.doStream(await prepare(request));
      const parts: Part[] = [];
      const watch = new TransformStream<Part & Partial<Finish>>({
        async transform(part, stream) {
          parts.push(part);
          keep(part);
          const call = part.type === "finish" ? await conclude(parts, part as Finish, true) : undefined;
          if (call) stream.enqueue(call);
          stream.enqueue(call ? calling(part as Finish) : part);
        },
      });
      return { ...result, stream: result.stream.pipeThrough(watch) };
    },
  };
  // The rest is read from the model itself, whose getters may use private fields.
  return new Proxy(held, {
    get(_, key) {
      const value = Reflect.get(Object.hasOwn(held, key) ? held : model, key);
      return typeof value === "function" && key !== "constructor" ? value.bind(model) : value;
    },
    has: (_, key) => key in model,
  });
}

/** The loop runs no call of a message that ended for any other reason, such as its length. */
function calling<Result extends Finish>(result: Result): Result {
  const { finishReason } = result;
  return {
    ...result,
    finishReason: typeof finishReason === "string" ? "tool-calls" : { ...finishReason, unified: "tool-calls" },
  };
}

async function promptOf(given: Message[], conversation: Conversation): Promise<Message[]> {
  const messages = given.flatMap(withoutStops);
  const note = await conversation.next((text) => messages.some(({ content }) => says(content, text)));
  // Some providers take system messages only at the start.
  const start = messages.findIndex(({ role }) => role !== "system");
  const system = { role: "system", content: conversation.instructions };
  return [...messages.toSpliced(start < 0 ? messages.length : start, 0, system), ...(note ? [fromUser(note)] : [])];
}

function withoutStops(message: Message): Message[] {
  if (typeof message.content === "string") return [message];
  const stops = message.content.filter(({ toolName }) => toolName === STOP_TOOL);
  if (stops.length === 0) return [message];
  const content = message.content.filter((part) => !stops.includes(part));
  const refusals = stops.flatMap(({ output }) => (output ? fromUser(String(output.value)) : []));
  return [...(content.length > 0 ? [{ ...message, content }] : []), ...refusals];
}

function fromUser(text: string): Message {
  return { role: "user", content: [{ type: "text", text }] };
}
