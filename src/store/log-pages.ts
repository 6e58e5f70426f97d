import { setImmediate as breathe } from "node:timers/promises";
import { parseExact } from "../protocol/exact-json.js";
import type { LogEntry } from "../protocol/operator.js";
import { withStored } from "../protocol/stored.js";
import { decode, type EventRow, rowAt, type StoredEvent } from "./events.js";
import { type Outline, outlineOf, SMALL_EVENT, type Source, saveOutline, storedFields } from "./outlines.js";
import { type Sqlite, StoreFault, type Value } from "./sqlite.js";

/** Reading the log in pages, each of which is little work, so that agents can be answered between any two. */

/** A run's events, or one item's, after one `seq` and up to another. */
export interface LogRange {
  run: number;
  key?: string;
  after?: number;
  upTo?: number;
}

/** A large event comes without its text. */
type Listed = { seq: number; item: string | null; size: number } & (StoredEvent | { body: null });

const ROWS_MAX = 100;
/** A page ends with the event that takes it past this. */
export const PAGE_BYTES = 128 * 1024;
/** How many events of any run are looked through for one page. */
const WINDOW = 2000;
/** SQLite knows these lengths without reading the text. */
export const EVENT_SIZE = "octet_length(body) + coalesce(octet_length(payload), 0)";
const COLUMNS = `seq, item, ${EVENT_SIZE} AS size, iif(${EVENT_SIZE} > ${SMALL_EVENT}, NULL, body) AS body,
  iif(${EVENT_SIZE} > ${SMALL_EVENT}, NULL, payload) AS payload`;

/** Large values are left in the store. `lenient` passes over damaged rows, which are for `pawl log --verify` to name. */
export function entryPages(source: Source, range: LogRange, lenient = false): Generator<LogEntry[]> {
  return pages(source.tables, range, (row): Read<LogEntry> => {
    try {
      return readEntry(source, range.run, row);
    } catch (error) {
      if (!lenient || error instanceof StoreFault) throw error;
      return { values: [], bytes: row.size };
    }
  });
}

/** The rows whole, as the hash chain covers them. */
export function rowPages(tables: () => Sqlite, range: LogRange): Generator<EventRow[]> {
  return pages(tables, range, (row) => ({ values: [withText(tables(), row)], bytes: row.size }));
}

/** `sizes` selects rows as `n` and `size`. This is the `n` of the one that fills a page, if any does. */
export function pageEnd(db: Sqlite, sizes: string, ...values: Value[]): number | undefined {
  const totals = `SELECT n, sum(size) OVER (ORDER BY n) AS total FROM (${sizes})`;
  return db.get<{ n: number }>(`SELECT n FROM (${totals}) WHERE total >= ${PAGE_BYTES} LIMIT 1`, ...values)?.n;
}

/** Rows, `size` at a time. `read` gives those after the last so far, and the first stride that is not full ends them. */
export function* strides<Row>(size: number, read: (last?: Row) => Row[]): Generator<Row[]> {
  let last: Row | undefined;
  do {
    const rows = read(last);
    yield rows;
    last = rows[size - 1];
  } while (last);
}

/** The same pages, with a turn of the event loop after each. */
export async function* paced<Page>(all: Iterable<Page>): AsyncGenerator<Page> {
  for (const page of all) {
    yield page;
    await breathe();
  }
}

interface Read<T> {
  values: T[];
  /** How much text reading it took, or folding it will. */
  bytes: number;
}

/** The log may grow meanwhile. The pages end only at a moment when nothing more is in it. */
function* pages<T>(tables: () => Sqlite, range: LogRange, read: (row: Listed) => Read<T>): Generator<T[]> {
  const { upTo = Infinity } = range;
  for (let after = range.after ?? 0; after < upTo; ) {
    const { rows, until } = list(tables(), range, after);
    if (until === undefined) return;
    const page: T[] = [];
    let bytes = 0;
    after = until;
    for (const row of rows) {
      if (row.seq > upTo) break;
      const one = read(row);
      page.push(...one.values);
      bytes += one.bytes;
      if (bytes < PAGE_BYTES) continue;
      after = row.seq;
      break;
    }
    yield page;
  }
}

/** `until` is the last `seq` that was looked at, if any was. */
function list(db: Sqlite, { run, key }: LogRange, after: number): { rows: Listed[]; until?: number } {
  const sql = (test: string): string =>
    `SELECT ${COLUMNS} FROM events WHERE run = ? AND seq > ? AND ${test} ORDER BY seq LIMIT ${ROWS_MAX}`;
  if (key !== undefined) {
    const rows = db.all<Listed>(sql("item = ?"), run, after, key);
    return { rows, until: rows.at(-1)?.seq };
  }
  const window = `SELECT max(seq) AS seq FROM (SELECT seq FROM events WHERE seq > ? ORDER BY seq LIMIT ${WINDOW})`;
  const last = db.get<{ seq: number | null }>(window, after)?.seq;
  if (!last) return { rows: [] };
  const rows = db.all<Listed>(sql("seq <= ?"), run, after, last);
  return { rows, until: rows[ROWS_MAX - 1]?.seq ?? last };
}

function withText(db: Sqlite, row: Listed): EventRow {
  return row.body === null ? (rowAt(db, row.seq) as EventRow) : row;
}

function readEntry(source: Source, run: number, row: Listed): Read<LogEntry> {
  const { seq, item, size } = row;
  const db = source.tables();
  const entry = (event: object, bytes: number): Read<LogEntry> => ({
    values: [{ seq, item, event } as LogEntry],
    bytes,
  });
  const outlined = ({ event, large }: Outline, bytes: number): Read<LogEntry> =>
    // Folding an event may read any of its values but a result.
    entry(withStored(source.reveal(event), storedFields(large, { seq }, source)), large.result ? bytes : size);

  if (row.body !== null || item === null) return entry(source.reveal(decode(withText(db, row))), size);
  const saved = db.get<{ body: string }>("SELECT body FROM outlines WHERE seq = ?", seq);
  if (saved) return outlined(parseExact(saved.body), saved.body.length);
  const event = decode(withText(db, row));
  const outline = outlineOf(event, seq);
  if (!outline) return entry(source.reveal(event), size);
  try {
    saveOutline(db, run, outline);
  } catch (error) {
    // The log can still be read on a full disk.
    if (!(error instanceof StoreFault)) throw error;
  }
  return outlined(outline, size);
}
