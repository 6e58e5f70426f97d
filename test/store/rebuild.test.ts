import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { post } from "../../src/client/post.js";
import { Sqlite } from "../../src/store/sqlite.js";
import { derivedTables } from "../support/derived.js";
import { review } from "../support/rig.js";
import { api, scene } from "../support/scene.js";

async function halfDone() {
  const box = await scene({ procedure: review(), files: { "ids.csv": "id\nA\nB\nC\n" } });
  const access = await box.json("start", "--items", "ids.csv");
  const agent = api(access);
  await agent.send("brief");
  await agent.call("decide", { id: "A", verdict: "early" });
  for (const tool of ["order", "delivery", "decide"]) await agent.call(tool, { id: "A", verdict: "deny" });
  await agent.send("before", { id: "open", tool: "order", args: { id: "B" } });
  const seen = async () => {
    const { counts } = await box.json("status");
    const { url, token } = JSON.parse(readFileSync(join(box.env.PAWL_HOME, "daemon.json"), "utf8"));
    const page = (route, body) => post(`${url}/ui/api/${route}`, token, { run: access.run, ...body });
    return [
      await box.json("results"),
      await box.json("log"),
      counts,
      (await page("overview")).totals,
      await page("rows", { positions: [0, 1, 2] }),
    ];
  };
  const drop = async (choose) => {
    await box.pawl("daemon", "stop");
    const db = new Sqlite(join(box.env.PAWL_HOME, "pawl.db"));
    const tables = choose(derivedTables(db));
    for (const table of tables) db.exec(`DROP TABLE ${table}`);
    db.close();
    return tables;
  };
  return { box, agent, seen, drop };
}

test("each derived table can be dropped, and nothing that a person sees changes", async () => {
  const { box, seen, drop } = await halfDone();
  const before = await seen();
  const tables = await drop((all) => all);
  expect(tables).toContain("items");
  expect(await seen()).toEqual(before);
  for (const table of tables) {
    await drop(() => [table]);
    expect(await seen(), table).toEqual(before);
  }
  expect((await box.json("log", "--verify")).ok).toBe(true);
});

test("after a rebuild an agent keeps its lease and its open call, and an admitted id is not admitted again", async () => {
  const { box, agent, drop } = await halfDone();
  await drop((all) => all);
  await box.json("status");
  expect((await agent.send("before", { id: "open", tool: "order", args: { id: "B" } })).ok).toBe(false);
  expect(await agent.send("after", { id: "open", result: { id: "B" } })).toMatchObject({ ok: true, item: "B" });
  await agent.call("delivery", { id: "B" });
  expect(await agent.call("decide", { id: "B", verdict: "deny" })).toMatchObject({ ok: true, item: "C" });
});
