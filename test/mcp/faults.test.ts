import { expect, test } from "vitest";
import { EVENTUALLY, mcp, scene } from "../support/scene.js";
import { open, upstream } from "./support.js";

async function fronting(kind, era, { irreversible, timeout }) {
  const box = await scene({ files: { "ids.csv": "id\nA\nB\n" } });
  const server = await upstream(box, kind, era);
  const tools = { [irreversible]: { irreversible: true } };
  box.write({ "procedure.yaml": open({ s: { ...server.spec, timeout } }, { tools }) });
  const access = await box.json("start", "--items", "ids.csv");
  const connected = await mcp(access);
  await connected.call("pawl_status");
  return { box, server, access, ...connected };
}

test.for(["2025", "2026"])("a %s server on HTTP dies in an irreversible call, stays down, and returns", async (era) => {
  const { box, server, client, call } = await fronting("http", era, { irreversible: "wait" });
  const lost = await client.callTool({ name: "wait" }, { onprogress: () => server.child.kill("SIGKILL") });
  expect(lost.content.at(-1).text).toMatch(/gave no answer.*Item A.*waits for a person.*Item B/s);
  await server.done;
  // Nothing was sent, so B has nothing to wait for.
  expect((await call("wait", { ms: 1 })).text).toMatch(/ECONNREFUSED.*make the call again/s);
  await upstream(box, "http", era, server.port);
  expect((await call("wait", { ms: 1 })).text).toBe("waited");
  expect(box.served()).toHaveLength(2);
});

test("a server that has frozen is replaced before the next call", async () => {
  const { call } = await fronting("stdio", "2025", { irreversible: "freeze", timeout: 1 });
  expect((await call("freeze")).text).toMatch(/gave no answer.*waits for a person/s);
  expect((await call("test_simple_text")).text).toBe("plain");
});

test("an irreversible call that its client cancels is seen through", async () => {
  const { box, client, call } = await fronting("stdio", "2025", { irreversible: "wait" });
  const cancelling = new AbortController();
  const options = { signal: cancelling.signal, onprogress: () => cancelling.abort() };
  await expect(client.callTool({ name: "wait", arguments: { ms: 500 } }, options)).rejects.toThrow();
  await expect.poll(async () => (await call("pawl_status")).text, EVENTUALLY).toContain("waited");
  expect(box.served()).toEqual([{ tool: "wait", args: { ms: 500 } }]);
});

test("a client that can't be asked is told so, and one that can keeps its session when the daemon dies", async () => {
  const { box, access, call } = await fronting("stdio", "2025", { irreversible: "die" });
  expect(await call("test_elicitation")).toMatchObject({
    isError: true,
    text: expect.stringMatching(/does not support elicitation/),
  });
  const able = await mcp(access, { options: { capabilities: { elicitation: {} } } });
  able.client.setRequestHandler("elicitation/create", () => ({ action: "decline" }));
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  await box.pawl("daemon", "start");
  expect((await able.call("test_elicitation")).text).toContain('"decline"');

  // A repeat is answered from the log, in the shape that the tool promises.
  await able.client.listTools();
  for (const _ of [1, 2])
    expect((await able.call("typed", {}, { "pawl/id": "once" })).structuredContent).toEqual({ count: 1 });
  expect(box.served().filter(({ tool }) => tool === "typed")).toHaveLength(1);
});
