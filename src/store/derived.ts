import { evolve } from "../engine/item/evolve.js";
import { type ItemState, newItem, resultOf } from "../engine/item/state.js";
import { type AgentState, evolveAgent, evolveRun, newAgent, type RunState, UNOPENED } from "../engine/run/state.js";
import type { Entry, ItemEvent, Queue, Stamped } from "../protocol/events.js";
import { parseExact, stringify } from "../protocol/exact-json.js";
import { groupBy } from "../protocol/json.js";
import type { Result } from "../protocol/operator.js";
import { type EventRow, tryDecode } from "./events.js";
import { fillHolds, HOLDS_TABLE } from "./ledger.js";
import { entryPages, pageEnd } from "./log-pages.js";
import { OUTLINES_TABLE } from "./outlines.js";
import type { Sqlite } from "./sqlite.js";

/** The tables that follow from the log. One that is missing when the store is opened is made again from it. */

export interface ItemRow {
  queue: Queue | null;
  result: Result;
  child?: boolean;
}

/** Children's positions start here, which leaves the batch room to grow. */
export const CHILDREN_FROM = 2 ** 40;
/** Events in memory at a time. */
const STRIDE = 5000;

/** Tables are listed together where one is of no use without the others. */
const DERIVED: Array<{ tables: Record<string, string>; fill?(db: Sqlite): void }> = [
  { tables: { outlines: OUTLINES_TABLE } },
  {
    tables: {
      items: `(
          run INTEGER NOT NULL, position INTEGER NOT NULL, key TEXT NOT NULL, queue TEXT, result TEXT,
          PRIMARY KEY (run, position)
        ) WITHOUT ROWID;
        CREATE UNIQUE INDEX items_by_key ON items (run, key);
        CREATE INDEX items_by_queue ON items (run, queue, position) WHERE queue IS NOT NULL`,
    },
    fill: fillItems,
  },
  {
    tables: {
      run_states: "(run INTEGER PRIMARY KEY, state TEXT NOT NULL)",
      agents: "(run INTEGER NOT NULL, id TEXT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (run, id)) WITHOUT ROWID",
    },
    fill: fillRuns,
  },
  {
    tables: {
      requests: `(
          run INTEGER NOT NULL, agent TEXT NOT NULL, id TEXT NOT NULL, route TEXT NOT NULL, body TEXT NOT NULL,
          PRIMARY KEY (run, agent, id, route)
        ) WITHOUT ROWID`,
    },
    // The log has no replies. A result still finds its item, and an admitted id that is sent again is refused.
    fill: (db) =>
      db.exec(`INSERT OR REPLACE INTO requests
        SELECT run, body ->> 'agent', body ->> 'id', 'before', json_object('admitted', item) FROM events
        WHERE CASE WHEN json_valid(body) THEN body ->> 'type' = 'call_admitted' END ORDER BY seq`),
  },
  { tables: { holds: HOLDS_TABLE }, fill: fillHolds },
  {
    // The event that holds each amended run's latest revision.
    tables: { revisions: "(run INTEGER PRIMARY KEY, seq INTEGER NOT NULL)" },
    fill: (db) =>
      db.exec(`INSERT INTO revisions SELECT run, max(seq) FROM events
        WHERE item IS NULL AND instr(body, '"type":"run_amended"') GROUP BY run`),
  },
  {
    // The events that a webhook has yet to take. The log doesn't say which it has taken, so none is sent again.
    tables: {
      outbox:
        "(seq INTEGER PRIMARY KEY, run INTEGER NOT NULL, tries INTEGER NOT NULL, due INTEGER NOT NULL, problem TEXT)",
    },
  },
  {
    // The page's projector fills these in the background.
    tables: {
      run_totals: "(run INTEGER PRIMARY KEY, body TEXT NOT NULL)",
      item_totals: `(
          run INTEGER NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, position)
        ) WITHOUT ROWID`,
      totals_cursor: "(id INTEGER PRIMARY KEY, seq INTEGER NOT NULL)",
    },
  },
];

export function rebuildMissing(db: Sqlite): void {
  const present = new Set(db.all<{ name: string }>("SELECT name FROM sqlite_master").map(({ name }) => name));
  for (const { tables, fill } of DERIVED) {
    if (Object.keys(tables).every((name) => present.has(name))) continue;
    db.transaction(() => {
      for (const [name, columns] of Object.entries(tables))
        db.exec(`DROP TABLE IF EXISTS ${name}; CREATE TABLE ${name} ${columns}`);
      fill?.(db);
    });
  }
}

/** Brings the states of a run and of its agents up to date with its newest events. */
export function projectRun(db: Sqlite, run: number, entries: readonly Entry[]): void {
  const agents = new Map<string, AgentState>();
  for (const { item, event } of entries) {
    if (item !== null || !("agent" in event)) continue;
    const before = agents.get(event.agent) ?? agentState(db, run, event.agent) ?? newAgent(event.agent);
    agents.set(event.agent, evolveAgent(before, event));
  }
  for (const [id, agent] of agents) db.run("INSERT OR REPLACE INTO agents VALUES (?, ?, ?)", run, id, stringify(agent));
  db.run(
    "INSERT OR REPLACE INTO run_states VALUES (?, ?)",
    run,
    stringify(entries.reduce(evolveRun, runState(db, run))),
  );
}

export function runState(db: Sqlite, run: number): RunState {
  return db.json("SELECT state AS json FROM run_states WHERE run = ?", run) ?? UNOPENED;
}

export function agentState(db: Sqlite, run: number, id: string): AgentState | undefined {
  return db.json("SELECT state AS json FROM agents WHERE run = ? AND id = ?", run, id);
}

/** An item that has no row yet goes last among the children, or last in the batch. */
export function projectItem(db: Sqlite, run: number, { queue, result, child }: ItemRow): void {
  const [from, until] = child ? [CHILDREN_FROM, 2 * CHILDREN_FROM] : [0, CHILDREN_FROM];
  const next = `SELECT coalesce(max(position) + 1, ${from}) FROM items WHERE run = ?1 AND position >= ${from} AND position < ${until}`;
  const sql = `INSERT INTO items VALUES (?1, (${next}), ?2, ?3, ?4)
    ON CONFLICT (run, key) DO UPDATE SET queue = ?3, result = ?4`;
  db.run(sql, run, result.key, queue, stringify(result));
}

/** The result in an item's row. One that has not started has none stored. */
export function storedResult(key: string, text: string | null): Result {
  return text ? parseExact(text) : { key, status: "pending", output: null, reason: null };
}

export function refoldItem(db: Sqlite, run: number, key: string): void {
  let item: ItemState = newItem({ key, data: {} });
  for (const page of entryPages({ tables: () => db, reveal: (value) => value }, { run, key }, true))
    for (const { event } of page) item = evolve(item, event as Stamped<ItemEvent>);
  projectItem(db, run, { queue: item.queue, result: resultOf(item), child: item.origin !== null });
}

function fillItems(db: Sqlite): void {
  db.exec("INSERT INTO items SELECT run, position, key, 'new', NULL FROM inputs");
  const sql = "SELECT run, item FROM events WHERE item IS NOT NULL AND run > 0 GROUP BY run, item ORDER BY min(seq)";
  for (const { run, item } of db.all<{ run: number; item: string }>(sql)) refoldItem(db, run, item);
}

function fillRuns(db: Sqlite): void {
  type Row = EventRow & { run: number };
  const next = "FROM events WHERE seq > ? AND run > 0";
  const sizes = `SELECT seq AS n, octet_length(body) AS size ${next} ORDER BY seq LIMIT ${STRIDE}`;
  // Of an item's events, a run's state takes only names and numbers.
  const sql = `SELECT seq, run, item, body, iif(item IS NULL, payload, NULL) AS payload ${next} AND seq <= ?
    ORDER BY seq LIMIT ${STRIDE}`;
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: Row[] = db.all<Row>(sql, after, pageEnd(db, sizes, after) ?? Number.MAX_SAFE_INTEGER);
    for (const [run, own] of groupBy(rows, (row) => row.run)) {
      const entries = own.map((row) => ({ item: row.item, event: tryDecode(row) }));
      projectRun(db, run, entries.filter(({ event }) => event) as Entry[]);
    }
    after = rows.at(-1)?.seq;
  }
}
