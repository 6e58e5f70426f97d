import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guarded, review } from "../support/rig.js";
import { EVENTUALLY, mcp, scene, TOOLS } from "../support/scene.js";

async function fronting(procedure, options = {}) {
  const box = await scene({ procedure: { servers: TOOLS, ...procedure }, files: { "ids.csv": "id\nA\nB\n" } });
  box.env.SECRET = "s3cret-value";
  const access = await box.json("start", "--items", "ids.csv");
  return { box, access, ...(await mcp(access, options)) };
}

test.for([{}, { versionNegotiation: { mode: "auto" } }])(
  "a client with %j works through a batch, and refused calls never reach the server",
  async (options) => {
    const { box, client, call } = await fronting(
      review({ instructions: "Be fair.", output: { late: "got.delivery.late", total: "got.order.total" } }),
      { options },
    );
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      "order",
      "delivery",
      "decide",
      "pawl_status",
      "pawl_advance",
      "pawl_ask",
      "pawl_note",
    ]);
    expect((await call("pawl_status")).text).toMatch(/Be fair\..*Item A/s);
    for (const [name, id] of [
      ["decide", "A"],
      ["order", "B"],
      ["die", "A"],
    ])
      expect(await call(name, { id })).toMatchObject({ isError: true, text: expect.stringMatching(/Pawl refused/) });
    expect((await call("order", { id: "A" })).content).toEqual([{ type: "text", text: '{"id":"A","total":10}' }]);
    expect(await call("delivery", { id: "A" })).toMatchObject({
      structuredContent: { id: "A", late: 0 },
      text: expect.stringMatching(/^On time\.\nItem A, state "decide"/),
    });
    expect((await call("decide", { id: "A" })).text).toMatch(/^decided\nItem A is done\.\nItem B/);
    expect((await call("pawl_note", { text: "hm" })).text).toBe("Noted.");
    expect((await call("pawl_ask", { text: "Which?" })).text).toMatch(/waits for a person/);
    expect(box.served().map(({ tool }) => tool)).toEqual(["order", "delivery", "decide"]);
    expect(await box.json("results")).toMatchObject([
      { output: { late: 0, total: 10 } },
      { status: "waiting", reason: "Which?" },
    ]);
  },
);

test("a repeated call is forwarded once", async () => {
  const { box, call } = await fronting(guarded());
  const same = () => call("order", { id: "A" }, { "pawl/id": "one" });
  await call("pawl_status");
  const results = [...(await Promise.all([same(), same()])), await same()];
  expect(results.map(({ text }) => JSON.parse(text).total)).toEqual([10, 10, 10]);
  expect(box.served()).toHaveLength(1);
});

test("clients that name themselves hold different items", async () => {
  const { access, call } = await fronting(guarded());
  const other = await mcp(access, { headers: { "pawl-agent": "second" } });
  expect((await call("pawl_status")).text).toContain("Item A");
  expect((await other.call("pawl_status")).text).toContain("Item B");
});

test("a rejected result is withheld, and a tool's own error is passed on", async () => {
  const { call } = await fronting(
    guarded([], { tools: { echo: { expect: [{ that: 'result != "poison"', message: "It is bad." }] } } }),
  );
  await call("pawl_status");
  const rejected = await call("echo", { text: "poison" });
  expect(rejected).toMatchObject({ isError: true, text: expect.stringContaining("It is bad.") });
  expect(JSON.stringify(rejected)).not.toContain("poison");
  expect(await call("fail")).toMatchObject({ isError: true, text: expect.stringMatching(/^declined/) });
});

test.for(["die", "hang"])(
  "if a server %ss in an irreversible call the item waits, and the next item goes on",
  async (tool) => {
    const { box, call } = await fronting(
      guarded([], { servers: { t: { ...TOOLS.t, timeout: 1 } }, tools: { [tool]: { irreversible: true } } }),
    );
    expect(await call(tool)).toMatchObject({
      isError: true,
      text: expect.stringMatching(/gave no answer.*waits for a person.*Item B/s),
    });
    expect((await call("order")).isError).toBeUndefined();
    expect(await box.pawl("resolve", "A")).toMatchObject({ code: 2, err: expect.stringMatching(/--ran or --not-run/) });
    expect(await box.json("resolve", "A", "--not-run")).toMatchObject({ key: "A", status: "pending" });
  },
);

test("if the daemon dies in an irreversible call, it is not made again", async () => {
  const { box, access, call } = await fronting(guarded([], { tools: { hang: { irreversible: true } } }));
  call("hang", {}, { "pawl/id": "one" }).catch(() => {});
  await expect.poll(box.served, EVENTUALLY).toHaveLength(1);
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  expect((await box.json("results"))[0]).toMatchObject({ status: "waiting", reason: expect.stringMatching(/t.hang/) });
  expect((await (await mcp(access)).call("hang", {}, { "pawl/id": "one" })).isError).toBe(true);
  expect(box.served()).toHaveLength(1);
});

test("two servers' tools with one name stay apart, and variables are filled in but never stored", async () => {
  const servers = {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the syntax of .mcp.json
    one: { ...TOOLS.t, env: { WHO: "${UNSET:-first}", KEY: "${SECRET}" } },
    two: { ...TOOLS.t, env: { WHO: "second" } },
  };
  const { box, call } = await fronting(guarded([], { servers }));
  await call("pawl_status");
  expect([(await call("one__env", { id: "WHO" })).text, (await call("two__env", { id: "WHO" })).text]).toEqual([
    "first",
    "second",
  ]);
  expect(await call("env")).toMatchObject({ isError: true, text: expect.stringMatching(/no server offers/) });
  for (const name of readdirSync(box.env.PAWL_HOME))
    expect(readFileSync(join(box.env.PAWL_HOME, name), "latin1")).not.toContain("s3cret-value");
});

test("it proxies a server on HTTP", async () => {
  const { box, access } = await fronting(guarded());
  const servers = { inner: { url: `${access.url}/mcp`, headers: { authorization: `Bearer ${access.token}` } } };
  box.write({ "outer.yaml": JSON.stringify({ pawl: 1, name: "outer", ...guarded([], { servers }) }) });
  expect((await (await mcp(await box.json("start", "outer.yaml"))).call("echo", { text: "through two" })).text).toMatch(
    /^through two/,
  );
  expect(box.served()).toHaveLength(1);
});
