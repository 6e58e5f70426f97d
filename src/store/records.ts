import { shortId } from "../engine/item/once.js";
import { InputError } from "../protocol/errors.js";
import type { LedgerRecord, OperatorRequest } from "../protocol/operator.js";
import type { HoldRow } from "../protocol/store-events.js";
import { callEvents, clearHolds } from "./ledger.js";
import type { Store } from "./store.js";
import { appendStoreEvent } from "./store-log.js";

/** The ledger as a person lists and corrects it. A `once` record's id names its values, and a quota entry's its call too. */

export function listRecords(store: Store, { name, key, run, limit }: OperatorRequest<"records">): LedgerRecord[] {
  const sql = `SELECT * FROM holds WHERE (?1 IS NULL OR name = ?1) AND (?2 IS NULL OR key = ?2) AND (?3 IS NULL OR run = ?3)
    AND (NOT local OR run IN (SELECT id FROM runs WHERE definition ->> 'rehearsal' IS NULL AND definition ->> 'observe' IS NOT 1))
    ORDER BY at DESC LIMIT ?4`;
  const rows = store.tables.all<HoldRow>(sql, name ?? null, key ?? null, run ?? null, limit);
  return rows.map((row) => recordOf(store, row));
}

export function clearRecord(
  store: Store,
  { id: given, reason, by }: OperatorRequest<"clearRecord">,
): LedgerRecord & { full: string } {
  const [, prefix, owner] = /^([0-9a-f]{12})(?:-([0-9a-f]{12}))?$/.exec(given.trim().toLowerCase()) ?? [];
  const sql =
    "SELECT * FROM holds WHERE id >= ?1 AND id < ?1 || 'g' AND (owner = ?2 OR (?2 IS NULL AND kind = 'once'))";
  const row = prefix && store.tables.get<HoldRow>(sql, prefix, owner ?? null);
  if (!row) throw new InputError(`there is no record "${given}". \`pawl records\` lists them.`);
  const record = recordOf(store, row);
  store.durably((db) => {
    appendStoreEvent(db, { type: "record_cleared", by, id: row.id, owner, name: row.name, reason });
    clearHolds(db, { id: row.id, owner });
  });
  return { ...record, full: row.id };
}

function recordOf(store: Store, row: HoldRow): LedgerRecord {
  const { id, owner, kind, name, run, key, amount, at } = row;
  const holds = callEvents(store.tables, row).flatMap((event) => (event.type === "holds_changed" ? event.holds : []));
  const values = holds.find((hold) => hold.id === id)?.values ?? null;
  const own =
    kind === "once"
      ? ({ id: shortId(id), status: row.ran ? "ran" : "unknown" } as const)
      : { id: `${shortId(id)}-${owner}`, amount: amount ?? "" };
  return { ...own, kind, name, values, run, key, at };
}
