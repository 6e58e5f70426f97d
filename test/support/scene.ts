import { cpSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { scriptedModel } from "./model.js";
import { ROOT, sandbox } from "./sandbox.js";

/** A sandbox that lasts for one test. `procedure` may leave out `pawl` and `name`, and `script` drives the model. */
export async function scene({ procedure, files = {}, script, example } = {}) {
  const box = sandbox({
    ...(procedure && { "procedure.yaml": stringify({ pawl: 1, name: "test", ...procedure }) }),
    ...files,
  });
  onTestFinished(() => box.close());
  if (example) {
    cpSync(join(ROOT, "examples", example), box.work, {
      recursive: true,
      filter: (path) => !path.endsWith("example.test.js"),
    });
    cpSync(join(ROOT, "examples/serve.mjs"), join(box.root, "serve.mjs"));
  }
  const use = async (next) => {
    const model = await scriptedModel(next);
    onTestFinished(model.close);
    box.useModel(model);
    return Object.assign(box, { model });
  };
  return Object.assign(script ? await use(script) : box, { use });
}

/** A tool server for tests, in `test/support/tools.js`. */
export const TOOLS = { t: { command: "node", args: [join(ROOT, "test/support/tools.js")] } };

/** The agent API as anyone's program would call it. */
export function api({ url, token }, agent = "a") {
  let ids = 0;
  const send = async (route, body = {}) => {
    const response = await fetch(`${url}/${route}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, connection: "close" },
      body: JSON.stringify({ agent, ...body }),
    });
    return response.json();
  };
  return {
    send,
    async call(tool, args = {}, result = "ok") {
      const id = ++ids;
      const reply = await send("before", { id, tool, args });
      return reply.ok ? send("after", { id, result }) : reply;
    },
  };
}

export async function mcp({ url, token }, { headers = {}, options = {} } = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${token}`, ...headers } },
    }),
  );
  onTestFinished(() => client.close());
  const call = async (name, args = {}, _meta = undefined) => {
    const result = await client.callTool({ name, arguments: args, _meta });
    return { ...result, text: result.content.map(({ text }) => text).join("\n") };
  };
  return { client, call };
}

export const EVENTUALLY = { timeout: 30_000, interval: 50 };
