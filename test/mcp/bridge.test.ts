import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { bridge } from "../../src/mcp/bridge.js";

test("only a newline or the end of the input ends a client's message", async () => {
  const params = { text: "a\u2028b\u2029c" };
  const request = (id) => `{"id":${id},\r"method":"echo","params":${JSON.stringify(params)}}`;
  const bytes = [...Buffer.from(`${request(1)}\r\n\n${request(2)}`)].map((byte) => Buffer.of(byte));
  const output = new PassThrough();
  await bridge(async ({ params }) => ({ result: params }), Readable.from(bytes), output);
  const answers = (await text(output.end())).trim().split("\n");
  expect(answers.map((line) => JSON.parse(line))).toEqual([1, 2].map((id) => ({ jsonrpc: "2.0", id, result: params })));
});
