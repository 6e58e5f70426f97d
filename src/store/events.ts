import { randomUUID } from "node:crypto";
import { EVENT_VERSION, upgrade } from "../protocol/event-versions.js";
import type { Entry } from "../protocol/events.js";
import { parseExact, stringify } from "../protocol/exact-json.js";
import type { LogEntry } from "../protocol/operator.js";
import { blank } from "../protocol/payloads.js";
import { sha256 } from "./chain.js";
import type { Sqlite } from "./sqlite.js";

/**
 * An event is stored in two parts. Its body has the names and numbers, and its payload has what came from users, agents
 * and tools. The chain covers the body, which holds the payload's hash, so erasing a payload leaves the chain whole.
 * An event of version 1 is all body.
 */
export interface StoredEvent {
  body: string;
  payload: string | null;
}

export type EventRow = StoredEvent & { seq: number; item: string | null };

const DIGEST = /,"v":\d+,"digest":"([0-9a-f]{64})"\}$/;
const SALT = /^\{"salt":"[\w-]+",/;

export function encode(event: { type: string }): StoredEvent {
  const body: Record<string, unknown> = {};
  let values: Record<string, unknown> | undefined;
  for (const [field, value] of Object.entries(event)) {
    body[field] = blank(value, field);
    if (body[field] === value) continue;
    // Without the salt, an erased value could be found by trying guesses against its hash.
    values ??= { salt: randomUUID() };
    values[field] = value;
  }
  const payload = values ? stringify(values) : null;
  body.v = EVENT_VERSION;
  if (payload !== null) body.digest = sha256(payload);
  return { body: stringify(body), payload };
}

export function decode<Event = Entry["event"]>({ body, payload }: StoredEvent): Event {
  const { v, digest, ...event } = parseExact(body);
  if (v === undefined) return upgrade(event) as Event;
  if (payload === null) return event;
  const { salt: _, ...values } = parseExact(payload);
  return Object.assign(event, values);
}

/** As `decode`, but as JSON, and without parsing the payload. Its fields come twice, and the later one counts. */
export function unparsed({ body, payload }: StoredEvent): string | undefined {
  const [salt] = SALT.exec(payload ?? "") ?? [];
  return salt && DIGEST.test(body) ? `${body.replace(DIGEST, "")},${payload?.slice(salt.length)}` : undefined;
}

export function rowAt(db: Sqlite, seq: number): EventRow | undefined {
  return db.get("SELECT seq, item, body, payload FROM events WHERE seq = ?", seq);
}

export function entryOf(row: EventRow): LogEntry {
  return { seq: row.seq, item: row.item, event: decode(row) } as LogEntry;
}

/** For a reader that must get past a damaged row, which is for `pawl log --verify` to name. */
export function tryDecode(row: StoredEvent): Entry["event"] | undefined {
  try {
    return decode(row);
  } catch {
    return undefined;
  }
}

/** Whether the payload is the one that the body vouches for. */
export function hasOwnPayload({ body, payload }: StoredEvent): boolean {
  return DIGEST.exec(body)?.[1] === (payload === null ? undefined : sha256(payload));
}
