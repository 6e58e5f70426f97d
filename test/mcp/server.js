import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { localhostHostValidation, NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, ProtocolError, ResourceNotFoundError, Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

/**
 * An MCP server with every feature: `node server.js stdio|http 2025|2026 [PORT]`. With 2026 it refuses 2025. The
 * names that start with `test` are the ones that the conformance tool asks for. WHO tells two copies apart.
 */
const [kind, era, port = 0] = process.argv.slice(2);
const { WHO = "test", TOOL_LOG } = process.env;
const record = (tool, args) => TOOL_LOG && appendFileSync(TOOL_LOG, `${JSON.stringify({ tool, args })}\n`);

const text = (said) => ({ type: "text", text: typeof said === "string" ? said : JSON.stringify(said) });
const saying = (said) => ({ content: [text(said)] });
const image = { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "inside" } });

/** A tool that asks the client something, and returns the answer. For 2025 the SDK turns this into a request. */
const asking =
  (method, params) =>
  (args, { inputResponses, requestState }) =>
    inputResponses
      ? saying({ answer: inputResponses.it, state: requestState() })
      : { resultType: "input_required", requestState: "kept", inputRequests: { it: { method, params: params(args) } } };
const form = (properties) =>
  asking("elicitation/create", ({ message = "Well?" }) => ({
    message,
    requestedSchema: { type: "object", properties },
  }));
const values = ["a", "b"];
const titled = values.map((value) => ({ const: value, title: value.toUpperCase() }));

const TOOLS = {
  test_simple_text: () => saying("plain"),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }] }),
  test_embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  test_multiple_content_types: () => ({ content: [text("mixed"), image, embedded("test://mixed-content-resource")] }),
  test_error_handling: () => ({ ...saying("it failed"), isError: true }),
  async test_tool_with_logging(_, { log }) {
    for (const level of ["debug", "info", "error"]) await log(level, `at ${level}`, WHO);
    return saying("logged");
  },
  async test_tool_with_progress(_, { _meta, notify }) {
    for (const progress of _meta?.progressToken === undefined ? [] : [0, 50, 100])
      await notify({ method: "notifications/progress", params: { ..._meta, progress, total: 100 } });
    return saying("progressed");
  },
  test_sampling: asking("sampling/createMessage", ({ prompt }) => ({
    messages: [{ role: "user", content: text(prompt) }],
    maxTokens: 100,
  })),
  test_elicitation: form({ username: { type: "string" }, email: { type: "string" } }),
  test_elicitation_sep1034_defaults: form({
    name: { type: "string", default: "John Doe" },
    age: { type: "integer", default: 30 },
    score: { type: "number", default: 95.5 },
    status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
    verified: { type: "boolean", default: true },
  }),
  test_elicitation_sep1330_enums: form({
    untitledSingle: { type: "string", enum: values },
    titledSingle: { type: "string", oneOf: titled },
    legacyEnum: { type: "string", enum: values, enumNames: ["A", "B"] },
    untitledMulti: { type: "array", items: { type: "string", enum: values } },
    titledMulti: { type: "array", items: { anyOf: titled } },
  }),
  json_schema_2020_12_tool: () => saying("shaped"),
  test_reconnection: () => saying("still here"),
  routed: (_, { _meta }, { http }) => saying({ header: http?.req.headers.get("mcp-param-region"), meta: _meta }),
  typed: () => ({ ...saying("one"), structuredContent: { count: 1 } }),
  reject() {
    throw new ProtocolError(-31000, "out of stock", { left: 0 });
  },
  /** Ends when it is cancelled, or after `ms`. */
  async wait({ ms = 600_000 }, { signal, notify, _meta }) {
    if (_meta?.progressToken !== undefined)
      await notify({ method: "notifications/progress", params: { ..._meta, progress: 1 } });
    await sleep(ms, undefined, { signal, ref: false }).catch(() => record("cancelled"));
    return saying("waited");
  },
  freeze: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
  die: () => process.exit(1),
  grow(_, __, { news }) {
    TOOLS.grown = () => saying("new");
    news.toolsChanged();
    return saying("grew");
  },
  touch({ uri }, _, { news }) {
    news.resourceUpdated(uri);
    return saying("touched");
  },
};
const SHAPES = {
  json_schema_2020_12_tool: {
    inputSchema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      $defs: { address: { type: "object", properties: { city: { type: "string" } } } },
      properties: { address: { $ref: "#/$defs/address" } },
      additionalProperties: false,
    },
  },
  routed: { inputSchema: { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } } },
  typed: { outputSchema: { type: "object", properties: { count: { type: "number" } } } },
};
const PROMPTS = {
  test_simple_prompt: () => [text(`from ${WHO}`)],
  test_prompt_with_arguments: (args) => [text(args)],
  test_prompt_with_embedded_resource: ({ resourceUri }) => [embedded(resourceUri)],
  test_prompt_with_image: () => [image],
};
const RESOURCES = {
  [`${WHO}://static-text`]: { mimeType: "text/plain", text: `from ${WHO}` },
  [`${WHO}://static-binary`]: { mimeType: "image/png", blob: image.data },
  [`${WHO}://watched-resource`]: { mimeType: "text/plain", text: "watched" },
};

function paged(key, entries, size, cursor = 0) {
  const end = Number(cursor) + size;
  return { [key]: entries.slice(Number(cursor), end), ...(end < entries.length && { nextCursor: String(end) }) };
}

function build(notifier) {
  const server = new Server(
    { name: WHO, version: "1" },
    {
      instructions: `Handle ${WHO} with care.`,
      capabilities: {
        tools: { listChanged: true },
        resources: { subscribe: true },
        prompts: {},
        completions: {},
        logging: {},
      },
    },
  );
  const subscribed = new Set();
  const news = notifier ?? {
    toolsChanged: () => server.sendToolListChanged(),
    resourceUpdated: (uri) => (era === "2026" || subscribed.has(uri)) && server.sendResourceUpdated({ uri }),
  };
  const described = (name) => ({ name, description: `The ${name}.` });
  const handlers = {
    "tools/list"({ cursor }) {
      const tools = Object.keys(TOOLS).map((name) => ({
        ...described(name),
        inputSchema: { type: "object" },
        ...SHAPES[name],
      }));
      return paged("tools", tools, 15, cursor);
    },
    "tools/call"({ name, arguments: args = {} }, { mcpReq, http }) {
      if (!mcpReq.inputResponses) record(name, args);
      return TOOLS[name](args, mcpReq, { http, news });
    },
    "prompts/list": ({ cursor }) => paged("prompts", Object.keys(PROMPTS).map(described), 3, cursor),
    "prompts/get": ({ name, arguments: args }) => ({
      messages: PROMPTS[name](args).map((content) => ({ role: "user", content })),
    }),
    "resources/list": ({ cursor }) =>
      paged(
        "resources",
        Object.keys(RESOURCES).map((uri) => ({ uri, ...described(uri) })),
        2,
        cursor,
      ),
    "resources/templates/list": () => ({
      resourceTemplates: [{ name: "data", uriTemplate: `${WHO}://template/{id}/data` }],
    }),
    "resources/read"({ uri }) {
      // It answers for another copy's template too, so a gateway that asks the wrong server is found out.
      const contents = RESOURCES[uri] ?? (uri.includes("//template/") && { text: `${WHO} has ${uri}` });
      if (!contents) throw new ResourceNotFoundError(uri);
      return { contents: [{ uri, ...contents }] };
    },
    "resources/subscribe": ({ uri }) => subscribed.add(uri) && {},
    "resources/unsubscribe"({ uri }) {
      record("unsubscribed", uri);
      subscribed.delete(uri);
      return {};
    },
    "completion/complete": ({ ref, argument }) => ({
      completion: { values: [`${WHO} ${ref.name ?? ref.uri} ${argument.value}`] },
    }),
  };
  for (const [method, handler] of Object.entries(handlers))
    server.setRequestHandler(method, ({ params = {} }, context) => handler(params, context));
  return server;
}

function modernHttp() {
  const handler = createMcpHandler(() => build(handler.notify), { legacy: "reject" });
  return toNodeHandler(handler);
}

function legacyHttp() {
  const sessions = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => sessions.set(made, transport),
    });
    await build().connect(transport);
    return transport.handleRequest(request, response);
  };
}

if (kind === "stdio") {
  serveStdio(() => build(), era === "2026" ? { legacy: "reject" } : {});
} else {
  const [handle, isLocal] = [era === "2026" ? modernHttp() : legacyHttp(), localhostHostValidation()];
  const http = createServer((request, response) => isLocal(request, response) && handle(request, response));
  http.listen(Number(port), "127.0.0.1", () => console.log(http.address().port));
}
