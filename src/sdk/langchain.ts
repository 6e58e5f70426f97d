// biome-ignore lint/suspicious/noTsIgnore: Pawl builds without its optional peers. A test checks this file with them.
// @ts-ignore
import * as langchain from "langchain";
import { WORDLESS_ERROR } from "../protocol/tools.js";
import { Conversation, paragraphs, says } from "./conversation.js";
import { cutReason, unrounded } from "./replies.js";
import type { Context } from "./types.js";

/** The adapter for LangChain's `createAgent`. */

type Hook<Name extends "wrapModelCall" | "wrapToolCall"> = Parameters<NonNullable<langchain.AgentMiddleware[Name]>>;

/**
 * A middleware that holds the agent to the procedure, and adds its servers' tools and Pawl's own. Put it last, so that it
 * sees each call and each request as they are really made.
 */
export async function pawlMiddleware(context: Context): Promise<langchain.AgentMiddleware> {
  const conversation = Conversation.of(context);
  const offered = await conversation.tools();
  // They only describe the tools. `wrapToolCall` sends their calls to the gateway.
  const tools = offered.map(({ name, description = "", inputSchema }) =>
    langchain.tool(() => "", { name, description, schema: inputSchema as { type: "object" } }),
  );
  const described = new Set<object>(tools);

  async function wrapModelCall(...[request, handler]: Hook<"wrapModelCall">): Promise<langchain.AIMessage> {
    const messages: langchain.BaseMessage[] = request.messages;
    const others: Array<{ name?: unknown }> = request.tools.filter((tool: object) => !described.has(tool));
    // This throws if one of them has the name of one of the procedure's.
    await conversation.tools(others.map(({ name }) => String(name)));
    const note = await conversation.next((text) => messages.some(({ content }) => says(content, text)));
    const gap = request.systemMessage.text ? "\n\n" : "";
    const reply = await handler({
      ...request,
      systemMessage: request.systemMessage.concat(gap + conversation.instructions),
      messages: note ? [...messages, new langchain.HumanMessage(note)] : messages,
    });
    const { input_tokens: input, output_tokens: output, input_token_details: cache } = reply.usage_metadata ?? {};
    const { model_name, model } = Object(reply.response_metadata);
    const tokens = { input, output, cached: cache?.cache_read, written: cache?.cache_creation };
    await conversation.used(tokens, model_name ?? model);
    return reply;
  }

  async function wrapToolCall(...[request, handler]: Hook<"wrapToolCall">): Promise<Answer> {
    const { name, args, id = "" } = request.toolCall;
    const { signal } = request.runtime;
    const answer = (content: string, failed: boolean): langchain.ToolMessage =>
      new langchain.ToolMessage({ name, tool_call_id: id, content, status: failed ? "error" : "success" });
    if (offered.some((tool) => tool.name === name)) {
      const { text, failed } = await conversation.call(
        name,
        unrounded(args, writtenIn(request.state.messages, id)),
        signal,
      );
      return answer(text, failed);
    }
    const shown = await conversation.guard<Answer>({ tool: name, args, signal }, async () => handler(request), {
      read(value) {
        const { text = "", status } = messageIn(value, id) ?? {};
        return status === "error" ? { result: null, error: text || WORDLESS_ERROR } : { result: text };
      },
      // An interrupt is thrown for the graph to catch.
      escapes: (error) => Object(error).is_bubble_up === true,
      // This is how it rejects arguments that don't fit the tool's schema.
      neverRan: (error) => langchain.ToolInvocationError.isInstance(error),
    });
    if ("text" in shown) return answer(shown.text, true);
    const message = messageIn(shown.value, id);
    if (message && shown.note) {
      const { content } = message;
      message.content =
        typeof content === "string"
          ? paragraphs(content, shown.note)
          : [...content, { type: "text", text: shown.note }];
      // A checkpoint is written from these.
      message.lc_kwargs.content = message.content;
    }
    return shown.value;
  }

  async function afterAgent({ messages }: { messages: langchain.BaseMessage[] }): Promise<Onward | undefined> {
    const last = messages.at(-1);
    const refusal = await conversation.stop(last?.text ?? "", cutReason(last?.response_metadata));
    return refusal === undefined ? undefined : { messages: [new langchain.HumanMessage(refusal)], jumpTo: "model" };
  }

  return langchain.createMiddleware({
    name: "Pawl",
    tools,
    wrapModelCall,
    wrapToolCall,
    afterAgent: { canJumpTo: ["model"], hook: afterAgent },
  });
}

/** A tool's message, or a command that holds it. */
type Answer = Awaited<ReturnType<Hook<"wrapToolCall">[1]>>;
type Onward = { messages: langchain.BaseMessage[]; jumpTo: "model" };

/** The text of a call's arguments, which a message keeps if it was streamed or came from OpenAI's API. */
function writtenIn(messages: langchain.BaseMessage[], id: string): unknown {
  const { tool_call_chunks = [], additional_kwargs } = Object(messages.findLast(({ type }) => type === "ai"));
  const call = [...tool_call_chunks, ...(additional_kwargs?.tool_calls ?? [])].find((one) => one.id === id);
  return call?.args ?? call?.function?.arguments;
}

function messageIn(answer: Answer, id: string): langchain.ToolMessage | undefined {
  const messages: unknown[] = [answer, Object(answer).update?.messages].flat();
  return messages.find((message): message is langchain.ToolMessage => Object(message).tool_call_id === id);
}
