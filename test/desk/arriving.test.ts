import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { VERSION } from "../../src/protocol/version.js";
import { DONE } from "../support/rig.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";
import { listening, NO_MODEL, paid, post, service, unattended } from "./support.js";

test("add takes new keys in any column order, adds none of a file with a bad row, and reopens a finished run", async () => {
  const procedure = unattended({}, { items: { types: { sum: "number" } }, output: { sum: "item.sum" } });
  const box = await scene({
    procedure,
    files: {
      "first.csv": "id,sum\nA,1\n",
      "more.csv": "Sum;ID\n2,5;B\n9;A\n",
      "type.csv": "id,sum\nC,1\nD,many\n",
      "twice.csv": "id,sum\nC,1\nC,2\n",
      "lacks.json": '[{"id": "C", "sum": 1}, {"id": "D"}]',
    },
  });
  await box.pawl("run", "--items", "first.csv", ...NO_MODEL);
  const bad = await Promise.all(
    ["type.csv", "twice.csv", "lacks.json"].map((file) => box.pawl("add", "--items", file)),
  );
  expect(bad.map(({ code, err }) => [code, /row 3|element 2/.test(err)])).toEqual(Array(3).fill([2, true]));
  expect(await box.json("add", "--items", "more.csv")).toEqual({ added: 1, known: 1 });
  await box.pawl("daemon", "stop");
  expect((await box.pawl("resume")).code).toBe(0);
  expect((await box.json("results", "--status", "done")).map(({ output }) => output.sum)).toEqual([1, 2.5]);

  box.write({ "first.csv": "id,sum\nA,1\nB,2\nC,3\n" });
  const again = await box.pawl("run", "--items", "first.csv", "--skip-done", ...NO_MODEL);
  expect(again.err).toContain("leaves out 2 items");
  expect((await box.pawl("run", "--items", "first.csv", ...NO_MODEL)).err).not.toContain("makes them again");
  expect((await box.json("runs")).map(({ counts }) => counts.done)).toEqual([3, 1, 2]);
  expect(await box.json("run", "--items", "first.csv", "--skip-done", ...NO_MODEL)).toMatchObject({
    status: "finished",
    counts: { total: 0 },
  });
  expect(paid(box)).toEqual(["A", "B", "C"]);
  expect((await box.json("log", "--verify")).ok).toBe(true);
});

test("--poll reports a source that fails, tries again, and goes on after an answer and after SIGTERM", async () => {
  const box = await scene({ procedure: unattended({ require: [{ approval: "Pay?", if: "item.id == 'B'" }] }) });
  const command = ["run", "--items", "in.csv", "--poll", "0.1s", "--resume", ...NO_MODEL];
  const first = service(box, ...command);
  await expect.poll(() => first.seen.err, EVENTUALLY).toContain("in.csv does not exist");
  box.write({ "in.csv": "id\nA\nB\n" });
  await expect.poll(() => box.json("inbox"), EVENTUALLY).toMatchObject([{ key: "B" }]);
  expect((await box.pawl("resume")).err).toContain("already being driven");
  await box.pawl("approve", "B");
  await expect.poll(() => paid(box), EVENTUALLY).toEqual(["A", "B"]);
  expect((await box.json("prune", "--before", "0s")).pruned).toEqual([]);
  expect((await first.stop()).code).toBe(0);

  box.write({ "in.csv": "id\nB\nC\n" });
  const second = service(box, ...command);
  await expect.poll(() => paid(box), EVENTUALLY).toEqual(["A", "B", "C"]);
  expect(await box.json("runs")).toMatchObject([{ following: true, counts: { total: 3 } }]);
  await box.pawl("abort");
  expect(await second.done).toMatchObject({ code: 0, out: expect.stringContaining("because it was aborted") });
});

test("after a reboot, a run is taken up though another process has its runner's id", async () => {
  const box = await scene({ procedure: unattended(), files: { "in.csv": "id\nA\n" } });
  const { run } = await box.json("start", "--items", "in.csv");
  const { url, token } = JSON.parse(box.read("../state/daemon.json"));
  const runner = { pid: process.pid, launch: { agent: "ollama/none", args: [], jobs: 1 } };
  await post(`${url}/operator/resume`, token, {
    run,
    env: {},
    dispatch: { fresh: 1, upTo: null, follow: true, runner },
  });
  await box.pawl("daemon", "stop");
  await box.pawl("daemon", "start");
  expect((await fetch(`${url}/health/test`)).status).toBe(503);
  expect((await box.pawl("resume", ...NO_MODEL)).code).toBe(0);
});

test("SIGTERM waits for a payment that is under way", async () => {
  const pay = {
    enter: [{ command: "touch began; sleep 1; echo $PAWL_KEY >> paid", once: "item.value" }],
    next: [{ to: "done" }],
  };
  const box = await scene({ procedure: { states: { pay, done: DONE } }, files: { "in.txt": "A\nB\n" } });
  for (const expected of ["A\n", "A\nB\n"]) {
    rmSync(box.path("began"), { force: true });
    const runner = service(box, "run", "--items", "in.txt", "--follow", ...NO_MODEL);
    await expect.poll(() => box.read("began"), EVENTUALLY).toBe("");
    await runner.stop();
    expect(box.read("paid")).toBe(expected);
    expect(await box.json("inbox")).toEqual([]);
  }
});

test("run some, find a wrong guard, amend, retry the failures and finish, with nothing paid twice", async () => {
  const file = (most, more) =>
    stringify({
      pawl: 1,
      name: "test",
      ...unattended({ require: [{ that: `int(item.id) <= ${most}` }] }, { params: { a: 1, b: 1 }, ...more }),
    });
  const box = await scene({
    files: { "procedure.yaml": file(7), "in.csv": `id\n${Array.from({ length: 200 }, (_, i) => i + 1).join("\n")}` },
  });
  await box.pawl("run", "--items", "in.csv", "--limit", "10", "--param", "a=5", ...NO_MODEL);
  for (const [text, cause] of [
    [file("1 +"), "procedure.yaml:"],
    [file("item.nope"), 'no item has a column "nope"'],
    [file(200, { servers: { t: { command: "nope" } } }), 'server "t"'],
    [file(200, { workspace: "isolated" }), "can't change workspace"],
  ]) {
    box.write({ "procedure.yaml": text });
    expect(await box.pawl("amend")).toMatchObject({ code: 2, err: expect.stringContaining(cause) });
  }
  box.write({ "procedure.yaml": file(200, { params: { a: 2, b: 2 }, output: { sum: "params.a + params.b" } }) });
  expect((await box.pawl("retry", "8")).err).toContain("differs from the procedure that this run follows");
  const { out } = await box.pawl("amend");
  expect(out).toMatch(/^-.*<= 7\n\+.*<= 200$/m);
  expect(out).toContain("param b: 1 → 2");
  expect(await box.json("amend")).toEqual({ revision: 2 });
  expect((await box.json("retry", "--failed")).retried).toEqual(["9", "10"]);
  await box.pawl("daemon", "stop");
  expect(await box.pawl("resume")).toMatchObject({ code: 0, err: expect.not.stringContaining("differs") });
  const results = await box.json("results");
  expect([results[6], results[7]]).toMatchObject([{ revision: 1 }, { revision: 2, output: { sum: 7 } }]);
  expect([paid(box).length, new Set(paid(box)).size]).toEqual([200, 200]);
  expect((await box.json("log", "--verify")).ok).toBe(true);
});

test("a person lists the records and clears one, which is logged and wakes what waited on it", async () => {
  const tools = {
    pay: { once: ["args.order"], require: [{ quota: { name: "q", add: "args.n", max: 10, per: "1d" } }] },
  };
  const states = { work: { allow: ["pay"], next: [{ to: "done", require: [{ called: "pay" }] }] }, done: DONE };
  const box = await scene({ procedure: { items: { from: "in.txt" }, tools, states }, files: { "in.txt": "A" } });
  const [first, second] = [api(await box.json("start")), api(await box.json("start"))];
  for (const [agent, n] of [
    [first, 7.5],
    [second, 5],
  ]) {
    await agent.send("brief");
    await agent.call("pay", { order: "O-1", n });
  }
  const records = (await box.json("records")).sort((a, b) => a.kind.localeCompare(b.kind));
  expect(records).toMatchObject([
    { name: "pay", values: ["O-1"], status: "ran", key: "A" },
    { name: "q", amount: "7.5" },
  ]);
  expect(await box.json("inbox")).toMatchObject([
    { text: expect.stringContaining(records[0].id), action: { args: { n: 5 } } },
  ]);
  expect((await box.json("forget", "A", "--run", records[0].run)).reused).toMatchObject([{ key: "A" }]);
  expect((await box.pawl("records", "clear", records[0].id)).code).toBe(2);
  for (const { id } of records) await box.pawl("records", "clear", id, "the bank sent it back");
  await second.send("brief");
  expect((await second.call("pay", { order: "O-1", n: 5 })).ok).toBe(true);
  expect((await box.pawl("log", "--store")).out.match(/cleared .*: the bank sent it back/g)).toHaveLength(2);
  expect((await box.json("log", "--store", "--verify")).events).toBe(2);
});

test("a webhook is tried until it takes the notice, across a restart, and an item's text stays text", async () => {
  const [bodies, statuses] = [[], [500, 302]];
  const { port } = await listening(async (request, response) => {
    bodies.push(JSON.parse(await text(request)));
    response.writeHead(statuses[bodies.length - 1] ?? 200, { location: "/elsewhere" }).end();
  });
  const key = "<!channel> [pay](http://x) & ü";
  const procedure = unattended({
    require: [
      { approval: "Pay {{item.id}}?", expires: "0.3s", if: "item.id == 'B'", else: "lapsed" },
      { approval: "Pay {{item.id}}?" },
    ],
  });
  procedure.states.lapsed = { end: "failed" };
  const box = await scene({ procedure, files: { "a.json": JSON.stringify([{ id: key }]), "b.csv": "id\nB" } });
  await box.pawl("run", "--items", "a.json", "--notify", `http://127.0.0.1:${port}/hook`, ...NO_MODEL);
  await expect.poll(async () => (await box.pawl("status")).out, EVENTUALLY).toContain("has not taken 1 of its notices");
  await box.pawl("daemon", "stop");
  const [{ id, run }] = await box.json("inbox");
  await expect.poll(() => bodies.length, EVENTUALLY).toBe(3);
  expect(bodies[2]).toMatchObject({
    id,
    run,
    key,
    kind: "approval",
    action: { args: { id: key } },
    event: bodies[0].event,
  });
  expect(bodies[2].text).not.toMatch(/[<>]|\]\(/);
  expect(new URLSearchParams(bodies[2].link.split("?")[1]).get("key")).toBe(key);

  await box.pawl("run", "--items", "b.csv", "--notify", 'echo "$PAWL_LINK" > link', ...NO_MODEL);
  await expect
    .poll(() => box.json("results"), EVENTUALLY)
    .toMatchObject([{ reason: expect.stringContaining("nobody approved") }]);
  expect(box.read("link")).toMatch(/\/ui\/#\/runs\/.*key=B/);
  expect(bodies).toHaveLength(3);
});

test("an unexpected error at its start gives a followed run the exit code on which a service is restarted", async () => {
  const box = await scene({ procedure: unattended(), files: { "in.csv": "id\nA\n" } });
  const { port } = await listening(({ url }, response) =>
    response.writeHead(url.endsWith("/ping") ? 200 : 500).end(JSON.stringify({ pid: process.pid, message: "broken" })),
  );
  const address = join(box.env.PAWL_HOME, "daemon.json");
  mkdirSync(box.env.PAWL_HOME, { recursive: true, mode: 0o700 });
  writeFileSync(address, JSON.stringify({ pid: process.pid, url: `http://127.0.0.1:${port}`, version: VERSION }));
  const code = async (...flags) => (await box.pawl("run", "--items", "in.csv", ...flags, ...NO_MODEL)).code;
  const codes = [await code("--follow", "--resume"), await code()];
  rmSync(address);
  expect(codes).toEqual([4, 3]);
});
