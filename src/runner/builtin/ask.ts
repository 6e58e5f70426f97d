import { setTimeout as sleep } from "node:timers/promises";
import {
  APICallError,
  type LanguageModel,
  type LanguageModelUsage,
  type ModelMessage,
  streamText,
  type ToolSet,
} from "ai";
import { InputError, messageOf } from "../../protocol/errors.js";
import { ASKED_MAX_SECONDS, askedSeconds, backoffSeconds } from "../backoff.js";
import type { Context, Ending } from "../driver.js";

export interface Answer {
  text: string;
  calls: Array<{ toolCallId: string; toolName: string; input: unknown }>;
  messages: ModelMessage[];
  usage: LanguageModelUsage;
}

/** A wrong key, no credit, no access, or no such model. */
const FATAL_STATUSES = [401, 402, 403, 404];
/** With the waits between them, about half an hour. */
const TRIES = 14;
const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** Puts requests to one model, and waits out its rate limits and outages. */
export class Asker {
  /** Until it has answered once, a refused connection means a wrong address and not an outage. */
  private reached = false;

  constructor(
    private readonly name: string,
    private readonly model: LanguageModel,
  ) {}

  async ask(context: Context, messages: readonly ModelMessage[], tools: ToolSet): Promise<Answer> {
    const { agent, gate, signal } = context;
    for (let failures = 1; ; failures++) {
      try {
        const answer = await this.request(context, messages, tools);
        this.reached = true;
        return answer;
      } catch (error) {
        const { problem, transient } = this.endingOf(error);
        const asked = APICallError.isInstance(error)
          ? askedSeconds(error.responseHeaders, error.responseBody)
          : undefined;
        if (signal.aborted || !transient) throw error;
        if (failures >= TRIES || (asked ?? 0) > ASKED_MAX_SECONDS)
          throw new GivenUp(`${problem}${asked ? `. It asks for a wait of ${Math.round(asked)} s` : ""}`);
        const waited = asked ?? backoffSeconds(failures);
        context.say(`${problem}. Waiting ${waited.toFixed(1)} s.`);
        await gate({ route: "usage", agent, tokens: 0, usd: 0, waited });
        await sleep(waited * 1000, undefined, { signal });
      }
    }
  }

  endingOf(error: unknown): Ending {
    if (error instanceof GivenUp) return { problem: error.message, final: true };
    if (!APICallError.isInstance(error)) {
      // An error in the middle of a stream has no status.
      const said = error instanceof Error ? messageOf(error) : JSON.stringify(error);
      return {
        problem: `${this.name}: ${said}`,
        fatal: error instanceof InputError,
        transient: /overloaded|rate.?limit|terminated|socket|ECONNRESET/i.test(said),
      };
    }
    const { statusCode, url, message, isRetryable, responseBody = "" } = error;
    const unreachable = statusCode === undefined && !this.reached && /ECONNREFUSED|ENOTFOUND/.test(message);
    const fatal =
      unreachable ||
      FATAL_STATUSES.includes(statusCode ?? 0) ||
      /API key not valid|insufficient_quota/.test(message + responseBody);
    const problem = `${this.name} ${statusCode ? `answered ${statusCode}` : "could not be reached"} at ${new URL(url).origin}: ${message}`;
    return { problem, fatal, transient: !fatal && (isRetryable || statusCode === 200) };
  }

  private async request(
    { briefing, signal }: Context,
    messages: readonly ModelMessage[],
    tools: ToolSet,
  ): Promise<Answer> {
    let failure: unknown;
    const onError = ({ error }: { error: unknown }): void => {
      failure ??= error;
    };
    const system = { role: "system" as const, content: briefing.instructions, providerOptions: CACHED };
    const marked = messages.with(-1, { ...(messages.at(-1) as ModelMessage), providerOptions: CACHED });
    const stream = streamText({
      model: this.model,
      system,
      messages: marked,
      tools,
      abortSignal: signal,
      maxRetries: 0,
      onError,
    });
    await stream.consumeStream({ onError: (error) => onError({ error }) });
    if (failure || signal.aborted) throw failure ?? signal.reason;
    const [calls, text, response, usage] = await Promise.all([
      stream.toolCalls,
      stream.text,
      stream.response,
      stream.usage,
    ]);
    return { calls, text, usage, messages: response.messages.filter(({ role }) => role === "assistant") };
  }
}

class GivenUp extends Error {}
