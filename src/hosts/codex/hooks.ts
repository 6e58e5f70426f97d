import { setTimeout as sleep } from "node:timers/promises";
import type { Caller, Reply } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import { briefing } from "../briefing.js";
import { admitParts, reportParts } from "../call-parts.js";
import { asPayload, callerOf, context, denial, field, inputOf, textOf } from "../payload.js";
import { DRIVEN_RESULT_MAX, type FollowingPort } from "../port.js";
import { roundingRefusal } from "../rounding.js";
import { reportUsage } from "../transcript.js";
import { CODEX } from "./facts.js";
import { Rollout } from "./rollout.js";
import { CODEX_RESULT_MAX, isBookkeeping, isProxied, toCalls, toReport } from "./tools.js";

/** How long the transcript may lag behind a hook. */
const LAG_TRIES = 40;
const LAG_MS = 50;
/** Begins the id of a call that one of the model's scripts has made. They are JavaScript. */
const SCRIPTED = "exec-";

/** One agent's conversation. */
interface Thread {
  rollout: Rollout;
  /** The round of its latest call, and what Pawl said when the round before that ended. */
  round?: { id: string; opening?: Promise<Reply> };
}

/** Translates one hook call into the agent API, and the reply into hook output. Throws on a payload that isn't one. */
export async function onHook(input: unknown, port: FollowingPort): Promise<JsonObject> {
  const payload = asPayload(input);
  const event = field(payload, "hook_event_name");
  const caller = callerOf(payload, port.agent);
  const path = textOf(payload.agent_transcript_path) ?? field(payload, "transcript_path");
  const thread = port.memory<Thread>(caller.agent, () => ({ rollout: new Rollout(path) }));
  const catchUp = (): Promise<void> => reportUsage(port, thread.rollout.advance(), caller.parent === undefined);
  port.relay.greet(port.agent);
  await catchUp();

  switch (event) {
    case "SessionStart":
      return payload.source === "compact" ? context(event, await briefing(port, caller)) : {};
    case "SubagentStart":
      return context(event, await briefing(port, caller));
    case "PreToolUse":
      return beforeTool(payload, caller, thread, port);
    case "PostToolUse": {
      const id = field(payload, "tool_use_id");
      for (let tries = 0; payload.tool_name === "Bash" && !thread.rollout.exits.has(id) && tries < LAG_TRIES; tries++) {
        await sleep(LAG_MS);
        await catchUp();
      }
      return afterTool(payload, caller, thread.rollout.exits.get(id), port);
    }
    case "Stop": {
      // A call that failed has no after hook, and the stop should not wait for one.
      const closing = thread.round && (await port.gate({ ...caller, route: "end_round" }));
      thread.round = undefined;
      const reply = await port.gate({ ...caller, route: "stop", text: textOf(payload.last_assistant_message) });
      return reply.ok
        ? {}
        : { decision: "block", reason: [closing?.message, reply.message].filter(Boolean).join("\n") };
    }
    default:
      return {};
  }
}

async function beforeTool(
  payload: JsonObject,
  sender: Caller,
  thread: Thread,
  port: FollowingPort,
): Promise<JsonObject> {
  const [name, id] = [field(payload, "tool_name"), field(payload, "tool_use_id")];
  if (isBookkeeping(name)) return {};
  const round = String(thread.rollout.round);
  if (thread.round?.id !== round)
    thread.round = { id: round, opening: thread.round && port.gate({ ...sender, route: "end_round" }) };
  // The model wrote this message without knowing that, so none of its calls may run.
  const news = (await thread.round.opening)?.message;
  if (news) return denial(`Pawl did not run this call, because things have changed.\n${news}`);

  const rounded = id.startsWith(SCRIPTED) ? roundingRefusal("a script", name, inputOf(payload)) : undefined;
  if (rounded) return denial(rounded);

  if (isProxied(name)) {
    port.relay.announce(id, { caller: { ...sender, round }, resultMax: resultMax(port), viewer: CODEX.viewer });
    return {};
  }
  const cwd = textOf(payload.cwd);
  const parts = toCalls(name, inputOf(payload)).map((call, part) => ({ id: partId(id, part), round, ...call, cwd }));
  return admitParts(port.gate, sender, parts, "another part of its patch was refused");
}

async function afterTool(
  payload: JsonObject,
  caller: Caller,
  exit: number | undefined,
  port: FollowingPort,
): Promise<JsonObject> {
  const { gate, relay } = port;
  const [name, id] = [field(payload, "tool_name"), field(payload, "tool_use_id")];
  if (isBookkeeping(name)) return {};
  if (isProxied(name)) return context("PostToolUse", relay.takeNote(id));
  const report = toReport(name, payload.tool_response ?? null, exit, resultMax(port));
  const ids = toCalls(name, inputOf(payload)).map((_, part) => partId(id, part));
  // A patch that was typed into the shell ends that call too, which gets no hook of its own.
  const outer = name === "apply_patch" ? textOf(payload.parent_tool_use_id) : undefined;
  const { messages, withhold } = await reportParts(gate, caller, outer ? [...ids, outer] : ids, report);
  return withhold ? { decision: "block", reason: messages.join("\n") } : context("PostToolUse", ...messages);
}

function resultMax({ interactive }: FollowingPort): number {
  return interactive ? CODEX_RESULT_MAX : DRIVEN_RESULT_MAX;
}

const partId = (id: string, part: number): string => (part === 0 ? id : `${id}#${part}`);
