// biome-ignore lint/suspicious/noTsIgnore: Pawl builds without its optional peers. A test checks this file with them.
// @ts-ignore
import * as agents from "@openai/agents";
import { InputError } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { parseJson } from "../protocol/json.js";
import type { ToolSpec } from "../runner/builtin/toolbox.js";
import { Conversation, paragraphs, says } from "./conversation.js";
import { cutReason } from "./replies.js";
import { toJson } from "./reports.js";
import type { Context } from "./types.js";

/** The adapter for the OpenAI Agents SDK. */

// biome-ignore lint/suspicious/noExplicitAny: this is the SDK's own bound on an agent.
type AnyAgent = agents.Agent<any, any>;
type Invocation = [state: agents.RunContext, input: string, details?: { signal?: AbortSignal }];

/** The SDK's `tool` catches what a tool throws, and returns this in its place. */
const SWALLOWED = /^An error occurred while running the tool\. Please try again\./;
/** Names the callback that the SDK's `tool` calls just before `execute`. */
const ARGUMENTS_PARSED = "openai.agents.functionToolParsedInputCallback";

/**
 * As the SDK's `run`, with the agent and those it hands off to held to the procedure. They gain its servers' tools and
 * Pawl's own. `runner` is a `Runner` to use in place of the default one.
 */
export async function runWithPawl<Agent extends AnyAgent, State = undefined>(
  context: Context,
  agent: Agent,
  input: string | agents.AgentInputItem[] | agents.RunState<State, Agent>,
  options: agents.NonStreamRunOptions<State, Agent> & { runner?: agents.Runner } = {},
): Promise<agents.RunResult<State, Agent>> {
  const conversation = Conversation.of(context);
  const { runner, ...rest } = options;
  if (rest.stream) throw new InputError("runWithPawl can't stream");
  const resumed = typeof input === "string" || Array.isArray(input) ? undefined : INTERRUPTED.get(input);
  // A saved state brings its own agent, whose tools would pass no gate.
  if (input instanceof agents.RunState && resumed?.conversation !== conversation)
    throw new InputError("a RunState can be resumed only in the context that made it");
  const given = resumed?.state ?? rest.context;
  const state = (given instanceof agents.RunContext ? given : new agents.RunContext(given)) as agents.RunContext<State>;
  const report = meter(conversation, state.usage);
  // The server keeps the history, so a request holds only what is new.
  const remote = rest.conversationId !== undefined || rest.previousResponseId !== undefined;
  const filter = rest.callModelInputFilter ?? runner?.config.callModelInputFilter;

  async function callModelInputFilter(request: agents.CallModelInputFilterArgs): Promise<agents.ModelInputData> {
    await report();
    const { input: items, instructions = request.modelData.instructions } =
      (await filter?.(request)) ?? request.modelData;
    const note = await conversation.next(
      (text) => remote || items.some((item: object) => says(Object(item).content, text)),
    );
    return {
      input: note ? [...items, agents.user(note)] : items,
      instructions: paragraphs(instructions, conversation.instructions),
    };
  }

  const settings = {
    // The procedure has limits of its own, and a made-up tool is no reason to end the run.
    maxTurns: null,
    toolNotFoundBehavior: "return_error_to_model" as const,
    ...rest,
    context: state,
    callModelInputFilter,
  };
  let next = { agent: held(agent, conversation, report), input };
  for (;;) {
    const result: agents.RunResult<State, Agent> = await (runner ?? agents).run(next.agent, next.input, settings);
    await report();
    if (result.interruptions.length > 0) {
      INTERRUPTED.set(result.state, { conversation, state });
      return result;
    }
    const { finalOutput = "" } = result;
    const said = result.rawResponses.at(-1)?.providerData;
    const refusal = await conversation.stop(
      typeof finalOutput === "string" ? finalOutput : JSON.stringify(finalOutput),
      cutReason(said?.choices?.[0] ?? said),
    );
    if (refusal === undefined) return result;
    if (settings.previousResponseId !== undefined) settings.previousResponseId = result.lastResponseId;
    const history = remote || rest.session ? [] : result.history;
    next = { agent: (result.lastAgent as Agent | undefined) ?? next.agent, input: [...history, agents.user(refusal)] };
  }
}

/** The runs that wait for an approval of the SDK's own, by their RunState. */
const INTERRUPTED = new WeakMap<object, { conversation: Conversation; state: unknown }>();
/** What each held agent stands for. */
const HELD = new WeakMap<object, AnyAgent>();

/** The agent itself in all but its tools and handoffs. It is left untouched, for other contexts to use. */
function held<Agent extends AnyAgent>(given: Agent, conversation: Conversation, report: () => Promise<unknown>): Agent {
  const agent = HELD.get(given) ?? given;
  const stand = Object.assign(Object.create(Object.getPrototypeOf(agent)), agent, {
    async getAllTools(...args: Parameters<AnyAgent["getAllTools"]>): Promise<agents.Tool[]> {
      const own: agents.Tool[] = await agent.getAllTools(...args);
      const offered = await conversation.tools(own.map(({ name }) => name));
      return [
        ...own.map((tool) => guarded(tool, conversation, report)),
        ...offered.map((spec) => proxied(spec, conversation, report)),
      ];
    },
    hasExplicitToolConfig: () => true,
    async getEnabledHandoffs(state: agents.RunContext): Promise<agents.Handoff[]> {
      return (await agent.getEnabledHandoffs(state)).map((handoff: agents.Handoff) =>
        handoff.clone({
          onInvokeHandoff: async (state: agents.RunContext, args: string) =>
            held(await handoff.onInvokeHandoff(state, args), conversation, report),
        }),
      );
    },
  });
  HELD.set(stand, agent);
  return stand;
}

/** It is not made with the SDK's `tool`, which would rewrite a name that has a hyphen. */
function proxied(spec: ToolSpec, conversation: Conversation, report: () => Promise<unknown>): agents.Tool {
  const { name, description = "", inputSchema } = spec;
  return {
    type: "function",
    name,
    description,
    parameters: inputSchema as agents.FunctionTool["parameters"],
    strict: false,
    needsApproval: async () => false,
    isEnabled: async () => true,
    async invoke(...[, input, details]: Invocation): Promise<string> {
      await report();
      return (await conversation.call(name, parseJson(input || "{}"), details?.signal)).text;
    },
  };
}

function guarded(tool: agents.Tool, conversation: Conversation, report: () => Promise<unknown>): agents.Tool {
  if (tool.type !== "function")
    throw new InputError(`the tool "${tool.name}" is not a function tool, so Pawl can't stand before its calls`);
  return {
    ...tool,
    // The tool still checks its own output. A refusal or a note would not fit the schema.
    outputSchema: undefined,
    async invoke(...[state, input, details]: Invocation): Promise<unknown> {
      await report();
      const unstarted = watchStart(details);
      const shown = await conversation.guard<unknown>(
        // The gate must see what the tool will, and the SDK rounds a long number.
        { tool: tool.name, args: parseJson(input) === undefined ? input : JSON.parse(input), signal: details?.signal },
        () => tool.invoke(state, input, details),
        {
          read(result) {
            if (typeof result !== "string" || !SWALLOWED.test(result)) return { result };
            return { result: null, error: result, outcome: unstarted() ? "not_run" : undefined };
          },
          neverRan: unstarted,
        },
      );
      return "text" in shown ? shown.text : noted(shown.value, shown.note);
    },
  };
}

/** Gives a function that says whether a tool's `execute` is known not to have begun, as when its arguments don't fit. */
function watchStart(details: object = {}): () => boolean {
  const key = Object.getOwnPropertySymbols(details).find(({ description }) => description === ARGUMENTS_PARSED);
  if (!key) return () => false;
  const theirs = Reflect.get(details, key);
  let started = false;
  Reflect.set(details, key, (parsed: unknown) => {
    started = true;
    theirs?.(parsed);
  });
  return () => !started;
}

function noted(output: unknown, note: string): unknown {
  if (!note) return output;
  const parts = [output].flat();
  const isPart = (part: unknown): boolean =>
    ["text", "image", "file"].some((type) => Object(part).type === type && type in Object(part));
  if (parts.length > 0 && parts.every(isPart)) return [...parts, { type: "text", text: note }];
  return paragraphs(typeof output === "string" ? output : stringify(toJson(output)), note);
}

/** How much of each running total has been reported. A subagent may share its parent's. */
const REPORTED = new WeakMap<object, { requests: number; inputTokens: number; outputTokens: number }>();

/** Gives a function that reports what has been used since it was last called. */
function meter(conversation: Conversation, usage: agents.Usage): () => Promise<unknown> {
  if (!REPORTED.has(usage)) REPORTED.set(usage, { ...usage });
  let latest: Promise<unknown> = Promise.resolve();
  return () => {
    const before = REPORTED.get(usage) ?? usage;
    REPORTED.set(usage, { ...usage });
    if (usage.requests > before.requests)
      latest = conversation.used({
        input: usage.inputTokens - before.inputTokens,
        output: usage.outputTokens - before.outputTokens,
      });
    return latest;
  };
}
