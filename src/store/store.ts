import type { Entry, ItemEvent, Stamped } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { LogEntry, Result, RunDefinition } from "../protocol/operator.js";
import { openDatabase } from "./schema.js";
import type { Sqlite } from "./sqlite.js";

/** Which list an item is on. Done and skipped items are on none. The numbers are stored. */
export const LANE = { answered: 0, pending: 1, paused: 2, active: 3, waiting: 4, failed: 5 } as const;
export type Lane = keyof typeof LANE;

export interface RunRecord {
  number: number;
  id: string;
  token: string;
  definition: RunDefinition;
}

export interface RequestKey {
  agent: string;
  id: string;
  route: string;
}

/** One atomic write: events, and the projections that follow from them. */
export interface Commit {
  entries: readonly Entry[];
  runState?: object;
  items: ReadonlyArray<{ lane: Lane | null; result: Result }>;
  agents: ReadonlyArray<{ id: string }>;
  request?: { key: RequestKey; body: object };
  /** Reach the disk before returning, so that it outlives a power cut as well as a crash. */
  flush: boolean;
}

/** The log and its projections. One process at a time may have it open. */
export class Store {
  private readonly db: Sqlite;

  constructor(path: string) {
    this.db = openDatabase(path);
  }

  /** A value that is made once and then kept. */
  setting(name: string): string | undefined {
    return this.db.get<{ value: string }>("SELECT value FROM settings WHERE name = ?", name)?.value;
  }

  setSetting(name: string, value: string): void {
    this.db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value);
  }

  createRun(record: Omit<RunRecord, "number">, items: readonly Item[], opening: Commit): RunRecord {
    return this.db.transaction(() => {
      const number = this.db.run(
        "INSERT INTO runs VALUES (NULL, ?, ?, ?)",
        record.id,
        record.token,
        JSON.stringify(record.definition),
      );
      for (const [position, { key, data }] of items.entries()) {
        this.db.run(
          "INSERT INTO items VALUES (?, ?, ?, ?, ?, NULL)",
          number,
          position,
          key,
          JSON.stringify(data),
          LANE.pending,
        );
      }
      this.write(number, opening);
      return { ...record, number };
    });
  }

  commit(run: number, commit: Commit): void {
    if (commit.flush) this.db.exec("PRAGMA synchronous = FULL");
    try {
      this.db.transaction(() => this.write(run, commit));
    } finally {
      if (commit.flush) this.db.exec("PRAGMA synchronous = NORMAL");
    }
  }

  run(id: string): RunRecord | undefined {
    const row = this.db.get<{ number: number; token: string; definition: string }>(
      "SELECT * FROM runs WHERE id = ?",
      id,
    );
    return row && { number: row.number, id, token: row.token, definition: JSON.parse(row.definition) };
  }

  latestRunIds(count: number): string[] {
    return this.db.all<{ id: string }>("SELECT id FROM runs ORDER BY number DESC LIMIT ?", count).map(({ id }) => id);
  }

  runState<State>(run: number): State | undefined {
    return this.json("SELECT state AS json FROM run_states WHERE run = ?", run);
  }

  agentState<State>(run: number, id: string): State | undefined {
    return this.json("SELECT state AS json FROM agents WHERE run = ? AND id = ?", run, id);
  }

  request<Body>(run: number, { agent, id, route }: RequestKey): Body | undefined {
    return this.json(
      "SELECT body AS json FROM requests WHERE run = ? AND agent = ? AND id = ? AND route = ?",
      run,
      agent,
      id,
      route,
    );
  }

  item(run: number, key: string): Item | undefined {
    const data = this.json<Item["data"]>("SELECT data AS json FROM items WHERE run = ? AND key = ?", run, key);
    return data && { key, data };
  }

  itemEvents(run: number, key: string): Array<Stamped<ItemEvent>> {
    const rows = this.db.all<{ body: string }>(
      "SELECT body FROM events WHERE run = ? AND item = ? ORDER BY seq",
      run,
      key,
    );
    return rows.map(({ body }) => JSON.parse(body));
  }

  /** The first keys on a lane, in input order. A limit of -1 is none. */
  keys(run: number, lane: Lane, limit: number, upTo: number | null = null): string[] {
    const sql =
      "SELECT key FROM items INDEXED BY items_by_lane WHERE run = ? AND lane = ? AND position < ? ORDER BY position LIMIT ?";
    return this.db
      .all<{ key: string }>(sql, run, LANE[lane], upTo ?? Number.MAX_SAFE_INTEGER, limit)
      .map(({ key }) => key);
  }

  results(run: number, from: number, limit: number): Result[] {
    const sql = "SELECT key, result FROM items WHERE run = ? AND position >= ? ORDER BY position LIMIT ?";
    const rows = this.db.all<{ key: string; result: string | null }>(sql, run, from, limit);
    return rows.map(({ key, result }) =>
      result ? JSON.parse(result) : { key, status: "pending", output: null, reason: null },
    );
  }

  log(run: number, after: number, limit: number, key?: string): LogEntry[] {
    const [filter, values] = key === undefined ? ["", []] : ["AND item = ?", [key]];
    const sql = `SELECT seq, item, body FROM events WHERE run = ? ${filter} AND seq > ? ORDER BY seq LIMIT ?`;
    const rows = this.db.all<{ seq: number; item: string | null; body: string }>(sql, run, ...values, after, limit);
    return rows.map(({ seq, item, body }) => ({ seq, item, event: JSON.parse(body) }));
  }

  close(): void {
    this.db.close();
  }

  private write(run: number, { entries, runState, items, agents, request }: Commit): void {
    const { db } = this;
    for (const { item, event } of entries)
      db.run("INSERT INTO events VALUES (NULL, ?, ?, ?)", run, item, JSON.stringify(event));
    if (runState) db.run("INSERT OR REPLACE INTO run_states VALUES (?, ?)", run, JSON.stringify(runState));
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

  private json<T>(sql: string, ...values: Array<string | number>): T | undefined {
    const row = this.db.get<{ json: string }>(sql, ...values);
    return row && JSON.parse(row.json);
  }
}
