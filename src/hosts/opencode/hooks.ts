import type { Caller } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import { briefing } from "../briefing.js";
import { admitParts, reportParts, type Said } from "../call-parts.js";
import { askAgain, CUT_REPLIES_MAX } from "../cut-reply.js";
import { objectsIn } from "../history.js";
import { asPayload, callerOf, context, denial, field, textOf } from "../payload.js";
import { DRIVEN_RESULT_MAX, type FollowingPort, likenessOf } from "../port.js";
import { roundingRefusal } from "../rounding.js";
import { countOf, reportUsage, type Used } from "../transcript.js";
import { OPENCODE } from "./facts.js";
import { folderOf, toCall, toReport } from "./tools.js";

/** What opencode keeps of a result unless it is told otherwise. The plugin shows the model a server's result whole. */
const INTERACTIVE_RESULT_MAX = 50_000;

/** Translates one of the plugin's hook calls into the agent API, and the reply into hook output. Throws on a payload that isn't one. */
export async function onHook(input: unknown, port: FollowingPort): Promise<JsonObject> {
  const payload = asPayload(input);
  const event = field(payload, "hook_event_name");
  const caller = callerOf(payload, port.agent);
  port.relay.greet(port.agent);
  for (const request of objectsIn(payload.requests)) await reportUsage(port, [usedBy(request)], Boolean(request.main));
  // opencode tells a plugin of a call that threw only by an event, so that comes with a later hook.
  const notes: string[] = [];
  for (const call of objectsIn(payload.failed_calls)) notes.push(...(await afterTool(call, caller, port)).messages);

  switch (event) {
    case "BeforeModel":
      return beforeModel(payload, caller, notes, port);
    case "PreToolUse":
      return beforeTool(payload, caller, port);
    case "PostToolUse": {
      const { messages, withhold } = await afterTool(payload, caller, port);
      const message = messages.filter(Boolean).join("\n");
      return withhold ? { decision: "block", reason: message } : context(event, message);
    }
    case "Stop":
      return stop(payload, port);
    default:
      return {};
  }
}

function usedBy(request: JsonObject): Used {
  const [input = 0, output = 0, cached, written] = ["input", "output", "cached", "written"].map((kind) =>
    countOf(request[kind]),
  );
  return { model: textOf(request.model), input, output, cached, written, cost: countOf(request.cost) };
}

async function beforeModel(
  payload: JsonObject,
  caller: Caller,
  notes: string[],
  port: FollowingPort,
): Promise<JsonObject> {
  const closing = payload.after_reply ? await port.gate({ ...caller, route: "end_round" }) : undefined;
  if (closing?.halt) return { continue: false, stopReason: "Pawl ended this context." };
  const reminder = payload.needs_briefing ? await briefing(port, caller) : undefined;
  return context("BeforeModel", ...notes, closing?.message, reminder);
}

async function beforeTool(payload: JsonObject, sender: Caller, port: FollowingPort): Promise<JsonObject> {
  const { tool, parts, proxied, ownName } = toCall(payload);
  const id = field(payload, "tool_use_id");
  const round = textOf(payload.round);
  const [first = {}] = parts;
  const rounded = roundingRefusal(OPENCODE.title, tool, first);
  if (rounded) return denial(rounded);
  if (proxied) {
    port.relay.announce(id, {
      caller: { ...sender, round },
      resultMax: port.interactive ? INTERACTIVE_RESULT_MAX : DRIVEN_RESULT_MAX,
      viewer: payload.takes_images ? OPENCODE.viewer : { structured: "never", plain: true },
      likeness: likenessOf(port.agent, tool, first),
    });
    return {};
  }
  const cwd = folderOf(tool, first, textOf(payload.cwd));
  const calls = parts.map((args, part) => ({ id: `${id}#${part}`, round, tool, args, cwd, ownName }));
  return admitParts(port.gate, sender, calls, "another file of its patch was refused");
}

async function afterTool(payload: JsonObject, caller: Caller, port: FollowingPort): Promise<Said> {
  const call = toCall(payload);
  const id = field(payload, "tool_use_id");
  if (call.proxied) return { messages: [port.relay.takeNote(id) ?? ""] };
  const ids = call.parts.map((_, part) => `${id}#${part}`);
  return reportParts(port.gate, caller, ids, toReport(call, payload.tool_response ?? null));
}

/** opencode ends its turn on a reply that was cut off, as on any other that has no call. */
async function stop(payload: JsonObject, { gate, agent }: FollowingPort): Promise<JsonObject> {
  const cuts = countOf(payload.cut_replies);
  if (cuts === 0) {
    const reply = await gate({ route: "stop", agent, text: textOf(payload.last_assistant_message) });
    return reply.ok ? {} : { decision: "block", reason: reply.message };
  }
  const how = `was cut off, with the finish reason ${textOf(payload.finish)}`;
  if (cuts < CUT_REPLIES_MAX) return { decision: "block", reason: askAgain(how) };
  await gate({ route: "leave", agent, interrupted: true });
  return { continue: false, stopReason: `Pawl ended this turn after ${cuts} cut replies in a row. The last ${how}.` };
}
