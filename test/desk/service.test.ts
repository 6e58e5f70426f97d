import { expect, onTestFinished, test, vi } from "vitest";
import { Router } from "../../dist/api/router.js";
import { drive } from "../../src/cli/drive.js";
import { Connection } from "../../src/mcp/upstream/connection.js";
import { Servers } from "../../src/mcp/upstream/servers.js";
import { Runner } from "../../src/runner/runner.js";
import { desk } from "../files/support.js";
import { committing, repository } from "../support/commits.js";
import { guarded } from "../support/rig.js";
import { EVENTUALLY, TOOLS } from "../support/scene.js";
import { listening, post } from "./support.js";

/** What a run that stays up meets in time. All of it runs in this process. */

const office = () => desk({}, { repository: false });
const runnerOf = (pid) => ({ pid, launch: { agent: "test/m", args: [], jobs: 1 } });

test.for([true, false])("an abort ends a runner that waits for its provider (followed: %s)", async (follow) => {
  const run = await office().open(guarded());
  const access = await run.resume({ dispatch: { fresh: 1, upTo: null, follow, runner: runnerOf(process.pid) } });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  let outcome: unknown;
  void new Runner({
    operator: { pid: 0, call: run.call, gate: () => run.session().run.handle },
    access,
    briefing: await run.call("briefing"),
    driver: { work: async () => ({ problem: "usage limit", transient: true, resetsAt: Date.now() + 3_600_000 }) },
    jobs: 1,
    signal: stop.signal,
    onProgress() {},
    say() {},
    expectsAnswer: async () => false,
  })
    .run()
    .then(({ status }) => {
      outcome = status;
    });
  await expect.poll(() => run.session().sleep, EVENTUALLY).toBeDefined();
  await run.call("abort");
  await expect.poll(() => outcome, EVENTUALLY).toMatchObject({ status: "incomplete", code: "aborted" });
});

test.for([
  ["refund-desk-for-the-european-union-de", "refund-desk-for-the-european-union-fr"],
  ["返金", "請求"],
  ["Refund desk", "refund_desk"],
])("the address of %s is not that of %s", async (names) => {
  const place = office();
  const runs = [];
  for (const name of names) runs.push(await place.open({ name, ...guarded() }, []));
  const { port } = await listening(new Router(place.sessions(), "token", {}).serve);
  const send = async (name, id) =>
    (await post(`http://127.0.0.1:${port}/intake/${encodeURIComponent(name)}`, "token", { id })).status;
  expect([await send(names[0], "A"), await send(names[1], "B"), await send(`${names[0]}!`, "C")]).toEqual([
    200, 200, 404,
  ]);
  await send(runs[1].id.slice(0, -9), "D");
  expect(runs.map((run) => run.events("item_added").map(({ item }) => item))).toEqual([["A"], ["B", "D"]]);
});

test("new items are still named by the run's column once its first items are erased", async () => {
  const keys = Array.from({ length: 21 }, (_, i) => `R${i}`);
  const run = await office().open(guarded(), keys);
  for (const key of keys.slice(0, -1)) await run.act(key, "skip");
  await run.call("forget", { before: 0 });
  expect((await run.call("intake")).spec.key).toBe("id");
});

test("forget --before erases no item that is retried meanwhile", async () => {
  const run = await office().open(guarded(), ["A", "B"]);
  for (const key of "AB") await run.act(key, "abort");
  const forgetting = run.call("forget", { before: 0 });
  run.session().run.execute({ type: "act", key: "A", act: { act: "retry" }, by: "tester" });
  await expect(forgetting).rejects.toThrow("A is pending");
  expect((await run.call("forget", { before: 0 })).erased).toEqual([{ run: run.id, count: 1 }]);
  expect([run.item("A").data, run.item("B").data]).toEqual([{ id: "A" }, {}]);
});

test("forget --before, given again, erases the files that it had not come to", async () => {
  const repo = repository();
  const run = await repo.open(committing(), ["A"]);
  await (await run.agent()).shell("echo card-of-$((6 * 7)) > src/a");
  await run.act("A", "abort");
  await run.session().files.sweep();
  const kept = () => repo.sh(`git --git-dir=${repo.home}/work/${run.id}/git cat-file --batch-all-objects --batch`);
  const { worktrees } = run.session();
  const { inTurn } = worktrees;
  const cut = vi
    .spyOn(worktrees, "inTurn")
    .mockImplementation((job) =>
      run.events("item_erased").length > 0 ? Promise.reject(new Error("cut off")) : inTurn.call(worktrees, job),
    );
  await expect(run.call("forget", { before: 0 })).rejects.toThrow("cut off");
  cut.mockRestore();
  expect(kept()).toContain("card-of-42");
  await run.call("forget", { before: 0 });
  expect([kept().includes("card-of-42"), await run.call("kept")]).toEqual([false, []]);
  expect((await run.call("forget", { before: 0 })).erased).toEqual([]);
});

test.for([
  ["a NUL", "Pay\0 this?"],
  ["too much for a variable", `Pay ${"€".repeat(50_000)} this?`],
])("--notify tells of a question that holds %s", async ([, text]) => {
  const place = office();
  const run = await place.open(guarded());
  run.session().record.definition.notify = 'echo "$PAWL_MESSAGE" > told';
  await (await run.agent()).send("ask", { id: "1", text });
  await expect.poll(() => place.read("told"), EVENTUALLY).toMatch(/^Pay.* this\?\n$/s);
});

test("a server that once hung at its start takes the next call", async () => {
  const { work, env } = office();
  const servers = new Servers(TOOLS, work, () => env);
  const timeout = new Error("Request timed out", { cause: { code: "REQUEST_TIMEOUT" } });
  const open = vi.spyOn(Connection, "open").mockRejectedValueOnce(timeout);
  onTestFinished(() => {
    open.mockRestore();
    return servers.close();
  });
  const call = async () => (await servers.call(`${Object.keys(TOOLS)[0]}.echo`, { text: "up" })).report;
  expect(await call()).toMatchObject({ outcome: "not_run" });
  // A listing is for all servers, so it doesn't wait for this one.
  expect((await servers.catalog()).problems).toEqual([expect.stringContaining("timed out")]);
  expect((await call()).error).toBeUndefined();
});

test("a runner that leaves late does not stop the run of the one that has taken over", async () => {
  const run = await office().open(guarded());
  await run.resume({ dispatch: { fresh: 1, upTo: null, follow: true, runner: runnerOf(process.pid) } });
  const leave = (pid) => run.call("detach", { pid, reason: "it was interrupted" });
  expect((await leave(process.pid + 1)).following).toBe(true);
  expect((await leave(process.pid)).following).toBeUndefined();
});

test("a service resumes its followed run, and not a batch that was run there since", async () => {
  const place = office();
  const service = await place.open(guarded());
  await service.resume({ dispatch: { fresh: 1, upTo: null, follow: true, runner: runnerOf(process.pid) } });
  await service.call("detach", { reason: "it was interrupted" });
  const batch = await place.open(guarded());
  const { definition } = batch.session().record;
  const latest = (follow) => batch.call("latestOf", { ...definition, follow });
  expect([await latest(true), await latest(undefined)]).toEqual([service.id, batch.id]);
});

test.for([
  [true, 4],
  [undefined, 3],
])("a runner that breaks off (followed: %s) gives exit code %i", async ([follow, code]) => {
  const run = await office().open(guarded());
  const dispatch = { fresh: 1, upTo: null, follow, runner: runnerOf(process.pid) };
  const operator = {
    call: (route, body) => (route === "progress" ? Promise.reject(new Error("disk I/O error")) : run.call(route, body)),
    gate: () => run.session().run.handle,
    results: () => [],
  };
  for (const stream of ["log", "error"]) {
    const printing = vi.spyOn(console, stream).mockImplementation(() => {});
    onTestFinished(() => printing.mockRestore());
  }
  const driver = { offers: [], work: async () => ({}) };
  expect(await drive(operator, await run.resume({ dispatch }), driver, dispatch, { json: true })).toBe(code);
  expect((await run.call("status")).reason).toBe("disk I/O error");
});
