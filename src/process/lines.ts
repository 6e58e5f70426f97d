import type { Readable } from "node:stream";

/** `readline` also ends a line at a lone CR, and on Node 24 at U+2028 and U+2029. JSON may hold them all unescaped. */
export async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines: string[] = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
  if (rest) yield rest;
}
