import type { Caller, CallReport } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import { WORDLESS_ERROR } from "../../protocol/tools.js";
import { briefing } from "../briefing.js";
import { objectsIn } from "../history.js";
import { asPayload, callerOf, context, denial, field, inputOf, textOf } from "../payload.js";
import { GATEWAY_NAME, type Port } from "../port.js";
import { roundingRefusal } from "../rounding.js";
import { CLAUDE, CLAUDE_RESULT_MAX } from "./facts.js";
import { BOOKKEEPING, replaced, toCall, toReport } from "./tools.js";

export const GATEWAY_PREFIX = `mcp__${GATEWAY_NAME}__`;
/** The same tools, where the plugin brings them. */
export const PLUGIN_PREFIX = `mcp__plugin_${GATEWAY_NAME}_${GATEWAY_NAME}__`;

/**
 * Claude Code doesn't name a message, but it does say when one's calls are over, and `end_round` then parts two rounds.
 * It doesn't when a person interrupts, so a round is named for its prompt where that has an id.
 */
const ROUND = "message";

/** Translates one hook call into the agent API, and the reply into hook output. Throws on a payload that isn't one. */
export async function onHook(input: unknown, port: Port): Promise<JsonObject> {
  const payload = asPayload(input);
  const event = field(payload, "hook_event_name");
  const session = field(payload, "session_id");
  const caller = callerOf(payload, session);
  port.relay.greet(session);

  switch (event) {
    case "SessionStart":
    case "SubagentStart":
      return context(event, await briefing(port, caller));
    case "PreToolUse":
      return beforeTool(payload, caller, port);
    case "PostToolUse":
    case "PostToolUseFailure": {
      const name = field(payload, "tool_name");
      if (passesThrough(name)) return {};
      const response = payload.tool_response ?? null;
      const report = event === "PostToolUse" ? toReport(name, response, inputOf(payload)) : failure(payload);
      const reply = await port.gate({ ...caller, route: "after", id: field(payload, "tool_use_id"), ...report });
      if (!reply.withhold) return context(event, reply.message);
      const updatedToolOutput = replaced(name, response, "(withheld by Pawl)");
      return { hookSpecificOutput: { hookEventName: event, additionalContext: reply.message, updatedToolOutput } };
    }
    case "PostToolBatch": {
      const notes = objectsIn(payload.tool_calls).map((call) => port.relay.takeNote(String(call.tool_use_id)));
      const reply = await port.gate({ ...caller, route: "end_round" });
      if (reply.halt) return { decision: "block", reason: "Pawl ended this context." };
      return context(event, ...notes, reply.message);
    }
    case "Stop": {
      const text = textOf(payload.last_assistant_message) ?? "";
      const reply = await port.gate({ ...caller, route: "stop", text });
      return reply.ok ? {} : { decision: "block", reason: reply.message };
    }
    default:
      return {};
  }
}

/** An empty answer leaves the user's own permission rules in force. "allow" would override them. */
async function beforeTool(
  payload: JsonObject,
  sender: Caller,
  { gate, relay, interactive }: Port,
): Promise<JsonObject> {
  const [name, id] = [field(payload, "tool_name"), field(payload, "tool_use_id")];
  const caller = { ...sender, round: textOf(payload.prompt_id) || ROUND };
  const input = inputOf(payload);
  const rounded = roundingRefusal(CLAUDE.title, name, input);
  if (rounded) return denial(rounded);
  if (isProxied(name)) relay.announce(id, { caller, resultMax: CLAUDE_RESULT_MAX, viewer: CLAUDE.viewer });
  if (passesThrough(name)) return {};
  const reply = await gate({ ...caller, route: "before", id, ...toCall(name, input), cwd: textOf(payload.cwd) });
  if (!reply.ok) return denial(reply.message);
  if (!interactive || name !== "Agent") return context("PreToolUse", reply.message);
  // Its parent would end its turn to wait for it, and be refused.
  return { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { ...input, run_in_background: false } } };
}

function isProxied(name: string): boolean {
  return name.startsWith(GATEWAY_PREFIX) || name.startsWith(PLUGIN_PREFIX);
}

/** The gateway gates its own tools. */
function passesThrough(name: string): boolean {
  return isProxied(name) || BOOKKEEPING.includes(name);
}

function failure(payload: JsonObject): CallReport {
  const error = String(payload.error || WORDLESS_ERROR);
  // A command that was interrupted or timed out may have had its effect.
  return payload.is_interrupt || /^Exit code 143\n.*timed out/s.test(error)
    ? { result: null, error, outcome: "unknown" }
    : { result: null, error };
}
