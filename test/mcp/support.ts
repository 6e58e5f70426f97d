import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { PAWL, ROOT } from "../support/sandbox.js";

export const SERVER = join(ROOT, "test/mcp/server.js");
export const ERAS = { 2025: {}, 2026: { versionNegotiation: { mode: { pin: "2026-07-28" } } } };

/** A procedure that allows everything and never moves on. */
export const open = (servers, more = {}) =>
  JSON.stringify({
    pawl: 1,
    name: "open",
    servers,
    states: { work: { do: "Work.", allow: ["*"], next: [{ on: "finish", to: "done" }] }, done: { end: "done" } },
    ...more,
  });

/** The test server, as a procedure names it. One on HTTP is started here. */
export async function upstream(box, kind, era, port = 0) {
  if (kind === "stdio") return { spec: { command: "node", args: [SERVER, kind, era] } };
  const { child, done } = box.spawn(process.execPath, [SERVER, kind, era, String(port)]);
  onTestFinished(() => child.kill("SIGKILL"));
  const bound = Number(await once(child.stdout, "data"));
  return { spec: { url: `http://127.0.0.1:${bound}/mcp` }, port: bound, child, done };
}

/** A client of `pawl mcp`. */
export async function onStdio(box, args, options = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  const place = { env: box.env, cwd: box.work, stderr: "ignore" };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [PAWL, "mcp", ...args], ...place }));
  onTestFinished(() => client.close());
  const call = async (name, input = {}) => {
    const result = await client.callTool({ name, arguments: input });
    return { ...result, text: result.content.map(({ text }) => text).join("\n") };
  };
  return { client, call };
}
