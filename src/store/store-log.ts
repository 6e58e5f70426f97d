import { type Stamped, stamped } from "../protocol/events.js";
import { STORE_LOG, type StoreEvent } from "../protocol/store-events.js";
import { beginChain, Chain, ItemsHash, sha256 } from "./chain.js";
import { decode, encode, type StoredEvent } from "./events.js";
import type { Sqlite } from "./sqlite.js";

type Stream = "users" | "records" | "holds";

const STREAMS: Record<StoreEvent["type"], Stream> = {
  user_added: "users",
  page_opened: "users",
  user_removed: "users",
  record_cleared: "records",
  run_pruned: "records",
  holds_kept: "holds",
};

/** The caller holds a transaction. */
export function appendStoreEvent(db: Sqlite, event: StoreEvent): void {
  if (!db.get("SELECT 1 FROM chains WHERE run = ?", STORE_LOG.number))
    beginChain(db, STORE_LOG, sha256(""), new ItemsHash().digest());
  const chain = new Chain(db, STORE_LOG.number);
  chain.append(STREAMS[event.type], encode(stamped(event, Date.now())));
  chain.save();
}

export function storeEvents(db: Sqlite, ...streams: Stream[]): Array<Stamped<StoreEvent>> {
  const sql = `SELECT body, payload FROM events WHERE run = ? AND item IN (SELECT value FROM json_each(?)) ORDER BY seq`;
  return db
    .all<StoredEvent>(sql, STORE_LOG.number, JSON.stringify(streams))
    .map((row) => decode<Stamped<StoreEvent>>(row));
}
