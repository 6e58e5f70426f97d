import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Store } from "../../src/store/store.js";
import { verify } from "../../src/store/verify.js";
import { derivedRows } from "../support/derived.js";
import { DONE } from "../support/rig.js";
import { api, scene } from "../support/scene.js";
import { holding } from "./support.js";

const PROCEDURE = {
  items: { from: "in.csv" },
  tools: { pay: { once: ["args.card"], require: [{ quota: { name: "q", add: 40, max: 130, per: "1d" } }] } },
  states: {
    work: { do: "Pay {{item.card}}.", allow: ["pay"], next: [{ to: "done", require: [{ called: "pay" }] }] },
    done: DONE,
  },
  output: { card: "item.card" },
};
const storeOf = (box) => new Store(join(box.env.PAWL_HOME, "pawl.db"));

async function payments() {
  const box = await scene({
    procedure: PROCEDURE,
    files: { "in.csv": "id,card\nA,card-of-A\nB,card-of-B\n", "more.csv": "id,card\nC,card-of-C\n" },
  });
  const access = await box.json("start");
  await box.pawl("add", "--items", "more.csv");
  const agent = api(access);
  await agent.send("brief");
  for (const key of "ABC") {
    await agent.call("other", { card: `card-of-${key}` });
    await agent.call("pay", { card: `card-of-${key}` }, `card-of-${key} `.repeat(2000));
  }
  return { box, run: access.run };
}

async function demandStillHolds(box) {
  const agent = api(await box.json("start"));
  await agent.send("brief");
  expect((await agent.call("pay", { card: "new" })).message).toContain("used 120 of its 130");
  expect((await agent.call("pay", { card: "card-of-B" })).message).toContain("have been erased");
}

test("forget leaves no byte of an item, and the log, `once` and quotas still hold", async () => {
  const { box, run } = await payments();
  const { head } = await box.json("log", "--verify");
  expect(holding(box, "card-of-B")).not.toEqual([]);
  for (const key of "BCB") expect((await box.pawl("forget", key)).code).toBe(0);
  expect([holding(box, "card-of-B"), holding(box, "card-of-C")]).toEqual([[], []]);
  expect((await box.json("results")).map(({ output }) => output.card)).toEqual(["card-of-A", undefined, undefined]);
  expect((await box.json("log", "--head", head)).ok).toBe(true);
  expect((await box.pawl("retry", "B")).err).toContain("has been erased");
  expect((await box.pawl("ui", "--export", "report.html")).code).toBe(0);
  await demandStillHolds(box);
  expect((await box.pawl("forget", "A")).err).toContain("only an item that has ended");
  expect((await box.json("forget", "--before", "0s")).erased).toEqual([{ run, count: 1 }]);

  await box.pawl("daemon", "stop");
  const store = storeOf(box);
  expect(() => store.tables.exec("DELETE FROM events")).toThrow("append-only");
  store.tables.exec("UPDATE inputs SET data = '{\"card\":1}' WHERE run = 1 AND key = 'B'");
  expect((await verify(store, run)).problem.kind).toBe("items");
  store.tables.exec("DROP TRIGGER events_never_change; UPDATE events SET payload = NULL WHERE run = 2");
  expect((await verify(store, store.latestRunIds(1)[0])).problem.kind).toBe("altered");
  store.close();
});

test("prune removes finished runs, and what they paid is remembered, by a backup and after a rebuild too", async () => {
  const { box, run } = await payments();
  box.write({ "in.csv": "id,card\nD,other\n" });
  const open = await box.json("start");
  expect((await box.pawl("prune", "--before", "30")).code).toBe(2);
  expect((await box.json("prune", "--before", "1h")).pruned).toEqual([]);
  expect((await box.json("prune", "--before", "0s", "--dry-run")).pruned).toEqual([run]);
  expect((await box.json("prune", "--before", "0s")).pruned).toEqual([run]);
  expect(holding(box, "card-of-")).toEqual([]);
  expect((await box.json("runs")).map((one) => one.run)).toEqual([open.run]);
  expect([(await box.json("log", "--verify")).ok, (await box.json("log", "--store", "--verify")).ok]).toEqual([
    true,
    true,
  ]);

  await box.pawl("backup", "copy.db");
  expect(statSync(box.path("copy.db")).mode & 0o777).toBe(0o600);
  expect((await box.pawl("backup", "copy.db")).err).toContain("already exists");
  await box.pawl("daemon", "stop");
  rmSync(box.env.PAWL_HOME, { recursive: true });
  mkdirSync(box.env.PAWL_HOME);
  copyFileSync(box.path("copy.db"), join(box.env.PAWL_HOME, "pawl.db"));
  let store = storeOf(box);
  const rows = derivedRows(store.tables);
  store.tables.exec("DROP TABLE holds; DROP TABLE items; DROP TABLE run_states");
  store.close();
  store = storeOf(box);
  expect(derivedRows(store.tables)).toEqual(rows);
  store.close();
  await demandStillHolds(box);
});

test("an item that the first release stored is erased, and its old head still verifies", async () => {
  const box = await scene();
  mkdirSync(box.env.PAWL_HOME);
  copyFileSync("test/fixtures/store-1.db", join(box.env.PAWL_HOME, "pawl.db"));
  const { head, results } = JSON.parse(readFileSync("test/fixtures/store-1.json", "utf8"));
  const { key } = results.find(({ status }) => status === "done");
  const { run } = await box.json("status");
  expect(holding(box, `"args":{"id":"${key}"}`)).not.toEqual([]);
  await box.pawl("forget", key, "--run", run);
  expect(holding(box, `{"id":"${key}"}`)).toEqual([]);
  expect((await box.json("log", "--head", head)).ok).toBe(true);
  await box.pawl("daemon", "stop");
  const store = storeOf(box);
  store.tables.exec(
    `DROP TRIGGER events_never_change; UPDATE events SET body = replace(body, '"pay"', '"may"') WHERE item = '${key}'`,
  );
  expect((await verify(store, run)).problem.kind).toBe("altered");
  store.close();
});

test.for(["shared", "isolated"])(
  "in a %s workspace its checkpoints go too, and other items keep their patches",
  async (workspace) => {
    const step = (to) => ({ allow: ["edit"], next: [{ on: "go", to, require: [{ changes: { protect: "in.csv" } }] }] });
    const procedure = {
      items: { from: "in.csv" },
      workspace,
      states: { one: step("two"), two: step("done"), done: DONE },
    };
    const box = await scene({ procedure, files: { "in.csv": "id,card\nA,card-of-A\nB,card-of-B\n" } });
    const { run, ...access } = await box.json("start");
    const agent = api(access);
    const work = async (key) => {
      for (const name of ["draft", "letter"]) {
        const folder = (await agent.send("brief")).workspace ?? box.work;
        await agent.call("edit", { path: `${name}-${key}` });
        execFileSync("sh", ["-c", `echo ${name} on card-of-${key} > ${name}-${key}`], { cwd: folder });
        await agent.send("advance", { id: `${name}${key}`, on: "go" });
      }
    };
    for (const key of "AB") await work(key);
    const root = join(box.env.PAWL_HOME, "work", run);
    const kept = () =>
      execFileSync("git", ["--git-dir", join(root, "git"), "cat-file", "--batch-all-objects", "--batch"], {
        encoding: "latin1",
      });
    expect(kept()).toContain("card-of-A");
    expect((await box.pawl("forget", "A")).code).toBe(0);
    expect([kept().includes("card-of-A"), holding(box, "card-of-A")]).toEqual([false, []]);
    expect((await box.pawl("diff", "B")).out).toContain("+letter on card-of-B");

    box.write({ "more.csv": "id\nC\n" });
    await box.pawl("add", "--items", "more.csv");
    await work("C");
    expect(box.read("letter-C")).toContain("card-of-C");
    await box.pawl("prune", "--before", "0s");
    expect(existsSync(root)).toBe(false);
  },
);
