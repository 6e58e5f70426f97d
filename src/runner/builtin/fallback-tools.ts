import { CUT_META } from "../../hosts/port.js";
import { messageOf } from "../../protocol/errors.js";
import { asText, type JsonObject } from "../../protocol/json.js";
import { LOCAL_TOOLS, type LocalTool } from "./local-tools.js";

/** The built-in agent's tools, as MCP tools for a host that lacks them. The host's hooks gate them. */

export function describeTools(names: string[]): JsonObject[] {
  return names.map((name) => {
    const { description, inputSchema } = LOCAL_TOOLS[name] as LocalTool;
    return { name, description, inputSchema, annotations: { readOnlyHint: true } };
  });
}

export async function runTool(name: string, args: JsonObject, workspace: string): Promise<JsonObject> {
  try {
    const place = { workspace, env: {}, signal: new AbortController().signal };
    const { result, outcome } = await (LOCAL_TOOLS[name] as LocalTool).run(args, place);
    return {
      content: [{ type: "text", text: asText(result) }],
      ...(outcome === "cut" && { _meta: { [CUT_META]: true } }),
    };
  } catch (error) {
    return { content: [{ type: "text", text: messageOf(error) }], isError: true };
  }
}
