import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { rebuildMissing } from "../../src/store/derived.js";
import { Sqlite } from "../../src/store/sqlite.js";
import { Store } from "../../src/store/store.js";
import { runTotals } from "../../src/store/totals.js";
import { verify } from "../../src/store/verify.js";
import { Projector } from "../../src/views/projector.js";
import { derivedRows, derivedTables } from "../support/derived.js";
import { DONE, rig } from "../support/rig.js";

function formatOne() {
  const folder = mkdtempSync(join(tmpdir(), "pawl-format-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync("test/fixtures/store-1.db", join(folder, "pawl.db"));
  return join(folder, "pawl.db");
}

function opened(path) {
  const store = new Store(path);
  onTestFinished(() => store.close());
  return store;
}

test("migrating format 1 gives the rows that its log does", () => {
  const db = opened(formatOne()).tables;
  const migrated = derivedRows(db);
  for (const table of derivedTables(db)) db.exec(`DROP TABLE ${table}`);
  rebuildMissing(db);
  expect(migrated[0]).toHaveLength(6);
  // Format 1 did not count an agent's messages.
  expect(derivedRows(db)).toMatchObject(migrated);
});

/** Opens a store, and kills itself before its nth statement. Statements that are given together are split for that. */
const DYING = `
  import { Sqlite } from "./dist/store/sqlite.js";
  import { Store } from "./dist/store/store.js";
  let left = Number(process.argv[2]);
  const { exec, run } = Sqlite.prototype;
  const step = () => --left === 0 && process.kill(process.pid, "SIGKILL");
  Sqlite.prototype.exec = function (sql) {
    for (const statement of sql.split(/;\\s*\\n/)) step() || exec.call(this, statement);
  };
  Sqlite.prototype.run = function (...args) {
    return step() || run.apply(this, args);
  };
  new Store(process.argv[1]);`;

test("a crash at any statement of the migration spoils nothing", async () => {
  const whole = opened(formatOne());
  const [id] = whole.latestRunIds(1);
  const { head } = await verify(whole, id);
  let crashes = 0;
  for (; ; crashes++) {
    const path = formatOne();
    const { signal, stderr } = spawnSync(process.execPath, [
      "--input-type=module",
      "-e",
      DYING,
      path,
      `${crashes + 1}`,
    ]);
    expect(String(stderr)).toBe("");
    if (signal === null) break;
    const store = opened(path);
    expect(derivedRows(store.tables)).toEqual(derivedRows(whole.tables));
    expect(await verify(store, id, head)).toMatchObject({ ok: true, head });
  }
  expect(crashes).toBeGreaterThan(20);
});

test("a commit that format 1 left in its journal is taken over, with a request that was half answered", () => {
  const path = formatOne();
  const db = new Sqlite(path);
  const key = { agent: "a", id: "late", route: "after" };
  const moved = { type: "item_moved", key: "untouched", lanes: ["new", "active"], statuses: ["pending", "active"] };
  const entries = [
    { item: "untouched", event: { type: "claimed", agent: "b", lease: 1, at: 1 } },
    { item: null, event: { ...moved, at: 1 } },
  ];
  const request = { key, body: { progress: { seen: null, ruling: { ok: false, text: "No." }, sheet: {} } } };
  db.run("INSERT INTO journal VALUES (NULL, 1, ?)", JSON.stringify({ entries, items: [], agents: [], request }));
  db.close();
  const store = opened(path);
  expect(store.keys(1, "active", -1)).toEqual(["begun", "untouched"]);
  expect(store.runState(1).queues).toMatchObject({ new: 0, active: 2 });
  expect(store.request(1, key).progress).toEqual({ seen: null, verdict: { ok: false, text: "No." }, sheet: {} });
});

test("what users, agents and tools said is in payloads alone", async () => {
  const check = { command: ["echo", "{{item.who}}"], as: "said" };
  const run = rig(
    {
      tools: { pay: { require: [{ approval: "Pay {{item.who}}?" }] } },
      states: {
        work: { allow: ["look", "pay"], next: [{ on: "go", to: "done", require: [{ unchanged: "**" }, check] }] },
        done: DONE,
      },
      output: { who: "item.who" },
    },
    {
      keys: ["A"],
      data: { who: "PRIVATE" },
      jobs: { command: () => ({ exit: 0, stdout: "PRIVATE", stderr: "" }), hash: () => ({ "PRIVATE.txt": "1" }) },
    },
  );
  const agent = await run.working();
  await agent.call("look", { PRIVATE: 1 }, { state: "PRIVATE" });
  await agent.call("other", { tool: "PRIVATE" });
  await agent.note("PRIVATE");
  await agent.call("pay", { id: "PRIVATE" });
  run.person("A", "approve", { text: "PRIVATE" });
  await (await run.working()).advance("go", { why: "PRIVATE" });
  expect(run.result()).toMatchObject({ status: "done", output: { who: "PRIVATE" } });
  const holding = (column) =>
    run.store.tables.all(`SELECT body ->> 'type' AS type FROM events WHERE instr(${column}, 'PRIVATE')`);
  expect(holding("body")).toEqual([]);
  expect(new Set(holding("payload").map(({ type }) => type)).size).toBeGreaterThanOrEqual(9);
});

test("a query that was read whole can be read for one row, with other values", () => {
  const db = new Sqlite(":memory:");
  const sql = "SELECT value FROM json_each('[1, 2, 3]') WHERE value >= ?";
  expect(db.all(sql, 1)).toHaveLength(3);
  expect(db.get(sql, 3).value).toBe(3);
});

test("sums of an older format are made again, once", async () => {
  const store = opened(formatOne());
  const sum = async () => {
    const projector = new Projector({ store, all: () => [] });
    await projector.close();
    return runTotals(store, 1);
  };
  const totals = await sum();
  const age = () => store.tables.exec("UPDATE run_totals SET body = json_remove(body, '$.revisions')");
  age();
  expect(await sum()).not.toHaveProperty("revisions");
  store.setSetting("totals_format", "1");
  expect([await sum(), totals.revisions]).toEqual([totals, []]);
});
