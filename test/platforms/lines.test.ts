import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { bridge } from "../../src/mcp/bridge.js";
import { guarded } from "../support/rig.js";
import { mcp, scene, TOOLS } from "../support/scene.js";

/** Node 24's `readline` ends a line at these, and JSON may hold them unescaped. */
const SEPARATED = "a\u2028b\u2029c";

test("only a newline or the end of the input ends a client's message", async () => {
  const params = { text: SEPARATED };
  const request = (id) => `{"id":${id},\r"method":"echo","params":${JSON.stringify(params)}}`;
  const bytes = [...Buffer.from(`${request(1)}\r\n\n${request(2)}`)].map((byte) => Buffer.of(byte));
  const output = new PassThrough();
  await bridge(async ({ params }) => ({ result: params }), Readable.from(bytes), output);
  const answers = (await text(output.end())).trim().split("\n");
  expect(answers.map((line) => JSON.parse(line))).toEqual([1, 2].map((id) => ({ jsonrpc: "2.0", id, result: params })));
});

test("the examples' server takes a line separator in an argument", async () => {
  const box = await scene({ procedure: guarded([], { servers: TOOLS }) });
  const { call } = await mcp(await box.json("start"));
  expect((await call("echo", { text: SEPARATED })).text).toContain(SEPARATED);
});
