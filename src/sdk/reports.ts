import type { CallReport } from "../protocol/agent.js";
import { messageOf } from "../protocol/errors.js";
import { parseExact } from "../protocol/exact-json.js";
import type { Json, JsonObject } from "../protocol/json.js";
import { WORDLESS_ERROR } from "../protocol/tools.js";
import { ToolError } from "./types.js";

/** Describes what came of one of the user's tools. What that means for its slot is the engine's to say. */

const CAUSES_MAX = 10;

/** A tool's value as an adapter reads it: a result, or an error that its library has put in a result's place. */
export type Reading = Omit<CallReport, "result" | "vouched"> & { result: unknown };

export function returned(read: () => Reading): CallReport {
  try {
    const { result, ...rest } = read();
    return { ...rest, result: toJson(result), vouched: false };
  } catch (error) {
    // The tool has run, so this must not pass for its own failure, which would let it run again.
    return { result: null, error: `its result can't be written as JSON: ${messageOf(error)}`, outcome: "unknown" };
  }
}

/** `brokenOff`: the call was ended from outside, so what it threw says nothing of how far it had come. */
export function threw(thrown: unknown, brokenOff: boolean): CallReport & { error: string } {
  const error = messageOf(thrown) || WORDLESS_ERROR;
  if (brokenOff || /^(Abort|Timeout)Error$/.test(Object(thrown).name))
    return { result: null, error, outcome: "unknown" };
  const chain = new Set([thrown]);
  for (const link of chain) {
    const { cause, errors } = Object(link);
    for (const next of [cause, errors].flat()) if (next && chain.size < CAUSES_MAX) chain.add(next);
  }
  return { result: null, error, detail: [...chain].map(described), vouched: thrown instanceof ToolError };
}

/** HTTP clients keep a status under several names. */
function described(link: unknown): Json {
  if (typeof link !== "object" || link === null) return String(link);
  const { name, message, code, status, statusCode, response } = Object(link);
  const type = name === "Error" ? link.constructor.name : name;
  const fields = Object.entries({ type, message, code, status: status ?? statusCode ?? response?.status });
  return Object.fromEntries(fields.filter(([, value]) => ["string", "number"].includes(typeof value))) as JsonObject;
}

/** A bigint becomes the text of its digits. */
export function toJson(value: unknown): Json {
  return parseExact(JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)) ?? "null");
}
