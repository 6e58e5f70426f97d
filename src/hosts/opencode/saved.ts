import { asText, groupBy, isObject, type Json, type JsonObject, objectOf, valueAt } from "../../protocol/json.js";
import { hasCallIn, objectsIn } from "../history.js";
import { contentText, textOf } from "../payload.js";

/** The forms in which opencode 1 and 2 write a conversation out, each as a list of the model's messages. */

export interface Saved {
  /** The session's own record, where there is one. */
  info: JsonObject;
  replies: SavedReply[];
  /** Rows of no known kind that have a call in them. */
  unknown: number;
}

export interface SavedReply {
  parts: JsonObject[];
  /** Why it ended, if that was written. */
  finish?: Json;
  at?: number;
}

export interface SavedCall {
  id?: Json;
  name?: Json;
  input?: Json;
  start?: number;
  end?: number;
  /** As the plugin gives it to a hook. A call that was still running has none. */
  response?: JsonObject;
  metadata: JsonObject;
}

/** What stands before a `!command`, which is kept as if the model had called it. */
const BY_THE_PERSON = "The following tool was executed by the user";

/** Undefined if the rows are not opencode's. */
export function savedIn(rows: readonly JsonObject[]): Saved | undefined {
  const exports = rows.filter((row) => isSession(valueAt(row, "info.id")) && Array.isArray(row.messages));
  const [first] = exports;
  // Several are the records of a data set, which come back one by one.
  if (first) return rows.length > 1 ? undefined : fromMessages(objectsIn(first.messages), first.info);
  // Its server gives the messages alone.
  if (rows.some((row) => isSession(valueAt(row, "info.sessionID")) && Array.isArray(row.parts)))
    return fromMessages(rows);
  return rows.some((row) => isSession(row.sessionID) && isObject(row.part)) ? fromEvents(rows) : undefined;
}

function isSession(id: Json | undefined): boolean {
  return typeof id === "string" && id.startsWith("ses_");
}

function fromMessages(messages: readonly JsonObject[], info?: Json): Saved {
  const saved: Saved = { info: objectOf(info), replies: [], unknown: 0 };
  for (const [index, message] of messages.entries()) {
    const head = isObject(message.info) ? message.info : message;
    const parts = objectsIn(message.parts ?? message.content);
    if ((head.role ?? head.type) !== "assistant") {
      if (parts.some(({ type }) => type === "tool") || hasCallIn(parts)) saved.unknown++;
      continue;
    }
    const typed = objectsIn(messages[index - 1]?.parts).some((part) => part.synthetic && part.text === BY_THE_PERSON);
    if (typed || head.summary === true) continue;
    const finish = head.error ? "error" : (head.finish ?? finishIn(parts));
    saved.replies.push({ parts, finish, at: numberAt(head, "time.completed", "time.created") });
  }
  return saved;
}

/** The output of `opencode run --format json`, which has a line for each part once that is complete. */
function fromEvents(rows: readonly JsonObject[]): Saved {
  const told = rows.filter(({ part }) => isObject(part));
  const replies = [...groupBy(told, (row) => valueAt(row, "part.messageID")).values()].map((lines) => {
    const parts = objectsIn(lines.map(({ part = null }) => part));
    return { parts, finish: finishIn(parts), at: numberAt(lines.at(-1) ?? {}, "timestamp") };
  });
  const unknown = rows.filter((row) => !isObject(row.part) && hasCallIn(row)).length;
  return { info: { id: told[0]?.sessionID ?? null }, replies, unknown };
}

function finishIn(parts: JsonObject[]): Json | undefined {
  return parts.findLast(({ type }) => type === "step-finish")?.reason;
}

/** A part whose type is `tool`. */
export function callIn(part: JsonObject): SavedCall {
  const at = (path: string): Json | undefined => valueAt(part, path);
  const metadata = [at("state.metadata.metadata"), at("state.metadata")].find(isObject) ?? {};
  const outcome: JsonObject =
    at("state.status") === "error"
      ? { error: asText(at("state.error.message") ?? at("state.error") ?? "") }
      : { output: textOf(at("state.output")) ?? contentText(at("state.content")) ?? "" };
  return {
    id: part.callID ?? part.id,
    name: part.tool ?? part.name,
    input: at("state.input"),
    start: numberAt(part, "state.time.start", "time.created"),
    end: numberAt(part, "state.time.end", "time.completed"),
    response: /^(completed|error)$/.test(String(at("state.status"))) ? { ...outcome, metadata } : undefined,
    metadata,
  };
}

function numberAt(value: JsonObject, ...paths: string[]): number | undefined {
  return paths.map((path) => valueAt(value, path)).find((found) => typeof found === "number");
}
