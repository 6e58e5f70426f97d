import { setImmediate as breathe } from "node:timers/promises";
import type { Revision } from "../protocol/events.js";
import type { LogEntry, Result } from "../protocol/operator.js";
import type { Filter, ItemTotals } from "../protocol/page.js";
import { storedResult } from "./derived.js";
import { type EventRow, entryOf, rowAt } from "./events.js";
import { pageEnd } from "./log-pages.js";
import type { Value } from "./sqlite.js";
import type { Store } from "./store.js";

/** The page's queries. Those that read a whole run do it a stride at a time, so that agents are answered meanwhile. */

const STRIDE = 2000;
const ITEM_STRIDE = 100;
/** About the size of a result that is not stored, since its item has not started. */
const RESULT_ROW = 60;
/** An event of version 1 has its results in its body. */
const BODIES = "SELECT seq AS n, octet_length(body) AS size FROM events";
const ITEMS = "items LEFT JOIN item_totals USING (run, position)";

export function latestRuns(store: Store, limit: number): Array<{ number: number; id: string; workspace: string }> {
  const sql = "SELECT number, id, definition ->> 'workspace' AS workspace FROM runs ORDER BY number DESC LIMIT ?";
  return store.tables.all(sql, limit);
}

/** What a run pinned when it started, whatever has been amended since. */
export function firstRevision(store: Store, run: number): Revision | undefined {
  return store.tables.json("SELECT definition AS json FROM runs WHERE number = ?", run);
}

/** The positions of the matching items, children included, as ranges. */
export async function findItems(store: Store, run: number, filter: Filter): Promise<Array<[number, number]>> {
  const tests = testsOf(filter);
  const sql = `SELECT json_group_array(position) AS found FROM ${ITEMS}
    WHERE run = ? AND position >= ? AND position < ? ${tests.map(([test]) => `AND ${test}`).join(" ")}`;
  const values = tests.flatMap(([, ...bound]) => bound);
  const firstFrom = (position: number): number | undefined => keysFrom(store, run, position, 1)[0]?.position;
  const ranges: Array<[number, number]> = [];
  for (let from = firstFrom(0); from !== undefined; from = firstFrom(from + STRIDE)) {
    const row = store.tables.get<{ found: string }>(sql, run, from, from + STRIDE, ...values);
    for (const position of (JSON.parse(row?.found ?? "[]") as number[]).sort((a, b) => a - b)) {
      const range = ranges.at(-1);
      if (range?.[1] === position) range[1]++;
      else ranges.push([position, position + 1]);
    }
    await breathe();
  }
  return ranges;
}

export function keysFrom(
  store: Store,
  run: number,
  from: number,
  limit: number,
): Array<{ position: number; key: string }> {
  const sql = "SELECT position, key FROM items WHERE run = ? AND position >= ? ORDER BY position LIMIT ?";
  return store.tables.all(sql, run, from, limit);
}

export function itemsAt(
  store: Store,
  run: number,
  positions: number[],
): Array<{ position: number; result: Result; totals?: ItemTotals }> {
  const sql = `SELECT position, key, result, body FROM ${ITEMS}
    WHERE run = ? AND position IN (SELECT value FROM json_each(?)) ORDER BY position`;
  type Row = { position: number; key: string; result: string | null; body: string | null };
  return store.tables.all<Row>(sql, run, JSON.stringify(positions)).map(({ position, key, result, body }) => ({
    position,
    result: storedResult(key, result),
    totals: body ? JSON.parse(body) : undefined,
  }));
}

/** How many of the results from a position on make a page: at most `limit`, and fewer if their outputs are large. */
export function resultsInPage(store: Store, run: number, from: number, limit: number): number {
  const sizes = `SELECT position AS n, coalesce(octet_length(result), 0) + ${RESULT_ROW} AS size FROM items
    WHERE run = ? AND position >= ? AND position < ?`;
  const last = pageEnd(store.tables, sizes, run, from, from + limit);
  return last === undefined ? limit : last - from + 1;
}

/** A run's events of the given types, up to `seq`. */
export async function eventsOfType(store: Store, run: number, types: string[], seq: number): Promise<LogEntry[]> {
  const sql = `SELECT seq, item, body, payload FROM events WHERE seq > ? AND seq <= ? AND run = ?
    AND (${types.map(() => "instr(body, ?)").join(" OR ")}) ORDER BY seq`;
  const needles = types.map((type) => `"type":"${type}"`);
  const found: LogEntry[] = [];
  for (let after = 0; after < seq; ) {
    const most = Math.min(seq, after + STRIDE);
    const until = pageEnd(store.tables, `${BODIES} WHERE seq > ? AND seq <= ? AND run = ?`, after, most, run) ?? most;
    found.push(...store.tables.all<EventRow>(sql, after, until, run, ...needles).map(entryOf));
    after = until;
    await breathe();
  }
  return found.filter(({ event }) => types.includes(event.type));
}

/** An item's events of the given types, after the event `after`. No other event's payload is read. */
export async function itemEventsOfType(
  store: Store,
  run: number,
  key: string,
  types: readonly string[],
  after = 0,
): Promise<LogEntry[]> {
  const found: LogEntry[] = [];
  const wanted = "body ->> 'type' IN (SELECT value FROM json_each(?))";
  for await (const entry of itemEntries(store, run, key, after, wanted, JSON.stringify(types))) found.push(entry);
  return found;
}

/** The paths that an attempt's edits named after the event `after`, and how many shell commands it ran. */
export async function editingCalls(
  store: Store,
  run: number,
  key: string,
  attempt: number,
  after: number,
): Promise<{ paths: string[]; commands: number }> {
  const wanted = `body ->> 'type' = 'attempt_started'
    OR (body ->> 'type' = 'call_admitted' AND body ->> 'tool' IN ('edit', 'shell'))`;
  const paths = new Set<string>();
  let [current, commands] = [0, 0];
  for await (const { seq, event } of itemEntries(store, run, key, 0, wanted)) {
    if (event.type === "attempt_started") current = event.attempt;
    if (event.type !== "call_admitted" || current !== attempt || seq <= after) continue;
    if (event.tool === "shell") commands++;
    else if (typeof event.args.path === "string") paths.add(event.args.path);
  }
  return { paths: [...paths], commands };
}

export function eventAt(store: Store, seq: number): LogEntry | undefined {
  const row = rowAt(store.tables, seq);
  return row && entryOf(row);
}

/** Those of an item's events whose body passes the SQL `test`. */
async function* itemEntries(
  store: Store,
  run: number,
  key: string,
  after: number,
  test: string,
  ...values: Value[]
): AsyncGenerator<LogEntry> {
  const own = "WHERE run = ? AND item = ? AND seq > ?";
  const sizes = `${BODIES} ${own} ORDER BY seq LIMIT ${ITEM_STRIDE}`;
  const sql = `SELECT seq, (${test}) AS wanted FROM events ${own} AND seq <= ? ORDER BY seq LIMIT ${ITEM_STRIDE}`;
  for (let from: number | undefined = after; from !== undefined; ) {
    const until: number | undefined = pageEnd(store.tables, sizes, run, key, from);
    const last = until ?? Number.MAX_SAFE_INTEGER;
    const rows: Array<{ seq: number; wanted: number }> = store.tables.all(sql, ...values, run, key, from, last);
    for (const { seq } of rows.filter(({ wanted }) => wanted)) {
      const entry = eventAt(store, seq);
      if (entry) yield entry;
      // Its payload may have been large.
      await breathe();
    }
    from = until ?? rows[ITEM_STRIDE - 1]?.seq;
    await breathe();
  }
}

function testsOf({ status, text, procedure = "", state, refused }: Filter): Array<[string, ...Value[]]> {
  const tests: Array<[string, ...Value[]]> = [];
  if (status) tests.push(["coalesce(body ->> 'status', 'pending') = ?", status]);
  if (refused) tests.push(["body ->> 'refusals' > 0"]);
  if (state !== undefined) {
    tests.push(["body ->> 'procedure' = ?", procedure]);
    tests.push([refused ? "? IN (SELECT value FROM json_each(body, '$.refusedIn'))" : "body ->> 'state' = ?", state]);
  }
  if (text) {
    const [pattern, stored] = [anyCase(text), anyCase(JSON.stringify(text).slice(1, -1))];
    // Taking JSON apart is slow, so its text is searched first. SQLite rounds a very long number, of which that is all.
    const inValues = (json: string): [string, ...Value[]] => [
      `(${json} GLOB ? AND EXISTS (SELECT 1 FROM json_tree(${json}) WHERE iif(type IN ('true', 'false'), type, atom) GLOB ?
        OR (? AND type IN ('integer', 'real') AND typeof(atom) = 'real')))`,
      stored,
      pattern,
      Number(/^[\d.-]{6,}$/.test(text)),
    ];
    const data = `coalesce((SELECT data FROM inputs WHERE run = items.run AND position = items.position),
      (SELECT payload -> 'data' FROM events WHERE run = items.run AND item = items.key ORDER BY seq LIMIT 1))`;
    const [[inData, ...forData], [inOutput, ...forOutput]] = [inValues(data), inValues("(result -> 'output')")];
    tests.push([
      `(key GLOB ? OR ${inData} OR (result GLOB ? AND (result ->> 'reason' GLOB ? OR ${inOutput})))`,
      ...[pattern, ...forData, stored, pattern, ...forOutput],
    ]);
  }
  return tests;
}

/** A pattern for the text anywhere, in either case. SQLite's own `lower` knows only ASCII. */
function anyCase(text: string): string {
  const classes = [...text].map((character) => {
    const cases = new Set(
      [character, character.toLowerCase(), character.toUpperCase()].filter((form) => [...form].length === 1),
    );
    return cases.size > 1 || "*?[".includes(character) ? `[${[...cases].join("")}]` : character;
  });
  return `*${classes.join("")}*`;
}
