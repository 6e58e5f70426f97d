import type { Caller } from "../../protocol/agent.js";
import { InputError } from "../../protocol/errors.js";
import { isObject, type Json, type JsonObject } from "../../protocol/json.js";
import { GATEWAY_NAME, type Port } from "../port.js";
import { CLAUDE_RESULT_MAX, replaced, toCall, toReport } from "./tools.js";

export const GATEWAY_PREFIX = `mcp__${GATEWAY_NAME}__`;

/** Claude Code doesn't name a message, but it does say when one's calls are over. `end_round` then parts two rounds. */
const ROUND = "message";

/** Translates one hook call into the agent API, and the reply into hook output. Throws on a payload that isn't one. */
export async function onHook(payload: unknown, port: Port): Promise<JsonObject> {
  if (!isObject(payload)) throw new InputError("a hook's input must be a JSON object");
  const event = field(payload, "hook_event_name");
  const session = field(payload, "session_id");
  const caller: Caller = payload.agent_id
    ? { agent: `${session}/${field(payload, "agent_id")}`, parent: session }
    : { agent: session };
  const context = (text: string, more: JsonObject = {}): JsonObject =>
    text ? { hookSpecificOutput: { hookEventName: event, additionalContext: text, ...more } } : {};
  port.relay.greet(session);

  switch (event) {
    case "SessionStart":
    case "SubagentStart":
      return context((await port.gate({ ...caller, route: "brief", instructions: false })).message);
    case "PreToolUse":
      return beforeTool(payload, caller, port);
    case "PostToolUse":
    case "PostToolUseFailure": {
      const name = field(payload, "tool_name");
      if (passesThrough(name)) return {};
      const response = payload.tool_response ?? null;
      const report = event === "PostToolUse" ? toReport(name, response) : failure(payload);
      const reply = await port.gate({ ...caller, route: "after", id: field(payload, "tool_use_id"), ...report });
      return context(
        reply.message,
        reply.withhold ? { updatedToolOutput: replaced(name, response, "(withheld by Pawl)") } : {},
      );
    }
    case "PostToolBatch": {
      const calls = Array.isArray(payload.tool_calls) ? payload.tool_calls.filter(isObject) : [];
      const notes = calls.map((call) => port.relay.takeNote(String(call.tool_use_id)));
      const reply = await port.gate({ ...caller, route: "end_round" });
      if (reply.halt) return { decision: "block", reason: "Pawl ended this context." };
      return context([...notes, reply.message].filter(Boolean).join("\n"));
    }
    case "Stop": {
      const text = typeof payload.last_assistant_message === "string" ? payload.last_assistant_message : "";
      const reply = await port.gate({ ...caller, route: "stop", text });
      return reply.ok ? {} : { decision: "block", reason: reply.message };
    }
    default:
      return {};
  }
}

/** An empty answer leaves the user's own permission rules in force. "allow" would override them. */
async function beforeTool(payload: JsonObject, sender: Caller, { gate, relay }: Port): Promise<JsonObject> {
  const [name, id] = [field(payload, "tool_name"), field(payload, "tool_use_id")];
  const caller = { ...sender, round: ROUND };
  if (name.startsWith(GATEWAY_PREFIX)) relay.announce(id, { caller, resultMax: CLAUDE_RESULT_MAX });
  if (passesThrough(name)) return {};
  const call = toCall(name, isObject(payload.tool_input) ? payload.tool_input : {});
  const reply = await gate({
    ...caller,
    route: "before",
    id,
    ...call,
    cwd: typeof payload.cwd === "string" ? payload.cwd : undefined,
  });
  if (reply.ok)
    return reply.message
      ? { hookSpecificOutput: { hookEventName: "PreToolUse", additionalContext: reply.message } }
      : {};
  return {
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: reply.message,
    },
  };
}

/** The gateway gates its own tools, and ToolSearch only loads their descriptions. */
function passesThrough(name: string): boolean {
  return name.startsWith(GATEWAY_PREFIX) || name === "ToolSearch";
}

function failure(payload: JsonObject): { result: Json; error: string; outcome?: "unknown" } {
  const error = String(payload.error || "the tool reported an error");
  // A command that was interrupted or timed out may have had its effect.
  return payload.is_interrupt || /^Exit code 143\n.*timed out/s.test(error)
    ? { result: null, error, outcome: "unknown" }
    : { result: null, error };
}

function field(payload: JsonObject, name: string): string {
  const value = payload[name];
  if (typeof value !== "string" || value === "" || value.includes("\0"))
    throw new InputError(`a hook's input must have "${name}"`);
  return value;
}
