import { statSync } from "node:fs";
import type { AgentState, RunState } from "../engine/run/state.js";
import type { Dispatch, ItemEvent, Queue, RunEvent, Stamped } from "../protocol/events.js";
import { parseExact, stringify } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import type { LogEntry, Result, RunDefinition } from "../protocol/operator.js";
import { BloomFilter } from "./bloom-filter.js";
import { beginChain, ItemsHash, sha256 } from "./chain.js";
import { applyCommits, type Commit, type RequestKey } from "./commit.js";
import { agentState, runState, storedResult } from "./derived.js";
import { finishScrub } from "./erase.js";
import { decode, type StoredEvent } from "./events.js";
import { Journal, nameOf } from "./journal.js";
import { ledgerOf } from "./ledger.js";
import { entryPages, type LogRange, paced } from "./log-pages.js";
import type { Source } from "./outlines.js";
import { openDatabase } from "./schema.js";
import { type Sqlite, StoreFault } from "./sqlite.js";

export interface RunRecord {
  number: number;
  id: string;
  token: string;
  definition: RunDefinition;
}

/** The log and its projections. One process at a time may have it open. */
export class Store {
  private readonly db: Sqlite;
  private readonly journal: Journal;
  /** The runs that were made by this process, and their requests. Most requests are new, and need no lookup. */
  private readonly own = { runs: new Set<number>(), requests: new BloomFilter() };

  /** The files that it has open, each with its number on the disk. */
  private readonly files: Array<[path: string, inode: number | undefined]>;

  private wasPresent = true;

  readonly ledger = ledgerOf((run, key) =>
    this.journal.hasHolds ? this.tables : run ? this.tablesFor(run, key) : this.db,
  );

  constructor(readonly path: string) {
    this.db = openDatabase(path);
    this.journal = new Journal(this.db);
    finishScrub(this.db);
    this.files = path === ":memory:" ? [] : [path, `${path}-wal`].map((file) => [file, inodeOf(file)]);
  }

  /** The system lets a process write on to a file that has been deleted or replaced, and nobody could read that again. */
  get present(): boolean {
    this.wasPresent = this.files.every(isInPlace);
    return this.wasPresent;
  }

  /** A `quick` look is only at the write-ahead log, which takes the next commit and goes wherever the folder goes. */
  checkPresent(quick = false): void {
    if (quick && this.wasPresent && this.files.slice(1).every(isInPlace)) return;
    if (!this.present)
      throw new StoreFault(
        `the store ${this.path} was deleted or replaced while it was in use, so nothing more can be recorded or admitted. ` +
          "Unless it is put back, a new run will not know what this one has done.",
      );
  }

  /** The database, with every commit so far in its tables. */
  get tables(): Sqlite {
    this.journal.drain();
    return this.db;
  }

  /** A transaction that outlives a power cut, for what is written past the journal. */
  durably<T>(work: (db: Sqlite) => T): T {
    this.checkPresent();
    const db = this.tables;
    db.exec("PRAGMA synchronous = FULL");
    try {
      return db.transaction(() => work(db));
    } finally {
      db.exec("PRAGMA synchronous = NORMAL");
    }
  }

  /** A value that is made once and then kept. */
  setting(name: string): string | undefined {
    return this.db.get<{ value: string }>("SELECT value FROM settings WHERE name = ?", name)?.value;
  }

  setSetting(name: string, value: string): void {
    this.db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value);
  }

  createRun(record: Omit<RunRecord, "number">, items: Iterable<Item>, dispatch: Dispatch, at: number): RunRecord {
    this.checkPresent();
    const db = this.tables;
    return db.transaction(() => {
      const definition = stringify(record.definition);
      const number = db.run("INSERT INTO runs VALUES (NULL, ?, ?, ?)", record.id, record.token, definition);
      const pinned = new ItemsHash();
      let total = 0;
      for (const item of items) {
        const data = stringify(item.data);
        db.run("INSERT INTO inputs VALUES (?, ?, ?, ?)", number, total++, item.key, data);
        pinned.add(item.key, data);
      }
      db.run("INSERT INTO items SELECT run, position, key, 'new', NULL FROM inputs WHERE run = ?", number);
      beginChain(db, { number, id: record.id }, sha256(definition), pinned.digest());
      const event = { type: "run_opened", total, dispatch, at } as const;
      applyCommits(db, [{ run: number, commit: { entries: [{ item: null, event }] } }]);
      this.own.runs.add(number);
      return { ...record, number };
    });
  }

  commit(run: number, commit: Parameters<Journal["append"]>[1]): Commit["outlines"] {
    if (commit.request) this.own.requests.add(nameOf(run, commit.request.key));
    const outlines = this.journal.append(run, commit);
    if (commit.entries[0]?.event.type === "run_amended") this.journal.drain();
    return outlines;
  }

  /** With the definition that it has now. */
  run(id: string): RunRecord | undefined {
    type Row = { number: number; token: string; definition: string };
    const row = this.db.get<Row>("SELECT * FROM runs WHERE id = ?", id);
    if (!row) return undefined;
    const sql = "SELECT body, payload FROM revisions JOIN events USING (seq) WHERE revisions.run = ?";
    const amended = this.db.get<StoredEvent>(sql, row.number);
    const revision = amended && decode<RunEvent & { type: "run_amended" }>(amended).definition;
    return { number: row.number, id, token: row.token, definition: { ...parseExact(row.definition), ...revision } };
  }

  latestRunIds(count: number): string[] {
    return this.db.all<{ id: string }>("SELECT id FROM runs ORDER BY number DESC LIMIT ?", count).map(({ id }) => id);
  }

  runState(run: number): RunState {
    return runState(this.tables, run);
  }

  agentState(run: number, id: string): AgentState | undefined {
    return agentState(this.tables, run, id);
  }

  request<Body>(run: number, key: RequestKey): Body | undefined {
    if (this.own.runs.has(run) && !this.own.requests.mayHave(nameOf(run, key))) return undefined;
    const sql = "SELECT body AS json FROM requests WHERE run = ? AND agent = ? AND id = ? AND route = ?";
    return (this.journal.request(run, key) as Body | undefined) ?? this.db.json(sql, run, key.agent, key.id, key.route);
  }

  item(run: number, key: string): Item | undefined {
    const sql = `SELECT coalesce(data, '{}') AS json FROM items LEFT JOIN inputs USING (run, position)
      WHERE run = ? AND items.key = ?`;
    const data = this.tablesFor(run, key).json<Item["data"]>(sql, run, key);
    return data && { key, data };
  }

  itemEvents(run: number, key: string): Array<Stamped<ItemEvent>> {
    return this.log(run, 0, -1, key).map(({ event }) => event as Stamped<ItemEvent>);
  }

  /** The first keys in a queue, in input order. A limit of -1 is none. */
  keys(run: number, queue: Queue, limit: number, upTo: number | null = null): string[] {
    // Draining before every claim would cost more than the rest of an item. Those that have only left are skipped.
    const moved = [...this.journal.pending(run)].filter(([, to]) => to !== undefined);
    if (moved.some(([, to]) => to === queue)) this.journal.drain();
    const gone = moved.filter(([, to]) => to !== queue).map(([key]) => key);
    const sql = `SELECT key FROM items INDEXED BY items_by_queue WHERE run = ? AND queue = ? AND position < ?
      AND key NOT IN (SELECT value FROM json_each(?)) ORDER BY position LIMIT ?`;
    return this.db
      .all<{ key: string }>(sql, run, queue, upTo ?? Number.MAX_SAFE_INTEGER, JSON.stringify(gone), limit)
      .map(({ key }) => key);
  }

  results(run: number, from: number, limit: number): Result[] {
    const sql = "SELECT key, result FROM items WHERE run = ? AND position >= ? ORDER BY position LIMIT ?";
    const rows = this.tables.all<{ key: string; result: string | null }>(sql, run, from, limit);
    return rows.map(({ key, result }) => storedResult(key, result));
  }

  /** Whether any other item was let change files between two of this item's events. */
  othersEdited(run: number, key: string, from: number, to: number): boolean {
    const sql = `SELECT 1 FROM events WHERE seq BETWEEN ? AND ? AND run = ? AND item != ? AND substr(item, 1, ?) != ?
      AND json_extract(body, '$.type') = 'call_admitted' AND json_extract(body, '$.tool') IN ('edit', 'shell') LIMIT 1`;
    return this.tables.get(sql, from, to, run, key, [...key].length + 1, `${key}/`) !== undefined;
  }

  /** Large values are fetched when their fields are read. A limit of -1 is none. For a long log, use `readLog`. */
  log(run: number, after: number, limit: number, key?: string): LogEntry[] {
    const entries: LogEntry[] = [];
    for (const page of this.pages({ run, key, after })) {
      entries.push(...page);
      if (limit >= 0 && entries.length >= limit) return entries.slice(0, limit);
    }
    return entries;
  }

  /** As `log`, a little at a time. `reveal` is given each event, and each large value as it is fetched. */
  pages(range: LogRange, reveal?: Source["reveal"]): Generator<LogEntry[]> {
    return entryPages(this.source(range.run, range.key, reveal), range);
  }

  /** As `log`, with agents answered between its pages. */
  async readLog(range: LogRange): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    for await (const page of paced(this.pages(range))) entries.push(...page);
    return entries;
  }

  /** Where the large values of an item's events are fetched from. */
  source(run: number, key?: string, reveal: Source["reveal"] = (value) => value): Source {
    return { tables: () => this.tablesFor(run, key), reveal };
  }

  /** The database, with every commit about this item in its tables. */
  private tablesFor(run: number, key?: string): Sqlite {
    return key === undefined || this.journal.pending(run).has(key) ? this.tables : this.db;
  }

  close(): void {
    this.journal.close();
    try {
      // The one file is then a whole backup.
      this.db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The write-ahead log beside it still has everything.
    }
    this.db.close();
  }
}

function isInPlace([path, inode]: [string, number | undefined]): boolean {
  return inodeOf(path) === inode;
}

function inodeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ino;
}
