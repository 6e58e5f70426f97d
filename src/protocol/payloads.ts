import { LongNumber } from "./exact-json.js";
import { isObject } from "./json.js";

/** Tells users' values from Pawl's own names in a record, for masking and erasing. Only what changes is copied. */

type Change = (text: string) => string;

export interface Changes {
  text: Change;
  key: Change;
  /** For a name in one of Pawl's own records, with the field that holds it. */
  name(text: string, field: string): string;
}

/** The fields of Pawl's records that hold a user's or a tool's own data, whose keys mean nothing to Pawl. */
const PAYLOADS = new Set(["args", "result", "data", "output", "measure", "values", "changes", "fixed"]);
/** The fields whose keys are paths, variables or children's keys. */
const KEYED_BY_USERS = new Set(["files", "hashes", "env", "needs"]);
/** The fields that the engine finds things by. */
const NAMES = new Set(
  `type kind act status statuses queues mark why limit scope tool state on from rule check as procedure agent id round wait
  fingerprint key keys item parent needs admitted called stopped alone tree base folder workspace code by commit
  name server amount inputs role groups`.split(/\s+/),
);

export function mapPayload<T>(value: T, changes: Pick<Changes, "text" | "key">): T {
  if (typeof value === "string") return changes.text(value) as T;
  return mapParts(value, changes.key, (part) => mapPayload(part, changes));
}

/** For an event or another record of Pawl's own. */
export function mapRecord<T>(value: T, changes: Changes, field = ""): T {
  if (PAYLOADS.has(field)) return mapPayload(value, changes);
  // A child's `needs` are keys in its plan. Once it is made, they are outputs by key.
  if (field === "needs" && isObject(value))
    return mapParts(
      value,
      (key) => changes.name(key, field),
      (part) => mapPayload(part, changes),
    );
  if (typeof value === "string") return (NAMES.has(field) ? changes.name(value, field) : changes.text(value)) as T;
  return mapParts(value, changes.key, (part, key = field) => mapRecord(part, changes, key));
}

/** The value of a record's field with the names and numbers in it kept, and all else emptied. */
export function blank(value: unknown, field: string): unknown {
  if (PAYLOADS.has(field)) return isObject(value) ? {} : null;
  if (field === "rewritten") return value;
  if (typeof value === "string") return NAMES.has(field) ? value : "";
  if (KEYED_BY_USERS.has(field) && isObject(value)) return {};
  return mapParts(value, String, (part, key = field) => blank(part, key));
}

function mapParts<T>(value: T, rename: Change, change: (part: unknown, key?: string) => unknown): T {
  if (typeof value !== "object" || value === null || value instanceof LongNumber) return value;
  if (Array.isArray(value)) {
    const elements = value.map((element) => change(element));
    return elements.some((element, i) => element !== value[i]) ? (elements as T) : value;
  }
  const keys = Object.keys(value);
  const record = value as Record<string, unknown>;
  let entries: Array<[string, unknown]> | undefined;
  for (let i = 0; i < keys.length; i++) {
    const key = keys[i] as string;
    const name = rename(key);
    const field = change(record[key], key);
    if (name !== key || field !== record[key]) entries ??= Object.entries(record).slice(0, i);
    entries?.push([name, field]);
  }
  return entries ? (Object.fromEntries(entries) as T) : value;
}
