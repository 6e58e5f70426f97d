// biome-ignore lint/suspicious/noTsIgnore: Pawl builds without its optional peers. A test checks this file with them.
// @ts-ignore

import * as sdk from "@anthropic-ai/claude-agent-sdk";
import { post } from "../client/post.js";
import { CLAUDE } from "../hosts/claude/facts.js";
import { CLAUDE_ENV } from "../hosts/claude/launch.js";
import { readLine } from "../hosts/claude/stream.js";
import { loopbackExempt } from "../hosts/launch/proxy.js";
import { GATEWAY_NAME } from "../hosts/port.js";
import { versionProblem } from "../hosts/versions.js";
import type { Usage } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import { isObject, type JsonObject, valueAt } from "../protocol/json.js";
import { Conversation, paragraphs } from "./conversation.js";
import { PATIENCE_MS } from "./proxied-tools.js";
import type { Context } from "./types.js";

/** The adapter for the Claude Agent SDK. Its callbacks pass each hook to the daemon, which answers as for Claude Code. */

const EVENTS = [
  "SessionStart",
  "SubagentStart",
  "PreToolUse",
  "PostToolUse",
  "PostToolUseFailure",
  "PostToolBatch",
  "Stop",
] as const;

/**
 * As the SDK's `query`, with the agent held to the procedure. It gains the servers' tools and Pawl's own. Which of its
 * built-in tools it may use at all is still for `options` to say.
 */
export async function* queryWithPawl(
  context: Context,
  { prompt, options = {} }: { prompt: string; options?: sdk.Options },
): AsyncGenerator<sdk.SDKMessage, void> {
  const conversation = Conversation.of(context);
  if (typeof options.settings === "string") throw new InputError("pass `settings` as an object, for Pawl to add to");
  if (typeof prompt !== "string") throw new InputError("`prompt` must be text");
  const hooks = new Hooks(conversation);
  const meter = new Meter(conversation, Boolean(options.resume || options.continue));
  const { url, token } = conversation.connection;
  const headers = { Authorization: `Bearer ${token}` };
  const gateway = { type: "http" as const, url: `${url}/mcp`, headers, alwaysLoad: true, timeout: PATIENCE_MS };
  const { env = process.env } = options;
  const told = options.resume || options.continue || prompt.includes(conversation.prompt);
  const query = sdk.query({
    prompt: told ? prompt : paragraphs(prompt, conversation.prompt),
    options: {
      settingsDelivery: "initialize",
      ...options,
      env: { ...env, ...loopbackExempt(env) },
      systemPrompt: withInstructions(options.systemPrompt, conversation.instructions),
      // Set here, these two can't be overridden by a settings file that the agent writes.
      settings: { ...options.settings, disableAllHooks: false, env: { ...options.settings?.env, ...CLAUDE_ENV } },
      mcpServers: { ...options.mcpServers, [GATEWAY_NAME]: gateway },
      allowedTools: [...(options.allowedTools ?? []), `mcp__${GATEWAY_NAME}`],
      hooks: hooks.beside(options.hooks),
    },
  });
  for await (const message of query) {
    for (const event of readLine(JSON.stringify(message))) {
      const outdated = event.type === "started" && versionProblem(CLAUDE, event.version, "run");
      if (outdated)
        throw new InputError(
          `${outdated}. The SDK brings its own copy, unless pathToClaudeCodeExecutable names another.`,
        );
      if (event.type === "started" && event.gateway !== "connected")
        throw new Error(`Claude Code could not connect to Pawl's gateway (${event.gateway})`);
      if (event.type === "usage") await meter.totals(event.models);
    }
    if (message.type === "assistant") await meter.message(message.message as unknown as JsonObject);
    yield message;
  }
  if (hooks.failure) throw hooks.failure;
}

class Hooks {
  /** Why a hook could not be answered. The host would carry on, and end as if all were well. */
  failure: unknown;

  constructor(private readonly conversation: Conversation) {}

  beside(theirs: sdk.Options["hooks"] = {}): sdk.Options["hooks"] {
    const ours = EVENTS.map((event) => {
      const matcher = {
        // The first prompt says what SessionStart would.
        matcher: event === "SessionStart" ? "compact" : undefined,
        hooks: [(input: object) => this.answer(event, input)],
        timeout: PATIENCE_MS / 1000,
        ...(event === "PreToolUse" && { onFailure: "block" }),
      };
      return [event, [...(theirs[event] ?? []), matcher]];
    });
    return { ...theirs, ...Object.fromEntries(ours) };
  }

  private async answer(event: (typeof EVENTS)[number], input: object): Promise<JsonObject> {
    const { conversation } = this;
    const { url, token } = conversation.connection;
    const { agent, parent } = conversation.caller;
    // The context is the agent, whichever session the host has started or resumed for it.
    const who = parent ? { session_id: parent, agent_id: agent.slice(parent.length + 1) } : { session_id: agent };
    try {
      const output = await post<JsonObject>(`${url}/hooks/claude`, token, {
        ...who,
        ...input,
        session_id: who.session_id,
      });
      conversation.stopped = event === "Stop" && output.decision !== "block";
      return output;
    } catch (error) {
      this.failure ??= error;
      if (event === "PostToolBatch") return { decision: "block", reason: "Pawl can't be reached." };
      throw error;
    }
  }
}

/** Reports each message's tokens as it comes, so that a limit bites in time, and the rest from the host's own totals. */
class Meter {
  private readonly seen = new Set<unknown>();
  private readonly reported: Usage = { tokens: 0, usd: 0 };
  private model?: string;

  constructor(
    private readonly conversation: Conversation,
    /** A resumed session's totals include what has been reported before. */
    private readonly resumed: boolean,
  ) {}

  async message(message: JsonObject): Promise<void> {
    // One message arrives once for each of its blocks.
    if (this.seen.has(message.id)) return;
    this.seen.add(message.id);
    const count = (kind: string): number => Number(valueAt(message, `usage.${kind}_tokens`)) || 0;
    const [cached, written, output] = [count("cache_read_input"), count("cache_creation_input"), count("output")];
    const input = count("input") + cached + written;
    // The host words an API error as a message that used nothing.
    if (input === 0) return;
    this.model = String(message.model);
    this.reported.tokens += input + output;
    this.reported.usd += await this.conversation.used({ input, output, cached, written }, this.model);
  }

  /** A message may name its model otherwise than the totals do, so the rest goes to the model that spoke last. */
  async totals(models: Record<string, Usage>): Promise<void> {
    if (this.resumed) return;
    const beyond = (unit: keyof Usage): number =>
      Math.max(0, Object.values(models).reduce((sum, used) => sum + used[unit], 0) - this.reported[unit]);
    const rest = { tokens: beyond("tokens"), usd: beyond("usd") };
    this.reported.tokens += rest.tokens;
    this.reported.usd += rest.usd;
    await this.conversation.send({ route: "usage", model: this.model, ...rest });
  }
}

function withInstructions(given: sdk.Options["systemPrompt"], instructions: string): sdk.Options["systemPrompt"] {
  if (!isObject(given as unknown)) return [...[(given as string | string[] | undefined) ?? []].flat(), instructions];
  const prompt = given as Exclude<sdk.Options["systemPrompt"], string | string[] | undefined>;
  return prompt.type === "preset"
    ? { ...prompt, append: paragraphs(prompt.append, instructions) }
    : { ...prompt, prompt: [prompt.prompt, instructions].flat() };
}
