import type { EventRow } from "./events.js";
import type { Sqlite } from "./sqlite.js";

/** The notices that a run's webhook has yet to take. Each joins in the transaction that logs its event. */

export type Undelivered = EventRow & { id: string; tries: number };

export function enqueue(db: Sqlite, run: number, seq: number): void {
  const hooked = "(definition ->> 'notify' LIKE 'http://%' OR definition ->> 'notify' LIKE 'https://%')";
  db.run(`INSERT INTO outbox SELECT ?, number, 0, 0, NULL FROM runs WHERE number = ? AND ${hooked}`, seq, run);
}

/** The oldest that is due, but for the runs in `except`. One that keeps failing holds up no other. */
export function nextDue(db: Sqlite, now: number, except: readonly string[]): Undelivered | undefined {
  const sql = `SELECT seq, id, tries, item, body, payload FROM outbox JOIN events USING (seq) JOIN runs ON number = outbox.run
    WHERE due <= ? AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY tries > 0, seq LIMIT 1`;
  return db.get(sql, now, JSON.stringify(except));
}

export function delivered(db: Sqlite, seq: number): void {
  db.run("DELETE FROM outbox WHERE seq = ?", seq);
}

export function postpone(db: Sqlite, seq: number, due: number, problem: string): void {
  db.run("UPDATE outbox SET tries = tries + 1, due = ?, problem = ? WHERE seq = ?", due, problem, seq);
}

export function hasUndelivered(db: Sqlite): boolean {
  return db.get("SELECT 1 FROM outbox") !== undefined;
}

/** Those of a run that have been tried and have failed. */
export function failing(db: Sqlite, run: number): { count: number; problem: string } | undefined {
  const sql = "SELECT count(*) AS count, problem, max(due) FROM outbox WHERE run = ? AND tries > 0";
  const { count = 0, problem = "" } = db.get<{ count: number; problem: string }>(sql, run) ?? {};
  return count > 0 ? { count, problem } : undefined;
}
