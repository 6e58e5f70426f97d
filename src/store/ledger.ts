import type { Ledger, OnceRecord } from "../engine/ledger.js";
import { amountText, parseAmount } from "../protocol/amount.js";
import type { ItemEvent, Stamped } from "../protocol/events.js";
import type { HoldRow, StoreEvent } from "../protocol/store-events.js";
import { sha256 } from "./chain.js";
import { decode, type EventRow, type StoredEvent, tryDecode } from "./events.js";
import { strides } from "./log-pages.js";
import type { Sqlite } from "./sqlite.js";

/**
 * The table of `once` records and quota entries. A quota's rows carry a running total, so the sum over any window is
 * two lookups, however many entries it has.
 */

type HoldsChanged = Extract<ItemEvent, { type: "holds_changed" }>;

export const HOLDS_TABLE = `(
    id TEXT NOT NULL, at INTEGER NOT NULL, owner TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, run TEXT NOT NULL,
    key TEXT, agent TEXT, call TEXT, tool TEXT, server TEXT, amount TEXT, ran INTEGER NOT NULL, local INTEGER NOT NULL,
    total TEXT, PRIMARY KEY (id, at, owner)
  ) WITHOUT ROWID`;
export const HOLD_COLUMNS = "id at owner kind name run key agent call tool server amount ran local".split(" ") as Array<
  keyof HoldRow
>;
const STRIDE = 5000;

/** `tables` gives the database with the commits so far in it: those of the ledger, and those of one item. */
export function ledgerOf(tables: (run?: number, key?: string) => Sqlite): Ledger {
  return {
    once(id) {
      const sql = `SELECT holds.*, number FROM holds LEFT JOIN runs ON runs.id = run WHERE holds.id = ? ORDER BY ran DESC, at`;
      const row = tables().get<HoldRow & { number: number | null }>(sql, id);
      if (!row) return undefined;
      const { run, key, at, number } = row;
      const call = { agent: row.agent ?? "", id: row.call ?? "" };
      const record = { run, key, call, at, tool: row.tool ?? "", server: row.server ?? "", ran: row.ran === 1 };
      return number === null || key === null ? record : { ...record, ...receipt(callEvents(tables(number, key), row)) };
    },
    used: (id, after) => totalAt(tables(), id, Number.MAX_SAFE_INTEGER) - totalAt(tables(), id, after),
  };
}

/** The events of the call that a row is of, unless they have been erased. */
export function callEvents(db: Sqlite, { run, key, agent, call }: HoldRow): ItemEvent[] {
  const sql = `SELECT body, payload FROM events WHERE run = (SELECT number FROM runs WHERE id = ?) AND item = ?
    AND body ->> 'agent' = ? AND body ->> 'id' = ? ORDER BY seq`;
  const rows = db.all<StoredEvent>(sql, run, key, agent, call);
  return rows[0]?.payload ? rows.map((row) => decode<ItemEvent>(row)) : [];
}

function receipt(events: readonly ItemEvent[]): Pick<OnceRecord, "args" | "result"> {
  return {
    args: events.findLast((event) => event.type === "call_admitted")?.args,
    result: events.findLast((event) => event.type === "result_accepted")?.result,
  };
}

export function projectHolds(db: Sqlite, number: number, key: string, event: HoldsChanged, totals = true): void {
  const { agent, id: call, since: at, before, status } = event;
  const run = db.get<{ id: string }>("SELECT id FROM runs WHERE number = ?", number)?.id ?? "";
  const owner = sha256(JSON.stringify([run, key, agent, call])).slice(0, 12);
  for (const hold of event.holds) {
    const { id, kind, name } = hold;
    const own =
      hold.kind === "once"
        ? { tool: hold.tool, server: hold.server, amount: null }
        : { tool: null, server: null, amount: hold.amount };
    const flags = { ran: Number(status === "ran"), local: Number(hold.local === true) };
    if (before !== undefined) db.run("DELETE FROM holds WHERE id = ? AND at = ? AND owner = ?", id, before, owner);
    if (status !== "freed") insert(db, { id, at, owner, kind, name, run, key, agent, call, ...own, ...flags });
    if (kind === "quota" && totals) retotal(db, id, Math.min(at, before ?? at));
  }
}

export function clearHolds(db: Sqlite, { id, owner }: { id: string; owner?: string }, totals = true): void {
  const which = "FROM holds WHERE id = ?1 AND (?2 IS NULL OR owner = ?2)";
  const entry = db.get<{ at: number }>(`SELECT at ${which} AND kind = 'quota'`, id, owner ?? null);
  db.run(`DELETE ${which}`, id, owner ?? null);
  if (entry && totals) retotal(db, id, entry.at);
}

export function fillHolds(db: Sqlite): void {
  const sql = `SELECT seq, run, item, body, payload FROM events WHERE seq > ?
    AND (instr(body, '"type":"holds_') OR instr(body, '"type":"record_cleared"')) ORDER BY seq LIMIT ?`;
  for (const rows of strides<EventRow & { run: number }>(STRIDE, (last) => db.all(sql, last?.seq ?? 0, STRIDE))) {
    for (const row of rows) {
      const event = tryDecode(row) as Stamped<ItemEvent | StoreEvent> | undefined;
      if (event?.type === "holds_changed") projectHolds(db, row.run, row.item ?? "", event, false);
      if (event?.type === "holds_kept") for (const kept of event.values) insert(db, kept);
      if (event?.type === "record_cleared") clearHolds(db, event, false);
    }
  }
  for (const { id } of db.all<{ id: string }>("SELECT DISTINCT id FROM holds WHERE kind = 'quota'")) retotal(db, id, 0);
}

function insert(db: Sqlite, row: HoldRow): void {
  db.run(
    `INSERT OR REPLACE INTO holds VALUES (${"?, ".repeat(HOLD_COLUMNS.length)}NULL)`,
    ...HOLD_COLUMNS.map((name) => row[name]),
  );
}

function totalAt(db: Sqlite, id: string, at: number): bigint {
  const sql = "SELECT total FROM holds WHERE id = ? AND at <= ? ORDER BY at DESC, owner DESC LIMIT 1";
  return parseAmount(db.get<{ total: string }>(sql, id, Math.floor(at))?.total ?? "0");
}

/** An entry is nearly always added or freed at the end, so this seldom has more than a row or two to write. */
function retotal(db: Sqlite, id: string, from: number): void {
  type Row = { at: number; owner: string; amount: string };
  const next = "SELECT at, owner, amount FROM holds WHERE id = ? AND (at, owner) > (?, ?) ORDER BY at, owner LIMIT 1";
  let total = totalAt(db, id, from - 1);
  for (let row = db.get<Row>(next, id, from, ""); row; row = db.get<Row>(next, id, row.at, row.owner)) {
    total += parseAmount(row.amount);
    db.run(
      "UPDATE holds SET total = ? WHERE id = ? AND at = ? AND owner = ?",
      amountText(total),
      id,
      row.at,
      row.owner,
    );
  }
}
