import { Server, type Tool } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { asText, type Json, type JsonObject } from "../protocol/json.js";
import { VERSION } from "../protocol/version.js";

export interface Outcome {
  said: Json;
  failed?: boolean;
}

/** An MCP server on stdio, for an evaluation's own tools. */
export async function serveTools(
  name: string,
  tools: Tool[],
  call: (tool: string, args: JsonObject) => Outcome | Promise<Outcome>,
): Promise<void> {
  const server = new Server({ name, version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", async ({ params }) => {
    const { said, failed = false } = await call(params.name, (params.arguments ?? {}) as JsonObject);
    return { content: [{ type: "text", text: asText(said) }], isError: failed };
  });
  await server.connect(new StdioServerTransport());
}
