import { setImmediate as breathe } from "node:timers/promises";
import { parseExact } from "../protocol/exact-json.js";
import type { LogEntry, Result } from "../protocol/operator.js";
import type { Filter, ItemTotals } from "../protocol/page.js";
import { type EventRow, entryOf } from "./events.js";
import type { Value } from "./sqlite.js";
import type { Store } from "./store.js";

/** The page's queries. Those that read a whole run do it a stride at a time, so that agents are answered meanwhile. */

const STRIDE = 2000;
const ITEMS = "items LEFT JOIN item_totals USING (run, position)";

export function latestRuns(store: Store, limit: number): Array<{ number: number; id: string }> {
  return store.tables.all("SELECT number, id FROM runs ORDER BY number DESC LIMIT ?", limit);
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
    result: result ? parseExact(result) : { key, status: "pending", output: null, reason: null },
    totals: body ? JSON.parse(body) : undefined,
  }));
}

/** A run's events of the given types, up to `seq`. */
export async function eventsOfType(store: Store, run: number, types: string[], seq: number): Promise<LogEntry[]> {
  const sql = `SELECT seq, item, body, payload FROM events WHERE seq > ? AND seq <= ? AND run = ?
    AND (${types.map(() => "instr(body, ?)").join(" OR ")}) ORDER BY seq`;
  const needles = types.map((type) => `"type":"${type}"`);
  const found: LogEntry[] = [];
  for (let after = 0; after < seq; after += STRIDE) {
    const rows = store.tables.all<EventRow>(sql, after, Math.min(seq, after + STRIDE), run, ...needles);
    found.push(...rows.map(entryOf));
    await breathe();
  }
  return found.filter(({ event }) => types.includes(event.type));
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
    const stored = JSON.stringify(text).slice(1, -1);
    const outcome = "(result ->> 'output' GLOB ? OR result ->> 'reason' GLOB ?)";
    const data = `coalesce((SELECT data FROM inputs WHERE run = items.run AND position = items.position),
      (SELECT payload -> 'data' FROM events WHERE run = items.run AND item = items.key ORDER BY seq LIMIT 1))`;
    tests.push([
      `(key GLOB ? OR ${data} GLOB ? OR (result GLOB ? AND ${outcome}))`,
      ...[text, stored, stored, stored, text].map(anyCase),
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
