import { request } from "node:http";
import { expect, test } from "vitest";
import { isAlive } from "../../src/process/alive.js";
import { turns } from "../support/model.js";
import { guarded, review } from "../support/rig.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";

function post(url, headers, body = '{"agent": "a"}', method = "POST") {
  return new Promise((resolve, reject) => {
    request(url, { method, headers }, async (response) => {
      resolve({ status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray())) });
    })
      .on("error", reject)
      .end(method === "POST" ? body : undefined);
  });
}

test("a batch goes from start to results through the agent API", async () => {
  const box = await scene({ procedure: review(), files: { "ids.csv": "id,note\n007,x\nB,y\n" } });
  const access = await box.json("start", "procedure.yaml", "--items", "ids.csv");
  expect(Object.keys(access)).toEqual(["run", "url", "token"]);
  const agent = api(access);
  for (let { item } = await agent.send("brief"); item !== null; ) {
    expect((await box.pawl("status")).code).toBe(3);
    for (const tool of ["order", "delivery"]) await agent.call(tool, { id: item });
    ({ item } = await agent.call("decide", { id: item, verdict: "=yes" }));
  }
  expect(await agent.send("stop")).toEqual({ ok: true, message: expect.any(String), item: null, state: null });
  expect(await box.json("status")).toMatchObject({
    run: access.run,
    status: "finished",
    counts: { total: 2, pending: 0, active: 0, waiting: 0, done: 2, failed: 0, skipped: 0 },
  });
  expect(await box.json("results", access.run)).toEqual(
    ["007", "B"].map((key) => ({ key, status: "done", output: { verdict: "=yes" }, reason: null })),
  );
  expect((await box.pawl("results", "--out", "r.csv")).code).toBe(0);
  expect(box.read("r.csv")).toBe(`key,status,verdict,reason\n007,done,"'=yes",\nB,done,"'=yes",\n`);
  await box.pawl("results", "--out", "r.json");
  expect(JSON.parse(box.read("r.json"))).toEqual(await box.json("results"));
  expect((await box.pawl("log", "--item", "B")).out).toMatch(
    /B {2}claimed by a.*admitted order {"id":"B"}.*entered decide.*done {"verdict"/s,
  );
});

test("a token opens only its own run, only from this machine, and bad requests say what is wrong", async () => {
  const box = await scene({ procedure: guarded() });
  const [mine, other] = [await box.json("start"), await box.json("start")];
  const auth = { authorization: `Bearer ${mine.token}` };
  const brief = `${mine.url}/brief`;
  const cases = [
    [post(brief, auth), 200, /Item test/],
    [post(brief, {}), 401, /token/],
    [post(`${other.url}/brief`, auth), 401, /token/],
    [post(`${other.url}/mcp`, auth), 401, /token/],
    [post(`${new URL(mine.url).origin}/operator/act`, auth), 401, /operator's token/],
    [post(`${mine.url}/approve`, auth), 404, /no route "approve"/],
    [post(brief, { ...auth, host: "example.com" }), 403, /Host/],
    [post(brief, { ...auth, origin: "https://example.com" }), 403, /example.com/],
    [post(brief, auth, "", "GET"), 405, /POST/],
    [post(brief, auth, "{"), 400, /not JSON/],
    [post(brief, auth, "[]"), 400, /JSON object/],
    [
      post(`${mine.url}/before`, auth, '{"agent": "a", "id": true, "args": 1}'),
      400,
      /"id" is wrong.*"tool" is missing.*"args" is wrong/,
    ],
  ];
  for (const [reply, status, message] of cases)
    expect(await reply).toMatchObject({ status, ok: status === 200, message: expect.stringMatching(message) });
});

test("fifty results at once are all kept", async () => {
  const box = await scene({ procedure: guarded([], { output: { n: "size(calls.look)" } }) });
  const agent = api(await box.json("start"));
  await agent.send("brief");
  await Promise.all(Array.from({ length: 50 }, (_, n) => agent.call("look", { n })));
  await agent.send("advance", { id: "end", on: "finish" });
  expect((await box.json("results"))[0].output).toEqual({ n: 50 });
});

test("a command runs in the workspace with the starter's environment, and an item's text is never a command", async () => {
  const box = await scene({
    procedure: guarded([{ command: 'printf "%s %s" "$PAWL_ITEM_VALUE" "$LATER" > seen' }], { items: { from: "list" } }),
    files: { list: "$(touch hacked); touch hacked" },
  });
  await box.pawl("daemon", "start");
  box.env.LATER = "set after the daemon started";
  const agent = api(await box.json("start"));
  await agent.send("brief");
  expect((await agent.send("advance", { id: 1, on: "finish" })).ok).toBe(true);
  expect(box.read("seen")).toBe("$(touch hacked); touch hacked set after the daemon started");
  expect(() => box.read("hacked")).toThrow();
});

test.for([
  [{ command: "sleep 600 & echo $! > child; wait", timeout: 0.5, fails: true }, /timed out after 0.5 s/],
  [{ command: "sleep 600 & echo $! > child; exit 1" }, /exited 1/],
  [{ command: "sleep 600 & echo $! > child; kill -9 $$", fails: true }, /ended by SIGKILL/],
])("%j refuses, and leaves no child behind", async ([check, cause]) => {
  const box = await scene({ procedure: guarded([check]) });
  const agent = api(await box.json("start"));
  await agent.send("brief");
  expect(await agent.send("advance", { id: 1, on: "finish" })).toMatchObject({
    ok: false,
    message: expect.stringMatching(cause),
  });
  await expect.poll(() => isAlive(Number(box.read("child"))), EVENTUALLY).toBe(false);
});

test("a change that got round the gate fails the transition by its hash", async () => {
  const box = await scene({ procedure: guarded([{ unchanged: ["test/**"] }]), files: { "test/.hidden": "1" } });
  const agent = api(await box.json("start"));
  await agent.send("brief");
  box.write({ "test/.hidden": "2", "src/a": "" });
  expect((await agent.send("advance", { id: 1, on: "finish" })).message).toMatch(/: test\/.hidden was changed since/);
  box.write({ "test/.hidden": "1" });
  expect((await agent.send("advance", { id: 2, on: "finish" })).ok).toBe(true);
});

test("a judge is a real model call, and only a clear pass passes", async () => {
  const replies = [
    "Looks good to me! PASS",
    '{"pass": "true"}',
    { status: 400 },
    '{"pass": false, "reason": "Too short."}',
    '```json\n{"pass": true, "reason": "ok"}\n```',
  ];
  const box = await scene({ procedure: guarded([{ judge: "It is polite" }]), script: turns(...replies) });
  expect(await box.pawl("start")).toMatchObject({ code: 2, err: expect.stringMatching(/--judge PROVIDER\/MODEL/) });
  const agent = api(await box.json("start", "--judge", "openai/scripted"));
  await agent.send("brief");
  const messages = [];
  for (const id of replies.keys())
    messages.push((await agent.send("advance", { id, on: "finish", data: { draft: "Dear all" } })).message);
  expect(messages).toEqual(
    [/could not be parsed/, /could not be parsed/, /no verdict: scripted 400/, /Too short/, /is done/].map((cause) =>
      expect.stringMatching(cause),
    ),
  );
  expect(box.model.requests[0].latest).toMatch(/It is polite.*Dear all/s);
  expect((await box.json("status")).spent.tokens).toBe(440);
});

test.each([
  ["openai/scripted", 0.2],
  ["openai/another", 0.1],
])("a judge's cost is counted only at its own model's price: %s", async (judge, usd) => {
  const script = turns([["pawl_advance", { on: "finish" }]], '{"pass": true}');
  const box = await scene({ procedure: guarded([{ judge: "It is polite" }]), script });
  const { code, err } = await box.pawl("run", "--agent", "openai/scripted", "--judge", judge, "--price", "1000,0");
  expect(code, err).toBe(0);
  expect((await box.json("status")).spent).toMatchObject({ tokens: 220, usd: expect.closeTo(usd) });
});

test("a limit that nobody could keep is an error at the start", async () => {
  const box = await scene({ procedure: guarded([], { limits: { run: { tokens: 100 } } }) });
  expect(await box.pawl("start")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/limits tokens.*--reports-usage/),
  });
  await api(await box.json("start", "--reports-usage")).send("usage", { tokens: 101 });
  expect(await box.json("status")).toMatchObject({
    status: "incomplete",
    reason: "it exceeded its tokens limit (100)",
  });
});
