import { expect, test } from "vitest";
import { guarded } from "../support/rig.js";
import { EVENTUALLY } from "../support/scene.js";
import { proxied } from "./raw.js";

/** How each kind of answer from a server reaches the engine's rule, and that the gateway sends no such call twice. */

const paying = (contract = {}) => guarded([], { tools: { pay: { irreversible: true, ...contract } } });
const rpc = (code, message, data = undefined) => ({ answer: { error: { code, message, data } } });
const flagged = (text, more = {}) => ({
  answer: { result: { isError: true, content: text ? [{ type: "text", text }] : [], ...more } },
});

test.for([
  [rpc(-32001, "Request timed out"), "waiting"],
  [rpc(-32000, "Connection closed"), "waiting"],
  [rpc(-32603, "row not found"), "waiting"],
  [rpc(-32602, "bad", { upstream: { status: 504 } }), "waiting"],
  [rpc(7, "E7"), "waiting"],
  [rpc(-32602, "bad"), "active"],
  [rpc(-32000, "card declined"), "active"],
  [flagged("fetch failed"), "waiting"],
  [flagged(""), "waiting"],
  [flagged("declined", { structuredContent: { status: 503 } }), "waiting"],
  [flagged("", { structuredContent: { status: 402 } }), "active"],
  [flagged("Insufficient funds"), "active"],
  [flagged("RULE 9"), "active"],
  [{ status: 504, body: "" }, "waiting"],
  [{ status: 408, body: "" }, "waiting"],
  [{ status: 400, body: "the upstream timed out" }, "waiting"],
  [{ status: 429, body: "socket hang up" }, "waiting"],
  [{ status: 404, body: "", forget: true }, "waiting"],
  [{ status: 400, body: "" }, "active"],
  [{ status: 404, body: "no such order" }, "active"],
  [{ status: 422, body: "" }, "active"],
])("after %j the item is %s, and the server has had one call", async ([args, status]) => {
  const { server, working, first } = await proxied("json", paying({ error: 'result.startsWith("RULE")' }));
  await (await working()).call("pay", args);
  expect([(await first()).status, server.calls.length]).toEqual([status, 1]);
});

test("the person who is asked sees what the server said", async () => {
  const { working, first } = await proxied("json", paying());
  await (await working()).call("pay", { status: 502, body: "ledger 7 is away" });
  expect((await first()).reason).toMatch(/took effect\..*ledger 7 is away/);
});

test("a session that the server forgot earlier costs an irreversible call nothing", async () => {
  const { server, working } = await proxied("json", paying());
  const agent = await working();
  server.sessions.clear();
  expect(await agent.call("pay")).toContain('"paid"');
  expect(server.calls).toEqual(["pay {}"]);
});

test.for(["stdio", "stream"])("on %s, an answer that comes after the timeout is the receipt", async (kind) => {
  const procedure = guarded(
    [],
    { tools: { pay: { irreversible: true } } },
    { next: [{ to: "done", require: [{ called: ["pay"] }] }] },
  );
  const { working, first } = await proxied(kind, procedure, { timeout: 0.05 });
  expect(await (await working()).call("pay", { ms: 400 })).toMatch(/timed out.*waits for a person/);
  await expect.poll(async () => (await first()).status, EVENTUALLY).toBe("done");
});

test("so is one to a step on entry", async () => {
  const work = { enter: [{ call: "pay", args: { ms: 400 } }], next: [{ to: "done" }] };
  const procedure = guarded([], { tools: { pay: { irreversible: true } } }, work);
  const { working, first } = await proxied("stdio", procedure, { timeout: 0.05 });
  await working();
  await expect.poll(async () => (await first()).status, EVENTUALLY).toBe("done");
});
