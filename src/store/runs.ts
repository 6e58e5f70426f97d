import { sep } from "node:path";
import type { Store } from "./store.js";

/** Queries across all the runs of a store. */

export interface RunPlace {
  number: number;
  id: string;
  workspace: string;
}

const PLACES = `SELECT number, id, coalesce(state ->> 'workspace', definition ->> 'workspace') AS workspace,
  definition ->> 'guard' IS NOT NULL AS guard
  FROM runs LEFT JOIN run_states ON run = number`;

/** The latest run of the nearest workspace that holds `folder`, or if there is none the latest anywhere. Those of `pawl guard` come last. */
export function latestRun(store: Store, folder: string): (RunPlace & { here: boolean }) | undefined {
  const sql = `SELECT number, id, workspace, instr(?, rtrim(workspace, ?) || ?) = 1 AS here FROM (${PLACES})
    ORDER BY here * length(workspace) DESC, guard, number DESC LIMIT 1`;
  const row = store.tables.get<RunPlace & { here: number }>(sql, folder + sep, sep, sep);
  return row && { number: row.number, id: row.id, workspace: row.workspace, here: row.here === 1 };
}

/** The runs in which some item waits for a person, or the one with this key. Oldest first. */
export function waitingRuns(store: Store, key?: string): string[] {
  const index = key === undefined ? "items_by_queue" : "items_by_key";
  const sql = `SELECT id FROM runs WHERE EXISTS (SELECT 1 FROM items INDEXED BY ${index}
    WHERE run = number AND queue IN ('waiting', 'paused') ${key === undefined ? "" : "AND key = ?"}) ORDER BY number`;
  return store.tables.all<{ id: string }>(sql, ...(key === undefined ? [] : [key])).map(({ id }) => id);
}

/** The runs whose procedures have an irreversible tool, latest first. */
export function irreversibleRuns(store: Store): Array<Pick<RunPlace, "number" | "id">> {
  return store.tables.all("SELECT number, id FROM runs WHERE instr(definition, 'irreversible') ORDER BY number DESC");
}

/** Those of `keys` that a run has begun work on. */
export function keysWithEvents(store: Store, run: number, keys: readonly string[]): string[] {
  const sql = `SELECT value FROM json_each(?) AS given
    WHERE EXISTS (SELECT 1 FROM items WHERE run = ? AND items.key = given.value AND result IS NOT NULL)`;
  return store.tables.all<{ value: string }>(sql, JSON.stringify(keys), run).map(({ value }) => value);
}
