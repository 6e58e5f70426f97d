import type { Caller } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import { isObject, type Json, type JsonObject, objectOf } from "../protocol/json.js";

/** What the hooks of all hosts have in common. */

export function asPayload(payload: unknown): JsonObject {
  if (!isObject(payload)) throw new InputError("a hook's input must be a JSON object");
  return payload;
}

export function field(payload: JsonObject, name: string): string {
  const value = payload[name];
  if (typeof value !== "string" || value === "" || value.includes("\0"))
    throw new InputError(`a hook's input must have "${name}"`);
  return value;
}

export function textOf(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function inputOf({ tool_input }: JsonObject): JsonObject {
  return objectOf(tool_input);
}

/** The conversation's own agent, or the subagent that the payload names. */
export function callerOf(payload: JsonObject, agent: string): Caller {
  return payload.agent_id ? { agent: `${agent}/${field(payload, "agent_id")}`, parent: agent } : { agent };
}

/** Output that shows the model these texts. */
export function context(event: string, ...texts: Array<string | undefined>): JsonObject {
  const additionalContext = texts.filter(Boolean).join("\n");
  return additionalContext ? { hookSpecificOutput: { hookEventName: event, additionalContext } } : {};
}

/** A refusal, as hosts with a PreToolUse hook read it. */
export function denial(reason: string): JsonObject {
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason },
  };
}

/** The text of an MCP result's content, if it is all text. */
export function contentText(content: Json | undefined): string | undefined {
  const blocks = Array.isArray(content) ? content : [null];
  const texts = blocks.map((block) => (isObject(block) ? textOf(block.text) : undefined));
  return texts.includes(undefined) ? undefined : texts.join("\n");
}
