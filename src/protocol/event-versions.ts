import type { Entry } from "./events.js";
import { own } from "./json.js";

/** How events have changed between versions. A stored event is never rewritten, since the hash chain covers it. */

export const EVENT_VERSION = 2;

type Event = Entry["event"];
type Renames = Readonly<Record<string, string>>;

/** Version 1's names, and what version 2 calls them. Fields are listed under the type's new name. */
const TYPES: Renames = { adopted: "child_created", agent_strayed: "agent_refused", limit_passed: "limit_exceeded" };
const FIELDS: Readonly<Record<string, Renames>> = {
  call_admitted: { fronted: "proxied" },
  item_moved: { lanes: "queues" },
};

/** An event of any version, as the engine reads it. */
export function upgrade(event: { type: string }): Event {
  const type = own(TYPES, event.type) ?? event.type;
  return renamed(event, type, own(FIELDS, type)) as Event;
}

/** An event as `pawl log --json` prints it, which is with the names that it was first released with. */
export function asReleased(event: Event): object {
  return renamed(event, inverse(TYPES)[event.type] ?? event.type, inverse(FIELDS[event.type] ?? {}));
}

function renamed(event: object, type: string, fields: Renames = {}): object {
  return Object.fromEntries(
    Object.entries(event).map(([field, value]) => [own(fields, field) ?? field, field === "type" ? type : value]),
  );
}

function inverse(names: Renames): Renames {
  return Object.fromEntries(Object.entries(names).map(([old, now]) => [now, old]));
}
