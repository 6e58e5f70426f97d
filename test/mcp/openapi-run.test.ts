import { readFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openRun } from "../../src/sdk/index.js";
import { guarded } from "../support/rig.js";
import { sandbox } from "../support/sandbox.js";
import { api as agentApi, EVENTUALLY, mcp, scene } from "../support/scene.js";
import { bodyOf, described, httpApi } from "./api.js";

const SHOP = described({
  "/orders/{id}": { get: { operationId: "orders/get" }, delete: { operationId: "orders/delete" } },
  "/refunds": {
    post: { operationId: "refund", ...bodyOf({ type: "object", properties: { order: { type: "string" } } }) },
  },
  "/broken": { post: { operationId: "broken", requestBody: { $ref: "#/nowhere" } } },
});
const allowing = (allow, more = {}) => guarded([], more, { allow });

/** A run in this process, whose agent has asked for a refund. */
async function refunded(answer, contract, closed = false) {
  const api = await httpApi(answer);
  if (closed) api.close();
  const servers = { shop: { openapi: "shop.json", url: api.url, timeout: 1 } };
  const procedure = { pawl: 1, name: "test", ...allowing(["refund"], { servers, tools: { refund: contract } }) };
  const box = sandbox({ "procedure.yaml": JSON.stringify(procedure), "shop.json": SHOP });
  const run = await openRun("procedure.yaml", { workspace: box.work, store: box.env.PAWL_HOME });
  onTestFinished(async () => {
    await run.close();
    rmSync(box.root, { recursive: true });
  });
  const { call } = await mcp(run);
  await call("refund", { order: "A" });
  return { api, call, status: async () => (await run.results())[0].status };
}

const answering = (status, body) => (_, response) => response.writeHead(status).end(body);
const [IRREVERSIBLE, ONCE] = [{ irreversible: true }, { once: ["args.order"] }];
test.for([
  ["200", answering(200, "{}"), IRREVERSIBLE, "active", 1],
  ["422", answering(422, "E17"), IRREVERSIBLE, "active", 2],
  ["500 with the words of a refusal", answering(500, "invalid"), IRREVERSIBLE, "waiting", 1],
  ["408", answering(408), IRREVERSIBLE, "waiting", 1],
  ["a lost connection", (_, response) => response.destroy(), IRREVERSIBLE, "waiting", 1],
  ["half an answer", (_, response) => response.write("{", () => response.destroy()), IRREVERSIBLE, "waiting", 1],
  ["422 under once", answering(422, "declined"), ONCE, "waiting", 1],
  [
    "422 that once's contract knows",
    answering(422, '{"code":"E17"}'),
    { ...ONCE, error: 'has(result.body) && result.body.code == "E17"' },
    "active",
    2,
  ],
  ["401 under once", answering(401), ONCE, "active", 2],
])("after %s, a second irreversible call", async ([, answer, contract, status, requests]) => {
  const run = await refunded(answer, contract);
  await run.call("refund", { order: "A" });
  expect([await run.status(), run.api.requests.length]).toEqual([status, requests]);
});

test("a call to an API that is down did not run", async () => {
  const run = await refunded(undefined, ONCE, true);
  expect([(await run.call("refund", { order: "A" })).text, await run.status()]).toEqual([
    expect.stringContaining("ECONNREFUSED"),
    "active",
  ]);
});

test("an answer that comes after the timeout ends the wait", async () => {
  const held = [];
  const run = await refunded((_, response) => held.push(response), IRREVERSIBLE);
  expect(await run.status()).toBe("waiting");
  held[0].end("{}");
  await expect.poll(run.status, EVENTUALLY).not.toBe("waiting");
  expect(run.api.requests).toHaveLength(1);
});

test("a run offers only what it allows, hides the key, guards the file, and takes up an amendment", async () => {
  const api = await httpApi(({ headers }, response) => response.end(JSON.stringify({ seen: headers["x-key"] })));
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the procedure's own syntax for a variable
  const servers = { shop: { openapi: "shop.json", url: api.url, headers: { "X-Key": "${SHOP}" } } };
  const box = await scene({ procedure: allowing(["orders_get", "edit"], { servers }), files: { "shop.json": SHOP } });
  expect((await box.pawl("check", "--live")).err).toContain("the environment variable SHOP is not set");
  box.env.SHOP = "k3y-of-the-shop";
  const access = await box.json("start");
  const { client, call } = await mcp(access);
  const offered = async () =>
    (await client.listTools()).tools.map(({ name }) => name).filter((name) => !/^pawl_/.test(name));
  expect(await offered()).toEqual(["orders_get"]);
  expect((await call("orders_get", { id: "A" })).text).toContain('{"seen":"[secret:SHOP]"}');
  expect((await call("orders_delete", { id: "A" })).isError).toBe(true);
  expect((await agentApi(access, "mcp").call("edit", { path: "shop.json" })).message).toContain(
    "part of the procedure",
  );

  box.write({
    "shop.json": SHOP.replace("/refunds", "/v2/refunds"),
    "procedure.yaml": JSON.stringify({ pawl: 1, name: "test", ...allowing(["refund"], { servers }) }),
  });
  expect(await box.json("amend")).toEqual({ revision: 2 });
  expect(await offered()).toEqual(["refund"]);
  await call("refund", { order: "A" });
  expect(api.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(["GET /orders/A", "POST /v2/refunds"]);

  box.write({ "shop.json": SHOP.replace("/refunds", "/v3/refunds") });
  expect((await box.pawl("amend")).err).toMatch(/shop.json alone is no amendment.*pawl daemon stop/);
  await box.pawl("daemon", "stop");
  await box.pawl("status");
  await (await mcp(access)).call("refund", { order: "B" });
  expect(api.requests.at(-1).url).toBe("/v3/refunds");
  await box.pawl("daemon", "stop");
  expect(readFileSync(`${box.env.PAWL_HOME}/pawl.db`).includes(box.env.SHOP)).toBe(false);
});

test("parallel jobs share no session of an API, so they get no warning of one", async () => {
  const api = await httpApi();
  const servers = { shop: { openapi: "shop.json", url: api.url } };
  const states = {
    work: { do: "Refund it.", allow: ["refund"], next: [{ to: "done", require: [{ called: "refund" }] }] },
    done: { end: "done" },
  };
  const box = await scene({
    procedure: { servers, tools: { refund: IRREVERSIBLE }, states },
    files: { "shop.json": SHOP, "ids.txt": "A\nB" },
    script: () => ({ calls: [["refund", { order: "A" }]] }),
  });
  const { code, err } = await box.pawl("run", "--agent", "openai/scripted", "--items", "ids.txt", "--jobs", "2");
  expect([code, api.requests.length]).toEqual([0, 2]);
  expect(err).not.toContain("session");
});

test("check reads a local file with no --live, and a run refuses what can't work", async () => {
  const servers = { shop: { openapi: "shop.json", url: "http://127.0.0.1:9" } };
  const many = described(Object.fromEntries(Array.from({ length: 129 }, (_, i) => [`/${i}`, { get: {} }])));
  const box = await scene({ files: { "shop.json": SHOP, "many.json": many } });
  const given = (command, procedure) => {
    box.write({ "procedure.yaml": JSON.stringify({ pawl: 1, name: "test", ...procedure }) });
    return box.pawl(command).then(({ out, err }) => out + err);
  };
  const tools = { "orders/delete": { irreversible: true }, refund: { bind: { ordr: "'A'" } } };
  const misspelt = allowing(["orders_*", "refund"], { servers, tools });
  expect(await given("check", misspelt)).toMatch(
    /no server has a tool "orders\/delete".*shop.refund has no argument "ordr"/s,
  );
  expect(await given("start", misspelt)).toContain("As a tool, that operation is shop.orders_delete");
  expect(await given("start", allowing(["*"], { servers }))).toContain(
    `broken of shop.json can't be used: $ref "#/nowhere"`,
  );
  expect(await given("check", allowing(["*"], { servers: { m: { openapi: "many.json" } } }))).toContain(
    "offered 129 operations",
  );
  expect(await given("check", allowing([], { servers: { m: { openapi: "x", command: "y" } } }))).toContain(
    '"command" is for an MCP server',
  );
});
