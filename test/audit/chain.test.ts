import { createHash } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sqlite } from "../../src/store/sqlite.js";
import { Store } from "../../src/store/store.js";
import { verify } from "../../src/store/verify.js";
import { review } from "../support/rig.js";
import { api, scene } from "../support/scene.js";

const UNLOCK = "DROP TRIGGER events_never_change; DROP TRIGGER events_never_go";
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const note = (item, text) => ({ item, event: { type: "noted", text, at: 1 } });
const commit = (entries, items = []) => ({ entries, items });

/** Events 1 to 5 and 7 to 8 are the run's. Event 6 is another run's. */
function recorded() {
  const store = new Store(":memory:");
  const open = (id) =>
    store.createRun(
      { id, token: "", definition: { source: { text: "allow: [read]" } } },
      ["A", "B"].map((key) => ({ key, data: { total: 10 } })),
      { fresh: 0, upTo: null, runner: null },
      0,
    ).number;
  const run = open("run");
  store.commit(run, commit([note("A", "one"), note("A", "two \0 \ud800 é"), note("B", "three"), note("B", "four")]));
  open("other");
  const outcome = { status: "failed", output: { paid: 1 }, reason: null };
  const ended = { item: "A", event: { type: "ended", ...outcome, at: 2 } };
  store.commit(run, commit([ended, note("B", "five")], [{ queue: "failed", result: { key: "A", ...outcome } }]));
  store.tables.exec(UNLOCK);
  return { store, run };
}

/** What someone who knows the formulas would do. It follows docs/audit.md, and shares no code with the store. */
function rechain(db) {
  const { id, definition } = db.get("SELECT * FROM runs WHERE number = 1");
  const items = db.all("SELECT key, data FROM inputs WHERE run = 1 ORDER BY position");
  const pinned = [
    sha256(definition),
    sha256(items.map(({ key, data }) => `${JSON.stringify(key)}\n${data}\n`).join("")),
  ];
  let head = sha256([id, ...pinned].join("\n"));
  const events = db.all("SELECT seq, item, body, payload FROM events WHERE run = 1 ORDER BY seq");
  for (const [i, { seq, item, body: stored, payload }] of events.entries()) {
    const body = payload === null ? stored : stored.replace(JSON.parse(stored).digest, sha256(payload));
    head = sha256([head, JSON.stringify(item), body].join("\n"));
    db.run("UPDATE events SET hash = unhex(?), link = ?, body = ? WHERE seq = ?", head, i + 1, body, seq);
  }
  db.run(
    "UPDATE chains SET definition = ?, items = ?, links = ?, head = ? WHERE run = 1",
    ...pinned,
    events.length,
    head,
  );
  return head;
}

test("an untouched chain verifies, and its head is the one that the documented formulas give", async () => {
  const { store } = recorded();
  const found = await verify(store, "run");
  expect(found).toMatchObject({ ok: true, events: 7, seq: 8, problem: null });
  expect(found.head).toBe(rechain(store.tables));
});

test.for([
  ["a changed body", "UPDATE events SET body = replace(body, 'noted', 'woken') WHERE seq = 4", "altered", 4],
  ["a changed payload", "UPDATE events SET payload = replace(payload, 'three', 'tree') WHERE seq = 4", "altered", 4],
  ["a removed payload", "UPDATE events SET payload = NULL WHERE seq = 4", "altered", 4],
  ["an added payload", `UPDATE events SET payload = '{"total":1}' WHERE seq = 1`, "altered", 1],
  ["two changed bodies", "UPDATE events SET body = body || ' ' WHERE seq IN (3, 7)", "altered", 3],
  ["a body that is not JSON", "UPDATE events SET body = 'x' WHERE seq = 1", "altered", 1],
  ["an event moved to another item", "UPDATE events SET item = 'B' WHERE seq = 2", "altered", 2],
  ["a changed hash", "UPDATE events SET hash = zeroblob(32) WHERE seq = 8", "altered", 8],
  ["a deleted event", "DELETE FROM events WHERE seq = 3", "missing", 4],
  ["a deleted first event", "DELETE FROM events WHERE seq = 1", "missing", 2],
  [
    "a deleted event, renumbered",
    "DELETE FROM events WHERE seq = 3; UPDATE events SET link = link - 1 WHERE seq > 3",
    "altered",
    4,
  ],
  ["an event moved to another run", "UPDATE events SET run = 2 WHERE seq = 5", "missing", 7],
  [
    "two swapped events",
    "UPDATE events SET seq = 0 WHERE seq = 3; UPDATE events SET seq = 3 WHERE seq = 4; UPDATE events SET seq = 4 WHERE seq = 0",
    "reordered",
    3,
  ],
  [
    "a repeated event",
    "INSERT INTO events SELECT 900000, run, item, link, hash, body, payload FROM events WHERE seq = 8",
    "added",
    900000,
  ],
  ["a cut end", "DELETE FROM events WHERE seq > 6", "truncated", null],
  ["no events at all", "DELETE FROM events", "truncated", null],
  ["no chain", "DELETE FROM chains", "rewritten", null],
  ["a changed procedure", "UPDATE runs SET definition = replace(definition, 'read', 'edit')", "procedure", null],
  ["a changed item", `UPDATE inputs SET data = '{"total":1}' WHERE key = 'B'`, "items", null],
  ["a deleted item", "DELETE FROM items WHERE key = 'B'", "items", null],
  ["a deleted input", "DELETE FROM inputs WHERE key = 'B'", "items", null],
  ["an added item", "INSERT INTO items VALUES (1, 2, 'C', 'new', NULL)", "items", null],
  ["a failure made a success", "UPDATE items SET result = replace(result, 'failed', 'done')", "result", null],
  ["a failure made pending", "UPDATE items SET result = NULL", "result", null],
  ["a changed output", "UPDATE items SET result = replace(result, ':1', ':2')", "result", null],
])("%s is found", async ([, sql, kind, seq]) => {
  const { store } = recorded();
  store.tables.exec(sql);
  expect(await verify(store, "run")).toMatchObject({ ok: false, problem: { kind, seq } });
});

test.for([
  ["an event", "UPDATE events SET payload = replace(payload, 'three', 'tree')"],
  ["the end", "DELETE FROM events WHERE seq = 8"],
  ["the procedure", "UPDATE runs SET definition = replace(definition, 'read', 'edit')"],
])("a chain that was made again after changing %s is found only by a head that was kept", async ([, sql]) => {
  const { store } = recorded();
  const { head } = await verify(store, "run");
  store.tables.exec(sql);
  rechain(store.tables);
  expect((await verify(store, "run")).ok).toBe(true);
  expect((await verify(store, "run", head)).problem?.kind).toBe("rewritten");
});

test("a run that goes on while it is verified is intact, and an earlier head stays good", async () => {
  const { store, run } = recorded();
  const { head } = await verify(store, "run");
  store.commit(run, commit(Array.from({ length: 1500 }, (_, i) => note("B", `${i}`))));
  let over = false;
  const verifying = verify(store, "run", head).finally(() => {
    over = true;
  });
  for (let i = 0; i < 12 && !over; i++) {
    const result = { key: "B", status: "done", output: { i }, reason: null };
    store.commit(run, commit([{ item: "B", event: { type: "ended", ...result, at: 3 } }], [{ queue: null, result }]));
    await new Promise(setImmediate);
  }
  expect(await verifying).toMatchObject({ ok: true, problem: null });
});

test("pawl log --verify holds across a crash and a retry, and names an event that was then altered", async () => {
  const box = await scene({ procedure: review(), files: { "ids.csv": "id\nA\nB\n" } });
  const agent = api(await box.json("start", "--items", "ids.csv"));
  await agent.send("brief");
  for (const tool of ["order", "delivery", "decide"]) await agent.call(tool, { id: "A", verdict: "deny" });
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  await box.pawl("retry", "A");
  const { ok, head } = await box.json("log", "--verify");
  expect(ok).toBe(true);
  const { seq } = (await box.json("log")).find(({ tool }) => tool === "decide");

  await box.pawl("daemon", "stop");
  const db = new Sqlite(join(box.env.PAWL_HOME, "pawl.db"));
  db.exec(`${UNLOCK}; UPDATE events SET payload = replace(payload, 'deny', 'approve') WHERE seq >= ${seq}`);
  db.close();
  const { code, out } = await box.pawl("log", "--verify", "--head", head);
  expect([code, out]).toEqual([1, expect.stringContaining(`event ${seq} (item A) was altered`)]);
  expect(await box.pawl("log", "--head", "abc")).toMatchObject({ code: 2, err: expect.stringContaining("64 hex") });
});
