import type { LogEntry } from "../protocol/operator.js";
import { eventAt } from "./browse.js";
import { CHILDREN_FROM } from "./derived.js";
import { type EventRow, entryOf } from "./events.js";
import { strides } from "./log-pages.js";
import { SMALL_EVENT } from "./outlines.js";
import type { Store } from "./store.js";

/** Reads events without their payloads: the names and numbers are there, and every text and value is empty. */

/** An event of version 1 has its values in its body, so its large ones are taken out here. */
const BODY = `SELECT seq, item, NULL AS payload, iif(octet_length(body) <= ${SMALL_EVENT}, body, coalesce(
    (SELECT body -> 'event' FROM outlines WHERE seq = events.seq), json_replace(body, '$.result', NULL)
  )) AS body FROM events`;
const PAGE = 200;

export function lastSeq(store: Store): number {
  return store.tables.get<{ seq: number | null }>("SELECT max(seq) AS seq FROM events")?.seq ?? 0;
}

export function bodiesBetween(store: Store, run: number, after: number, upTo: number): LogEntry[] {
  const sql = `${BODY} WHERE seq > ? AND seq <= ? AND run = ? ORDER BY seq`;
  return store.tables.all<EventRow>(sql, after, upTo, run).map(entryOf);
}

/** An item's latest events before `seq`, the latest first. */
export function bodiesBefore(store: Store, run: number, key: string, seq: number, limit: number): LogEntry[] {
  const sql = `${BODY} WHERE run = ? AND item = ? AND seq < ? ORDER BY seq DESC LIMIT ?`;
  return store.tables.all<EventRow>(sql, run, key, seq, limit).map(entryOf);
}

/** One of those events, with its payload. */
export function whole<Event>(store: Store, { seq, event }: { seq: number; event: Event }): Event {
  return (eventAt(store, seq)?.event as Event | undefined) ?? event;
}

/** The batch's failed items, each with the `seq` of its last event. They are read a few at a time, as they are wanted. */
export function* failedItems(
  store: Store,
  run: number,
  limit: number,
): Generator<{ key: string; last: number; revision: number }> {
  const sql = `SELECT position, key, coalesce(result ->> 'revision', 1) AS revision,
      (SELECT max(seq) FROM events WHERE run = items.run AND item = items.key) AS last
    FROM items INDEXED BY items_by_queue WHERE run = ? AND queue = 'failed' AND position > ? AND position < ?
    ORDER BY position LIMIT ?`;
  type Row = { position: number; key: string; last: number; revision: number };
  for (let [after, left] = [-1, limit]; left > 0; left -= PAGE) {
    const rows = store.tables.all<Row>(sql, run, after, CHILDREN_FROM, Math.min(left, PAGE));
    yield* rows;
    if (rows.length < PAGE) return;
    after = (rows.at(-1) as Row).position;
  }
}

/** The keys of the items that have started, children included, from the last backwards. A page may be empty. */
export function* startedItems(store: Store, run: number): Generator<string[]> {
  const sql = "SELECT position, key, queue FROM items WHERE run = ? AND position < ? ORDER BY position DESC LIMIT ?";
  type Row = { position: number; key: string; queue: string | null };
  const read = (last?: Row): Row[] => store.tables.all(sql, run, last?.position ?? Number.MAX_SAFE_INTEGER, PAGE);
  for (const rows of strides(PAGE, read)) yield rows.flatMap(({ key, queue }) => (queue === "new" ? [] : key));
}
