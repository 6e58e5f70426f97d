import { InputError } from "../protocol/errors.js";
import type { Entry } from "../protocol/events.js";
import type { HoldRow } from "../protocol/store-events.js";
import { ItemsHash, sha256 } from "./chain.js";
import { applyCommits } from "./commit.js";
import { decode, type EventRow, encode } from "./events.js";
import { HOLD_COLUMNS } from "./ledger.js";
import { strides } from "./log-pages.js";
import type { Sqlite } from "./sqlite.js";
import { appendStoreEvent } from "./store-log.js";

/** The only two ways in which anything leaves the log. The caller holds a transaction, and then calls `scrub`. */

const STRIDE = 1000;
const OF_RUN =
  "journal requests items inputs run_states agents run_totals item_totals revisions outbox outlines chains events".split(
    " ",
  );

/** Erases the data and the payloads of these items, and logs for each that it did. */
export function eraseItems(db: Sqlite, run: number, keys: readonly string[], by: string): void {
  const listed = JSON.stringify(keys);
  const among = "IN (SELECT value FROM json_each(?2))";
  const inputs = eraseInputs(db, run, listed);
  const old = `SELECT seq FROM events WHERE run = ?1 AND item ${among} AND body ->> 'v' IS NULL`;
  const rewritten = new Map<string | null, Record<string, string>>();
  unguarded(db, () => {
    // One at a time, since these have their results in their bodies.
    for (const { seq } of db.all<{ seq: number }>(old, run, listed)) {
      const row = db.get("SELECT seq, link, item, body, payload FROM events WHERE seq = ?", seq) as EventRow & {
        link: number;
      };
      const { body } = encode(decode(row));
      db.run("UPDATE events SET body = ? WHERE seq = ?", body, row.seq);
      rewritten.set(row.item, Object.assign(rewritten.get(row.item) ?? {}, { [row.link]: sha256(body) }));
    }
    // A refusal that reached no item is an event of the run, which names the item by its key.
    const own = `run = ?1 AND (item ${among} OR (item IS NULL AND payload IS NOT NULL AND body ->> 'key' ${among}))`;
    db.run(`UPDATE events SET payload = NULL WHERE ${own}`, run, listed);
  });
  for (const table of ["outbox", "outlines"])
    db.run(`DELETE FROM ${table} WHERE seq IN (SELECT seq FROM events WHERE run = ?1 AND item ${among})`, run, listed);
  // The reply that ends one item introduces the next, so every reply to its agents may quote it.
  const agents = `WITH own AS (SELECT body ->> 'agent' AS id FROM events WHERE run = ?1 AND item ${among})
    SELECT id FROM own UNION SELECT id FROM agents WHERE run = ?1 AND state ->> 'parent' IN own`;
  const texts = [
    "reply.recorded",
    "progress.fate",
    ...["text", "detail", "recorded"].map((name) => `progress.verdict.${name}`),
  ];
  const emptied = `json_remove(json_replace(body, '$.reply.message', ''), ${texts.map((path) => `'$.${path}'`)})`;
  db.run(`UPDATE requests SET body = ${emptied} WHERE run = ?1 AND agent IN (${agents})`, run, listed);
  const at = Date.now();
  const entries = keys.map(
    (item): Entry => ({ item, event: { type: "item_erased", by, inputs, rewritten: rewritten.get(item), at } }),
  );
  applyCommits(db, [{ run, commit: { entries } }]);
}

/** Notes the items of a run that are erased in the store and may still have files. With no keys, none has. */
export function noteUnerased(db: Sqlite, id: string, keys: readonly string[]): void {
  if (keys.length > 0) db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", `unerased:${id}`, JSON.stringify(keys));
  else db.run("DELETE FROM settings WHERE name = ?", `unerased:${id}`);
}

export function unerased(db: Sqlite, id: string): string[] {
  return db.json("SELECT value AS json FROM settings WHERE name = ?", `unerased:${id}`) ?? [];
}

/** Removes finished runs. What they put in the ledger stays, with no key and no value. */
export function removeRuns(db: Sqlite, runs: ReadonlyArray<{ number: number; id: string }>, by: string): void {
  const [numbers, ids] = [JSON.stringify(runs.map(({ number }) => number)), JSON.stringify(runs.map(({ id }) => id))];
  const among = "IN (SELECT value FROM json_each(?1))";
  db.run(`DELETE FROM holds WHERE local AND run ${among}`, ids);
  db.run(`UPDATE holds SET key = NULL, agent = NULL, call = NULL WHERE run ${among}`, ids);
  const sql = `SELECT ${HOLD_COLUMNS} FROM holds WHERE (id, at, owner) > (?2, ?3, ?4) AND run ${among}
    ORDER BY id, at, owner LIMIT ${STRIDE}`;
  const read = (last?: HoldRow): HoldRow[] => db.all(sql, ids, last?.id ?? "", last?.at ?? 0, last?.owner ?? "");
  for (const values of strides(STRIDE, read))
    if (values.length > 0) appendStoreEvent(db, { type: "holds_kept", by, values });
  for (const { number, id } of runs) {
    const { head = "" } = db.get<{ head: string }>("SELECT head FROM chains WHERE run = ?", number) ?? {};
    // This is also what keeps SQLite from giving a later event the number of one that is removed.
    appendStoreEvent(db, { type: "run_pruned", by, id, head });
    db.run("DELETE FROM settings WHERE name = ?", `secrets:${id}`);
    noteUnerased(db, id, []);
  }
  unguarded(db, () => {
    for (const table of OF_RUN) db.run(`DELETE FROM ${table} WHERE run ${among}`, numbers);
  });
  db.run(`DELETE FROM runs WHERE number ${among}`, numbers);
}

/** Rewrites the file, since SQLite leaves what was deleted in free pages and in the write-ahead log. */
export function scrub(db: Sqlite): void {
  db.exec("PRAGMA temp_store = FILE; VACUUM");
  if (db.all<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy)
    throw new InputError(
      "it is erased, but another program is reading the store, so the old bytes are still in its files. Give the command again once that has ended.",
    );
  db.run("DELETE FROM settings WHERE name = 'unscrubbed'");
}

/** After a crash between an erasure and its scrub. */
export function finishScrub(db: Sqlite): void {
  try {
    if (db.get("SELECT 1 FROM settings WHERE name = 'unscrubbed'")) scrub(db);
  } catch (error) {
    console.error(error);
  }
}

/** Lifts the triggers that keep the log append-only. Nobody else sees the store until the transaction ends. */
function unguarded(db: Sqlite, work: () => void): void {
  const triggers = db.all<{ name: string; sql: string }>(
    "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'",
  );
  for (const { name } of triggers) db.exec(`DROP TRIGGER "${name}"`);
  work();
  for (const { sql } of triggers) db.exec(sql);
  db.run("INSERT OR REPLACE INTO settings VALUES ('unscrubbed', '')");
}

/** Gives the batch's new hash. One that had been tampered with gets none, so that it goes on failing verification. */
function eraseInputs(db: Sqlite, run: number, keys: string): string | undefined {
  const which = "run = ? AND key IN (SELECT value FROM json_each(?)) AND data != '{}'";
  if (!db.get(`SELECT 1 FROM inputs WHERE ${which}`, run, keys)) return undefined;
  const pinned = `SELECT coalesce((SELECT body ->> 'inputs' FROM events WHERE run = ?1 AND instr(body, '"type":"item_erased"')
    AND body ->> 'inputs' IS NOT NULL ORDER BY seq DESC LIMIT 1), items) AS hash FROM chains WHERE run = ?1`;
  const intact = db.get<{ hash: string }>(pinned, run)?.hash === hashOfInputs(db, run);
  db.run(`UPDATE inputs SET data = '{}' WHERE ${which}`, run, keys);
  return intact ? hashOfInputs(db, run) : undefined;
}

function hashOfInputs(db: Sqlite, run: number): string {
  type Row = { position: number; key: string; data: string };
  const sql = "SELECT position, key, data FROM inputs WHERE run = ? AND position > ? ORDER BY position LIMIT ?";
  const hash = new ItemsHash();
  for (const rows of strides<Row>(STRIDE, (last) => db.all(sql, run, last?.position ?? -1, STRIDE)))
    for (const { key, data } of rows) hash.add(key, data);
  return hash.digest();
}
