import { appendFileSync } from "node:fs";

/**
 * A small MCP server on stdio with no dependencies, so that an example runs wherever it is copied.
 * `tools` maps a name to `{ description, input, run }`, where `input` maps each argument to its JSON Schema. An
 * argument with a `default` is optional. If TOOL_LOG names a file, every call that arrives is added to it.
 */
export function serve(name, tools) {
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name, version: "1" },
    }),
    ping: () => ({}),
    "tools/list": () => ({
      tools: Object.entries(tools).map(([name, { description, input = {} }]) => {
        const required = Object.keys(input).filter((key) => !("default" in input[key]));
        return { name, description, inputSchema: { type: "object", properties: input, required } };
      }),
    }),
    "tools/call": async ({ name, arguments: args = {} }) => {
      if (process.env.TOOL_LOG) appendFileSync(process.env.TOOL_LOG, `${JSON.stringify({ tool: name, args })}\n`);
      try {
        const result = await tools[name].run(args);
        if (result?.content) return result;
        return { content: [{ type: "text", text: typeof result === "string" ? result : JSON.stringify(result) }] };
      } catch (error) {
        return { isError: true, content: [{ type: "text", text: error.message }] };
      }
    },
  };
  const answer = async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const reply = methods[method]
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: `no method ${method}` } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  };
  // Node 24's `readline` would also end a line at U+2028, which JSON may hold.
  let rest = "";
  process.stdin.setEncoding("utf8").on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    lines.forEach(answer);
  });
}
