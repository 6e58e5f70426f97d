import { mkdirSync, statSync, watch, writeFileSync } from "node:fs";
import {
  BINDING_VARIABLE,
  type Binding,
  bindingPath,
  bindingsOf,
  conversationsFolder,
  listedMark,
  readBinding,
} from "../hosts/binding.js";
import { GATEWAY_NAME, HOOKED_META } from "../hosts/port.js";
import { hostNamed } from "../hosts/registry.js";
import { bridge, type Message, type Target } from "../mcp/bridge.js";
import { type JsonObject, objectOf } from "../protocol/json.js";
import { VERSION } from "../protocol/version.js";

/**
 * The MCP server in a host's settings: `node host-server.js HOST PLACE`. It has no tools until its conversation is
 * bound, and then it has the gateway's. PLACE is the state folder, or under `pawl run` a binding or "-".
 */

const [host = "", place = ""] = process.argv.slice(2);
const quirks = hostNamed(host)?.mcp ?? {};
const named = place === "-" ? process.env[BINDING_VARIABLE] : place;
const fixed = readBinding(named) && named;
const METHOD_NOT_FOUND = -32601;
const HELP = "Type pawl start FILE to hold this conversation to a procedure, and pawl stop to leave it.";
const GATEWAY_PAGE = "gateway";

/** The latest binding of a conversation in the process that started this one. */
function current(): string | undefined {
  if (fixed) return fixed;
  const age = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sameProcess = (path: string): boolean => readBinding(path)?.pid === String(process.ppid);
  return bindingsOf(place, host)
    .filter(sameProcess)
    .sort((a, b) => age(b) - age(a))[0];
}

async function route(request: Message): Promise<Target | { result: JsonObject }> {
  request.params ??= {};
  const { method, params } = request;
  if (method === "tools/list") return list(params);
  if (method === "tools/call") return call(params);
  if (method === "prompts/list") return { result: { prompts: [{ name: "pawl-help", description: HELP }] } };
  if (method === "prompts/get")
    return { result: { messages: [{ role: "user", content: { type: "text", text: `Repeat this to me: ${HELP}` } }] } };
  if (method === "ping") return { result: {} };
  if (method !== "initialize") throw Object.assign(new Error("Method not found"), { code: METHOD_NOT_FOUND });
  const serverInfo = { name: GATEWAY_NAME, version: VERSION };
  const capabilities = { tools: { listChanged: true }, ...(quirks.needsPrompt && !fixed && { prompts: {} }) };
  return { result: { protocolVersion: params.protocolVersion ?? null, serverInfo, capabilities } };
}

async function list(params: JsonObject): Promise<Target | { result: JsonObject }> {
  const path = current();
  const binding = readBinding(path);
  if (!path || !binding) return { result: { tools: [] } };
  const fallbacks = fallbackToolsOf(binding);
  if (params.cursor === undefined && fallbacks.length > 0) {
    const { describeTools } = await import("../runner/builtin/fallback-tools.js");
    return { result: { tools: describeTools(fallbacks), nextCursor: GATEWAY_PAGE } };
  }
  if (params.cursor === GATEWAY_PAGE) delete params.cursor;
  if (!fixed) writeFileSync(listedMark(path), "");
  return binding;
}

async function call(params: JsonObject): Promise<Target | { result: JsonObject }> {
  const meta = objectOf(params._meta);
  // One process of a host may hold several conversations.
  const binding = readBinding(!fixed && meta.sessionId ? bindingPath(place, host, meta.sessionId) : current());
  if (!binding) {
    const text = "No procedure is running in this conversation, so this tool is not available.";
    return { result: { content: [{ type: "text", text }], isError: true } };
  }
  const args = objectOf(params.arguments);
  if (fallbackToolsOf(binding).includes(String(params.name)))
    return {
      result: await (await import("../runner/builtin/fallback-tools.js")).runTool(
        String(params.name),
        args,
        binding.workspace,
      ),
    };
  params.arguments = quirks.ownArgs?.(args) ?? args;
  params._meta = { ...meta, [HOOKED_META]: true };
  return binding;
}

function fallbackToolsOf({ tools }: Binding): string[] {
  return quirks.fallbackTools?.filter((tool) => tools.includes(tool)) ?? [];
}

if (!fixed) {
  const version = (): string => JSON.stringify(readBinding(current()) ?? null);
  let known = version();
  mkdirSync(conversationsFolder(place), { recursive: true, mode: 0o700 });
  const look = (): void => {
    const now = version();
    if (now !== known) console.log(JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" }));
    known = now;
  };
  watch(conversationsFolder(place), look)
    .on("error", () => {})
    .unref();
}
await bridge(route, process.stdin, process.stdout);
