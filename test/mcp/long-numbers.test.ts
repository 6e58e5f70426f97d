import { once } from "node:events";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { bridge } from "../../src/mcp/bridge.js";
import { textWithStandIns } from "../../src/mcp/stand-ins.js";
import { stringify } from "../../src/protocol/exact-json.js";
import { guarded } from "../support/rig.js";
import { proxied, TRANSPORTS } from "./raw.js";

const ID = "1234567890123456789";
const ARGS = `{"id":${ID},"more":[-${ID},{"rate":0.12345678901234567890123}],"text":"${ID}","small":1.5}`;

test.for(TRANSPORTS)("on %s, arguments, results, errors, schemas and replays keep every digit", async (kind) => {
  const { send, working } = await proxied(kind, guarded());
  const agent = await working();
  const echoed = await agent.call("echo", ARGS, { "pawl/id": "once" });
  expect(echoed).toContain(`"text":${JSON.stringify(ARGS)}`);
  expect(echoed).toContain(`"structuredContent":${ARGS}`);
  expect(await agent.call("echo", ARGS, { "pawl/id": "once" })).toContain(`"text":${JSON.stringify(ARGS)}`);
  expect(await agent.call("fail", ARGS)).toContain(`"data":${ARGS}`);
  expect(await send("tools/list", "{}")).toContain('"maximum":9223372036854775807');
});

test("the engine gets numbers, and gives them to a call on entering a state", async () => {
  const { server, working, first } = await proxied("json", {
    states: {
      find: { allow: ["echo"], next: [{ to: "act", require: [{ called: ["echo"] }] }] },
      act: { enter: [{ call: "open", args: { id: "got.echo.id" } }], next: [{ to: "done" }] },
      done: { end: "done" },
    },
    output: { sent: "last(calls.echo).args.id", got: "got.echo.id" },
  });
  await (await working()).call("echo", `{"id":${ID}}`);
  expect(server.calls).toEqual([`echo {"id":${ID}}`, `open {"id":${ID}}`]);
  expect(stringify((await first()).output)).toBe(`{"sent":${ID},"got":${ID}}`);
});

test("they cross the bridge to a client on stdio, in a session", async () => {
  const { run } = await proxied("json", guarded());
  const [input, output] = [new PassThrough(), new PassThrough()];
  const ended = bridge(async () => run, input, output);
  const lines = createInterface({ input: output });
  const ask = async (method, params) => {
    input.write(`{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}\n`);
    return (await once(lines, "line"))[0];
  };
  await ask("initialize", '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}');
  expect(await ask("tools/call", `{"name":"echo","arguments":${ARGS}}`)).toContain(`"structuredContent":${ARGS}`);
  input.end();
  await ended;
});

test("a long number where a plain one belongs is no fault", async () => {
  const { run, working } = await proxied("json", guarded());
  const agent = await working();
  const block = '{"type":"text","text":"fine","annotations":{"priority":0.5}}';
  expect(textWithStandIns(block.replace("0.5", "0.500000000000000000001"))).toBe(block);
  const post = async (route, body) =>
    (
      await fetch(`${run.url}/${route}`, { method: "POST", headers: { authorization: `Bearer ${run.token}` }, body })
    ).json();
  expect(await post("usage", '{"agent":"a","usd":0.10000000000000001}')).toMatchObject({ ok: true });
  expect(await post("before", `{"agent":"a","id":${ID},"tool":"look"}`)).toMatchObject({ ok: true });
  expect(await agent.send("after", { id: ID, result: "seen" })).toMatchObject({ ok: true });
});
