import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OPERATOR_ROUTES, PAGE_ROUTES } from "../../src/api/routes.js";
import { PAWL } from "../support/sandbox.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";
import { as, freePort, holding, paid, post, unattended } from "./support.js";

const READS = "latest known inbox diff status runs itemSummaries trees standing results log records";
const PAGE =
  "me runs overview procedure amendment quotas settlements find rows item changes inbox verify link itemReports outcomes people causes rules why scenario";
/** Written out here, so that a route that is opened by mistake fails this test. */
const OPENS = {
  viewer: { operator: READS, page: PAGE },
  approver: { operator: `${READS} act retryFailed`, page: `${PAGE} act retryCause` },
  feeder: { operator: "latest intake add", intake: "test" },
  revoked: {},
  agent: {},
  nobody: {},
};

async function desk() {
  const procedure = unattended({ require: [{ approval: "Pay?", by: ["finance"], count: 2 }] });
  const box = await scene({ procedure, files: { "in.csv": "id\nA\n", "more.csv": "id\nB\n" } });
  const access = await box.json("start", "--items", "in.csv");
  await api(access).send("brief");
  const add = async (name, ...flags) => (await box.json("user", "add", name, ...flags)).token;
  return { box, access, add, local: new URL(access.url).origin };
}

test("each token opens only what its role allows, on loopback and at the public address", async () => {
  const { box, access, add, local } = await desk();
  const [viewer, approver, feeder, revoked] = await Promise.all(
    ["viewer", "approver", "feeder", "approver"].map((role, i) => add(`user${i}`, "--role", role)),
  );
  const tokens = { viewer, approver, feeder, revoked, agent: access.token, nobody: "" };
  const port = await freePort();
  await box.pawl("user", "remove", "user3");
  await box.pawl("daemon", "start", "--listen", `127.0.0.1:${port}`, "--public-url", "https://desk.example/pawl/");
  await box.pawl("daemon", "stop");
  expect((await box.json("daemon", "start")).publicUrl).toBe("https://desk.example/pawl");
  const outside = `http://127.0.0.1:${port}`;

  const areas = {
    operator: ["operator", Object.keys(OPERATOR_ROUTES)],
    page: ["ui/api", Object.keys(PAGE_ROUTES)],
    intake: ["intake", ["test"]],
  };
  const opened = async (base, token, area) => {
    const [path, names] = areas[area];
    const replies = await Promise.all(names.map((name) => post(`${base}/${path}/${name}`, token, "null")));
    return names.filter((_, i) => ![401, 403, 404].includes(replies[i].status)).sort();
  };
  for (const [role, opens] of Object.entries(OPENS)) {
    for (const area of Object.keys(areas)) {
      const wanted = opens[area]?.split(" ").sort() ?? [];
      expect(await opened(local, tokens[role], area), `${role} ${area}`).toEqual(wanted);
      expect(await opened(outside, tokens[role], area), `${role} ${area}`).toEqual(area === "operator" ? [] : wanted);
    }
    expect((await post(`${access.url}/position`, tokens[role], { agent: "a" })).status).toBe(
      role === "agent" ? 200 : 401,
    );
  }
  const { token: operator } = JSON.parse(readFileSync(join(box.env.PAWL_HOME, "daemon.json"), "utf8"));
  for (const area of Object.keys(areas)) expect(await opened(outside, operator, area)).toEqual([]);
  expect((await post(`${outside}/runs/${access.run}/position`, access.token, { agent: "a" })).status).toBe(404);
  for (const token of [viewer, approver, feeder, revoked]) expect(holding(box, token)).toEqual([]);

  const intake = (body, headers) => post(`${outside}/intake/test`, feeder, body, headers);
  expect((await intake([{ id: "A" }, { note: 1, id: "B" }])).body).toEqual({ added: 1, known: 1 });
  expect(await intake([{ id: "C" }, { id: "" }])).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining("element 2") },
  });
  expect((await intake({ id: "C" }, { origin: "https://other.example" })).status).toBe(403);
  expect((await intake('{"id": 12345678901234567890}', { origin: "https://desk.example" })).body.added).toBe(1);
  expect((await box.json("results")).map(({ key }) => key)).toEqual(["A", "B", "12345678901234567890"]);
  const health = await Promise.all(["", "/test", "/nope"].map((path) => fetch(`${outside}/health${path}`)));
  expect(health.map(({ status }) => status)).toEqual([200, 200, 503]);

  await box.pawl("daemon", "start", "--listen", "off");
  await expect(fetch(`${outside}/health`)).rejects.toThrow();
});

test("PAWL_TOKEN acts as that user, and the page's own token can be revoked too", async () => {
  const { box, access, add, local } = await desk();
  const [one, two, feeder] = await Promise.all([
    add("one", "--group", "finance"),
    add("two", "--group", "finance"),
    add("shop", "--role", "feeder"),
  ]);
  const refused = await Promise.all([
    box.pawl("approve", "A"),
    box.pawl("user", "add", "finance"),
    box.pawl("user", "add", "ONE"),
    as(box, "", "approve", "A"),
    as(box, feeder, "status"),
    as(box, one, "user", "add", "three"),
    as(box, one, "backup", "copy.db"),
    as(box, one, "daemon", "stop"),
  ]);
  expect(refused.map(({ code }) => code)).toEqual(refused.map(() => 2));
  const env = { ...box.env, PAWL_TOKEN: one };
  const watching = box.spawn(process.execPath, [PAWL, "status", "--watch"], { env });
  await expect.poll(() => watching.seen.out + watching.seen.err, EVENTUALLY).toMatch(/^waiting: 0 of 1 done/);
  watching.child.kill();
  expect((await as(box, one, "approve", "A")).out).toContain("approved by one; it needs 1 more approval from finance");
  expect((await as(box, one, "approve", "A")).code).toBe(2);
  await as(box, two, "approve", "A");
  await api(access, "b").send("brief");
  expect(paid(box)).toEqual(["A"]);
  expect((await as(box, feeder, "add", "--items", "more.csv")).code).toBe(0);
  expect((await box.json("log")).flatMap(({ by }) => by ?? [])).toEqual(["one", "two", "shop"]);

  const token = (await box.json("ui")).url.split("token=")[1];
  const { name } = (await post(`${local}/ui/api/me`, token)).body;
  expect(holding(box, token)).toEqual([]);
  await box.pawl("user", "remove", name);
  expect((await post(`${local}/ui/api/me`, token)).status).toBe(401);
  expect((await box.json("user", "list")).map((user) => user.name).sort()).toEqual(["one", "shop", "two"]);
});
