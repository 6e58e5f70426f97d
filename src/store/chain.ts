import { createHash, hash } from "node:crypto";
import type { Sqlite } from "./sqlite.js";

/** A run's events are a hash chain. These formulas are a stored format, and docs/audit.md gives them to auditors. */

export function sha256(text: string): string {
  return hash("sha256", text);
}

/** What the first event is chained to. */
export function rootHash(run: string, definition: string, items: string): string {
  return sha256(`${run}\n${definition}\n${items}`);
}

export function linkHash(previous: string, item: string | null, body: string): string {
  return sha256(`${previous}\n${JSON.stringify(item)}\n${body}`);
}

/** The hash of a batch, taken an item at a time. */
export class ItemsHash {
  private readonly hash = createHash("sha256");

  add(key: string, data: string): void {
    this.hash.update(`${JSON.stringify(key)}\n${data}\n`);
  }

  digest(): string {
    return this.hash.digest("hex");
  }
}

export function beginChain(db: Sqlite, run: { number: number; id: string }, definition: string, items: string): void {
  const root = rootHash(run.id, definition, items);
  db.run("INSERT INTO chains VALUES (?, ?, ?, 0, ?)", run.number, definition, items, root);
}

/** The only way that events are written. It lasts for one transaction, which must end with `save`. */
export class Chain {
  private links: number;
  private head: string;

  constructor(
    private readonly db: Sqlite,
    private readonly run: number,
  ) {
    const last = db.get<{ links: number; head: string }>("SELECT links, head FROM chains WHERE run = ?", run);
    // A chain that was removed must not hold up the other runs' commits. Verifying it fails.
    this.links = last?.links ?? 0;
    this.head = last?.head ?? "";
  }

  /** Returns the event's `seq`. */
  append(item: string | null, { body, payload }: { body: string; payload: string | null }): number {
    this.head = linkHash(this.head, item?.toWellFormed() ?? null, body);
    const sql = "INSERT INTO events VALUES (NULL, ?, ?, ?, unhex(?), ?, ?)";
    return this.db.run(sql, this.run, item, ++this.links, this.head, body, payload);
  }

  save(): void {
    this.db.run("UPDATE chains SET links = ?, head = ? WHERE run = ?", this.links, this.head, this.run);
  }
}
