import { sep } from "node:path";
import { CHILDREN_FROM } from "./derived.js";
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

/** The runs whose procedures may have an irreversible tool, latest first. */
export function irreversibleRuns(store: Store): Array<Pick<RunPlace, "number" | "id">> {
  const sql = `SELECT number, id FROM runs WHERE instr(definition, 'irreversible') OR instr(definition, 'once')
    OR number IN (SELECT run FROM revisions) ORDER BY number DESC`;
  return store.tables.all(sql);
}

/** Those of `keys` that a run has begun work on. */
export function keysWithEvents(store: Store, run: number, keys: readonly string[]): string[] {
  const sql = `SELECT value FROM json_each(?) AS given
    WHERE EXISTS (SELECT 1 FROM items WHERE run = ? AND items.key = given.value AND result IS NOT NULL)`;
  return store.tables.all<{ value: string }>(sql, JSON.stringify(keys), run).map(({ value }) => value);
}

/** Every run, latest first. */
export function allRuns(store: Store): RunPlace[] {
  return store.tables.all(`${PLACES} ORDER BY number DESC`);
}

/** The runs whose ids begin with this slug, latest first, with the followed ones before the rest. Trials are left out. */
export function runsWithSlug(store: Store, slug: string): string[] {
  const sql = `SELECT id FROM runs LEFT JOIN run_states ON run = number
    WHERE id GLOB ? AND definition ->> 'rehearsal' IS NULL ORDER BY state ->> '$.dispatch.follow' IS NULL, number DESC`;
  return store.tables.all<{ id: string }>(sql, `${slug}-${"[0-9a-f]".repeat(8)}`).map(({ id }) => id);
}

/** Those of `keys` that are done items of a run's batch. */
export function doneAmong(store: Store, run: number, keys: readonly string[]): string[] {
  const sql = `SELECT key FROM items INDEXED BY items_by_key WHERE run = ? AND key IN (SELECT value FROM json_each(?))
    AND position < ? AND result ->> 'status' = 'done'`;
  return store.tables.all<{ key: string }>(sql, run, JSON.stringify(keys), CHILDREN_FROM).map(({ key }) => key);
}

/** The items of a run's batch that ended before a time, and have not been erased. */
export function endedBefore(store: Store, run: number, at: number): string[] {
  const last = "SELECT body FROM events WHERE run = items.run AND item = items.key ORDER BY seq DESC LIMIT 1";
  const sql = `SELECT key FROM items WHERE run = ? AND position < ? AND coalesce(queue, 'failed') = 'failed'
    AND (SELECT body ->> 'at' <= ? AND body ->> 'type' != 'item_erased' FROM (${last})) ORDER BY position`;
  return store.tables.all<{ key: string }>(sql, run, CHILDREN_FROM, at).map(({ key }) => key);
}

/** Every child item of a run. */
export function childKeys(store: Store, run: number): string[] {
  const sql = "SELECT key FROM items WHERE run = ? AND position >= ?";
  return store.tables.all<{ key: string }>(sql, run, CHILDREN_FROM).map(({ key }) => key);
}

/** The items of any run that repeated a call of one of these, and so quote its arguments or its result. */
export function reusers(store: Store, run: string, keys: readonly string[]): Array<{ run: string; key: string }> {
  const sql = `SELECT DISTINCT id AS run, item AS key
    FROM (SELECT run, item, coalesce(body -> 'origin', body -> '$.wait.repeat.origin') AS origin FROM events
      WHERE instr(body, '"origin":{"id":') AND payload IS NOT NULL) JOIN runs ON number = run
    WHERE origin ->> 'id' = ? AND origin ->> 'key' IN (SELECT value FROM json_each(?))`;
  return store.tables.all(sql, run, JSON.stringify(keys));
}

/** By run: the time of its last event, erasures aside. */
export function lastEventTimes(store: Store): Map<number, number> {
  const last = `SELECT max(seq) FROM events WHERE NOT instr(body, '"type":"item_erased"') GROUP BY run`;
  const rows = store.tables.all<{ run: number; at: number }>(
    `SELECT run, body ->> 'at' AS at FROM events WHERE seq IN (${last})`,
  );
  return new Map(rows.map(({ run, at }) => [run, at]));
}
