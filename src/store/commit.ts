import type { Entry } from "../protocol/events.js";
import type { Result } from "../protocol/operator.js";
import type { Sqlite } from "./sqlite.js";

/** Which list an item is on. Done and skipped items are on none. The numbers are stored. */
export const LANE = { answered: 0, pending: 1, paused: 2, active: 3, waiting: 4, failed: 5 } as const;
export type Lane = keyof typeof LANE;

export interface RequestKey {
  agent: string;
  id: string;
  route: string;
}

/** One atomic write: events, and the projections that follow from them. The journal stores it as it is. */
export interface Commit {
  entries: readonly Entry[];
  runState?: object;
  items: ReadonlyArray<{ lane: Lane | null; result: Result }>;
  agents: ReadonlyArray<{ id: string }>;
  request?: { key: RequestKey; body: object };
  /** Reach the disk before returning, so that it outlives a power cut as well as a crash. */
  flush: boolean;
}

/** Writes commits into the tables, in order. The caller holds a transaction. */
export function spread(db: Sqlite, commits: ReadonlyArray<{ run: number; commit: Commit }>): void {
  const runStates = new Map<number, object>();
  for (const { run, commit } of commits) {
    const { entries, runState, items, agents, request } = commit;
    for (const { item, event } of entries)
      db.run("INSERT INTO events VALUES (NULL, ?, ?, ?)", run, item, JSON.stringify(event));
    if (runState) runStates.set(run, runState);
    for (const { lane, result } of items) {
      db.run(
        "UPDATE items SET lane = ?, result = ? WHERE run = ? AND key = ?",
        lane && LANE[lane],
        JSON.stringify(result),
        run,
        result.key,
      );
    }
    for (const agent of agents)
      db.run("INSERT OR REPLACE INTO agents VALUES (?, ?, ?)", run, agent.id, JSON.stringify(agent));
    if (request) {
      const { agent, id, route } = request.key;
      db.run(
        "INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?)",
        run,
        agent,
        id,
        route,
        JSON.stringify(request.body),
      );
    }
  }
  for (const [run, state] of runStates)
    db.run("INSERT OR REPLACE INTO run_states VALUES (?, ?)", run, JSON.stringify(state));
}
