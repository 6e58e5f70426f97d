import { setTimeout as sleep } from "node:timers/promises";
import {
  APICallError,
  jsonSchema,
  type LanguageModelUsage,
  type ModelMessage,
  streamText,
  wrapLanguageModel,
} from "ai";
import type { Model } from "../../models/connection.js";
import { cacheMark, isResponses, optionsFor, takesForcedCall } from "../../models/dialects.js";
import { cutShort } from "../../models/endings.js";
import type { Context, Ending } from "../../protocol/driver.js";
import { InputError, messageOf } from "../../protocol/errors.js";
import type { Effort } from "../../protocol/events.js";
import { isOutOfCredit, isTooLong, passesWithTime } from "../../protocol/provider-errors.js";
import { ASKED_MAX_SECONDS, askedSeconds, backoffSeconds, waitNotice } from "../backoff.js";
import type { Offer } from "./offer.js";
import { portableName } from "./portable.js";

export interface Answer {
  text: string;
  calls: Array<{ toolCallId: string; toolName: string; input: unknown }>;
  messages: ModelMessage[];
  usage: LanguageModelUsage;
  /** Set if the model did not end the reply itself: what became of it. */
  cut?: string;
  /** It was cut by the provider's content filter, as it would be again. */
  filtered: boolean;
}

/** A wrong key, no credit, no access, or no such model. */
const FATAL_STATUSES = [401, 402, 403, 404];
/** With the waits between them, about half an hour. */
const TRIES = 14;
/** For a stream that breaks off and names no outage. A server that never ends one properly would do so for ever. */
const BROKEN_TRIES = 3;

// The SDK would announce its warnings on standard output, in the middle of `--json`, and repeat them for every request.
const warned = new Set<string>();
globalThis.AI_SDK_LOG_WARNINGS ??= ({ warnings, model }) => {
  for (const warning of warnings) {
    const text = `${model}: ${"message" in warning ? warning.message : (warning.details ?? warning.feature)}`;
    if (!warned.has(text)) console.error(text);
    warned.add(text);
  }
};

/** Puts requests to one model, and waits out its rate limits and outages. */
export class Asker {
  /** Until it has answered once, a refused connection means a wrong address and not an outage. */
  private reached = false;
  /** False once its server has turned down a tool choice. */
  private takesChoice: boolean;

  constructor(
    private readonly name: string,
    private readonly model: Model,
    private readonly effort?: Effort,
  ) {
    this.takesChoice = takesForcedCall(model, effort);
  }

  async ask(context: Context, messages: readonly ModelMessage[], offer: Offer): Promise<Answer> {
    const { agent, gate, signal } = context;
    for (let failures = 1; ; failures++) {
      const chose = this.takesChoice && (offer.required || offer.allowed !== undefined);
      try {
        const answer = await this.request(context, messages, offer);
        this.reached = true;
        return answer;
      } catch (error) {
        const { problem, transient } = this.endingOf(error);
        if (chose && rejectsChoice(error)) {
          if (this.takesChoice) context.say(`${problem}. Pawl goes on without a tool choice.`);
          this.takesChoice = false;
          continue;
        }
        const asked = APICallError.isInstance(error)
          ? askedSeconds(error.responseHeaders, error.responseBody)
          : undefined;
        const again = transient || (error instanceof Broken && failures < BROKEN_TRIES);
        if (signal.aborted || !again) throw error;
        if (asked && asked > ASKED_MAX_SECONDS)
          throw new Ended({ problem, transient: true, resetsAt: Date.now() + asked * 1000 });
        if (failures >= TRIES) throw new Ended({ problem, transient: true, final: true });
        const waited = asked ?? backoffSeconds(failures);
        context.say(waitNotice(problem ?? "", waited));
        await gate({ route: "usage", agent, tokens: 0, usd: 0, waited });
        await sleep(waited * 1000, undefined, { signal });
      }
    }
  }

  endingOf(error: unknown): Ending {
    if (error instanceof Ended) return error.ending;
    if (!APICallError.isInstance(error)) {
      // An error in the middle of a stream has no status.
      const said = wordsOf(error);
      return {
        problem: `${this.name}: ${said}`,
        fatal: error instanceof InputError || isOutOfCredit(said),
        transient: passesWithTime(said) || /terminated|socket|ECONNRESET/i.test(said),
        ...(isTooLong(said) && { rejected: "too_long" }),
      };
    }
    const { statusCode, url, message, isRetryable, responseBody = "" } = error;
    const unreachable = statusCode === undefined && !this.reached && /ECONNREFUSED|ENOTFOUND/.test(message);
    const said = message + responseBody;
    // Some providers answer 402 while too many requests are under way for the credit that is left.
    const crowded = statusCode === 402 && askedSeconds(error.responseHeaders) !== undefined;
    const lasting = FATAL_STATUSES.includes(statusCode ?? 0) || isOutOfCredit(said) || /API key not valid/.test(said);
    const fatal = unreachable || (lasting && !crowded);
    const problem = `${this.name} ${statusCode ? `answered ${statusCode}` : "could not be reached"} at ${new URL(url).origin}: ${message}`;
    if (!fatal && (statusCode === 413 || isTooLong(said))) return { problem, rejected: "too_long" };
    return { problem, fatal, transient: !fatal && (isRetryable || crowded || statusCode === 200) };
  }

  private async request(
    { briefing, signal }: Context,
    messages: readonly ModelMessage[],
    offer: Offer,
  ): Promise<Answer> {
    let failure: unknown;
    let begun = false;
    const onError = ({ error }: { error: unknown }): void => {
      failure ??= error;
    };
    const providerOptions = cacheMark(this.model);
    const system = { role: "system" as const, content: briefing.instructions, providerOptions };
    const marked = messages.with(-1, { ...(messages.at(-1) as ModelMessage), providerOptions });
    const stream = streamText({
      model: this.takesChoice ? withChoice(this.model, offer) : this.model,
      system,
      messages: marked,
      // No tool has an `execute`, so the SDK only reports the calls.
      tools: Object.fromEntries(
        offer.tools.map(({ name, description, inputSchema }) => [
          portableName(name),
          // OpenAI's own API would otherwise make every optional argument a required one.
          { description, inputSchema: jsonSchema(inputSchema), strict: isResponses(this.model) ? false : undefined },
        ]),
      ),
      providerOptions: optionsFor(this.model, this.effort),
      abortSignal: signal,
      maxRetries: 0,
      onError,
      includeRawChunks: true,
      onChunk: () => {
        begun = true;
      },
    });
    await stream.consumeStream({ onError: (error) => onError({ error }) });
    if (failure && begun && !APICallError.isInstance(failure)) throw new Broken(wordsOf(failure));
    if (failure || signal.aborted) throw failure ?? signal.reason;
    const raw = await stream.rawFinishReason;
    const reason = await stream.finishReason;
    const calls = await stream.toolCalls;
    const cut =
      reason === "tool-calls" && calls.length === 0 ? "lost the call that it was to make" : cutShort(reason, raw);
    const filtered = reason === "content-filter";
    if (cut && raw === undefined && !filtered) throw new Broken(`its reply ${cut}`);
    const said = (await stream.response).messages.filter(({ role }) => role === "assistant");
    return { calls, text: await stream.text, usage: await stream.usage, cut, filtered, messages: said };
  }
}

/** It is set below the SDK, which would throw where a server ignores the choice. That is for the gates to answer. */
function withChoice(model: Model, { required, allowed }: Offer): Model {
  const mode = required ? "required" : "auto";
  return wrapLanguageModel({
    model,
    middleware: {
      specificationVersion: "v3",
      transformParams: async ({ params }) => ({
        ...params,
        ...(required && { toolChoice: { type: mode } }),
        ...(allowed && {
          providerOptions: {
            openai: { ...params.providerOptions?.openai, allowedTools: { toolNames: allowed.map(portableName), mode } },
          },
        }),
      }),
    },
  });
}

function rejectsChoice(error: unknown): boolean {
  if (!APICallError.isInstance(error) || !error.statusCode || error.statusCode === 429) return false;
  return /tool.?choice|allowed.?tools|function.?calling.?config|too many states/i.test(
    error.message + error.responseBody,
  );
}

function wordsOf(error: unknown): string {
  return error instanceof Error ? messageOf(error) : JSON.stringify(error);
}

/** Ends the context, in a way that is already known. */
export class Ended extends Error {
  constructor(readonly ending: Ending) {
    super(ending.problem);
  }
}

/** The stream ended, or gave an error, in the middle of a reply. */
class Broken extends Error {}
