import { rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openRun } from "../../src/sdk/index.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { api } from "../support/scene.js";
import { rawServer } from "./raw-server.js";

export const TRANSPORTS = ["stdio", "json", "stream", "sse"];

/** The raw server on one of `TRANSPORTS`, for one test. */
export async function serving(kind) {
  if (kind === "stdio")
    return { spec: { command: process.execPath, args: [join(ROOT, "test/mcp/raw-server.js"), kind] } };
  const server = await rawServer(kind);
  onTestFinished(server.close);
  return server;
}

/** A run of the items A and B, in this process, that proxies the raw server as `s`. Its client handles JSON as text. */
export async function proxied(kind, procedure, settings = {}) {
  const server = await serving(kind);
  const servers = { s: { ...server.spec, ...settings } };
  const box = sandbox({
    "procedure.yaml": JSON.stringify({ pawl: 1, name: "test", servers, ...procedure }),
    "ids.csv": "id\nA\nB\n",
  });
  const run = await openRun("procedure.yaml", { workspace: box.work, store: box.env.PAWL_HOME, items: "ids.csv" });
  onTestFinished(async () => {
    await run.close();
    rmSync(box.root, { recursive: true });
  });
  const send = async (method, params) => {
    const response = await fetch(`${run.url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${run.token}`,
        accept: "application/json, text/event-stream",
        "content-type": "application/json",
      },
      body: `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`,
    });
    return response.text();
  };
  const agent = (name = "a") => ({
    ...api(run, name),
    /** `args` may be JSON text. */
    call(tool, args = {}, meta = {}) {
      const given = typeof args === "string" ? args : JSON.stringify(args);
      const _meta = JSON.stringify({ "pawl/agent": name, ...meta });
      return send("tools/call", `{"name":"${tool}","arguments":${given},"_meta":${_meta}}`);
    },
  });
  const working = async (name = "a") => {
    await agent(name).send("brief");
    return agent(name);
  };
  return { box, run, server, send, agent, working, first: async () => (await run.results())[0] };
}
