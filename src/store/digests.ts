import type { ItemDigest, RunDigest } from "../protocol/page.js";
import type { Store } from "./store.js";

/** The tables of sums for the page, and how far into the log they go. */

const CURSOR = "digested";

export interface Digested {
  seq: number;
  runs: Iterable<[run: number, digest: RunDigest]>;
  items: Iterable<{ run: number; position: number; digest: ItemDigest }>;
}

export function undigested(
  store: Store,
  limit: number,
): Array<{ seq: number; run: number; item: string | null; body: string }> {
  const sql = "SELECT seq, run, item, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?";
  return store.tables.all(sql, Number(store.setting(CURSOR) ?? 0), limit);
}

export function runDigest(store: Store, run: number): RunDigest | undefined {
  const row = store.tables.get<{ body: string }>("SELECT body FROM run_digests WHERE run = ?", run);
  return row && JSON.parse(row.body);
}

export function itemDigest(
  store: Store,
  run: number,
  key: string,
): { position: number; digest?: ItemDigest } | undefined {
  const sql = "SELECT position, body FROM items LEFT JOIN item_digests USING (run, position) WHERE run = ? AND key = ?";
  const row = store.tables.get<{ position: number; body: string | null }>(sql, run, key);
  return row && { position: row.position, digest: row.body === null ? undefined : JSON.parse(row.body) };
}

export function saveDigests(store: Store, { seq, runs, items }: Digested): void {
  const db = store.tables;
  db.transaction(() => {
    for (const [run, digest] of runs)
      db.run("INSERT OR REPLACE INTO run_digests VALUES (?, ?)", run, JSON.stringify(digest));
    for (const { run, position, digest } of items)
      db.run("INSERT OR REPLACE INTO item_digests VALUES (?, ?, ?)", run, position, JSON.stringify(digest));
    store.setSetting(CURSOR, String(seq));
  });
}
