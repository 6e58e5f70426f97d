import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  type ClientCapabilities,
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  LATEST_PROTOCOL_VERSION,
  type Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { isObject, type Json, listOf, parseJson, valueAt } from "../../protocol/json.js";
import { bytesWithNumbers, withStandIns } from "../stand-ins.js";
import { type LogMessage, type Rpc, reaches } from "../upstream/requester.js";
import { ClientSession } from "./client-session.js";

interface Visit {
  client: ClientSession;
  server: Server;
  transport: WebStandardStreamableHTTPServerTransport;
}

const SESSION_HEADER = "mcp-session-id";
/** Few clients end their sessions. One that is dropped comes back when it is next used. */
const IDLE_SESSIONS_MAX = 50;
const ENDED_MAX = 1000;

/**
 * Streamable HTTP for both revisions. A 2026 request stands alone. A 2025 client gets a session, without which it could
 * not cancel, subscribe or be asked anything. The session's id holds the client's capabilities, so it outlives the daemon.
 */
export class Endpoint {
  private readonly sessionless;
  private readonly handler = toNodeHandler({ fetch: (request, options) => this.fetch(request, options?.parsedBody) });
  /** Least recently used first. */
  private readonly visits = new Map<string, Promise<Visit>>();
  private readonly inUse = new Map<ServerResponse, string>();
  private readonly ended = new LRUCache<string, true>({ max: ENDED_MAX });

  constructor(
    private readonly serverFor: (client: ClientSession) => Promise<Server>,
    /** Has a resource's changes reported, until the returned function is called. */
    private readonly watch: (uri: string) => Promise<() => void>,
  ) {
    this.sessionless = createMcpHandler(({ era }) => serverFor(new ClientSession(era === "modern")));
  }

  async serve(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const id = request.headers[SESSION_HEADER];
    if (typeof id === "string") this.inUse.set(response, id);
    response.once("close", () => this.inUse.delete(response));
    const listening = isObject(body) && body.method === "subscriptions/listen";
    if (listening) await this.watchFor(response, valueAt(body, "params.notifications.resourceSubscriptions"));
    // The SDK writes each message as one chunk.
    const write = response.write.bind(response);
    response.write = (chunk: Uint8Array) => write(bytesWithNumbers(chunk));
    const served = this.handler(request, response, withStandIns(body));
    // A client that only listens must not keep the daemon, or a finished run's servers, alive.
    if (request.method !== "GET" && !listening) return served;
    served.catch(console.error);
  }

  /** Passes on a server's notification to every client that wants it. */
  announce({ method, params }: Rpc): void {
    const { notify } = this.sessionless;
    const uri = String(params?.uri);
    if (method === "notifications/tools/list_changed") notify.toolsChanged();
    else if (method === "notifications/prompts/list_changed") notify.promptsChanged();
    else if (method === "notifications/resources/list_changed") notify.resourcesChanged();
    else if (method === "notifications/resources/updated") notify.resourceUpdated(uri);
    else if (method !== "notifications/message" && method !== "notifications/elicitation/complete") return;

    const wants = ({ subscriptions, logLevel = "debug" }: ClientSession): boolean => {
      if (method === "notifications/message") return reaches((params as unknown as LogMessage).level, logLevel);
      return (
        method !== "notifications/resources/updated" || [...subscriptions.keys()].some((one) => uri.startsWith(one))
      );
    };
    // It may name the subscription that brought it here, which means nothing to the client.
    const { _meta, ...rest } = params ?? {};
    for (const visit of this.visits.values()) {
      visit
        .then(({ client, server }) => (wants(client) ? server.notification({ method, params: rest }) : undefined))
        .catch(() => {});
    }
  }

  private async fetch(request: Request, parsedBody: unknown): Promise<Response> {
    const opening = isInitializeRequest(parsedBody);
    const id = opening ? sessionId(parsedBody.params.capabilities) : request.headers.get(SESSION_HEADER);
    if (!id || !(await isLegacyRequest(request, parsedBody))) return this.sessionless.fetch(request, { parsedBody });
    const capabilities = capabilitiesIn(id);
    if (!capabilities || this.ended.has(id))
      return Response.json(
        { jsonrpc: "2.0", id: null, error: { code: -32001, message: "there is no such session" } },
        { status: 404 },
      );

    const visit = this.visits.get(id) ?? (opening ? this.open(id) : this.revive(id, capabilities, request));
    this.visits.delete(id);
    this.visits.set(id, visit);
    if (opening) this.thin();
    const { transport } = await visit;
    const response = await transport.handleRequest(request, { parsedBody });
    if (request.method === "DELETE" && response.ok) {
      this.visits.delete(id);
      this.ended.set(id, true);
    }
    // A cancelled request gets no answer, so nothing else would close its stream.
    if (isObject(parsedBody) && parsedBody.method === "notifications/cancelled")
      transport.closeSSEStream(valueAt(parsedBody, "params.requestId") as string | number);
    if (request.method !== "GET" || !response.ok) return response;
    // Left open, the stream would turn away the one that the client opens in its place.
    request.signal.addEventListener("abort", () => transport.closeStandaloneSSEStream());
    // The headers leave with the first bytes, and the client is waiting for them.
    const opened = new TransformStream({ start: (stream) => stream.enqueue(Buffer.from(": open\n\n")) });
    return new Response(response.body?.pipeThrough(opened), response);
  }

  private async open(id: string): Promise<Visit> {
    const client = new ClientSession(false);
    const server = await this.serverFor(client);
    const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id });
    server.onclose = () => client.leave();
    await server.connect(transport);
    return { client, server, transport };
  }

  /** Repeats the handshake that the client made earlier. */
  private async revive(id: string, capabilities: ClientCapabilities, { url, headers }: Request): Promise<Visit> {
    const visit = await this.open(id);
    const protocolVersion = headers.get("mcp-protocol-version") ?? LATEST_PROTOCOL_VERSION;
    const params = { protocolVersion, capabilities, clientInfo: { name: "unknown", version: "0" } };
    const accepted = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    const response = await visit.transport.handleRequest(new Request(url, { method: "POST", headers: accepted }), {
      parsedBody: { jsonrpc: "2.0", id: 0, method: "initialize", params },
    });
    await response.text();
    return visit;
  }

  private thin(): void {
    const used = new Set(this.inUse.values());
    for (const [id, visit] of [...this.visits].filter(([id]) => !used.has(id)).slice(0, -IDLE_SESSIONS_MAX)) {
      this.visits.delete(id);
      visit.then(({ server }) => server.close()).catch(() => {});
    }
  }

  private async watchFor(response: ServerResponse, uris: Json | undefined): Promise<void> {
    const watches = listOf(uris).map((uri) => this.watch(String(uri)).catch(() => {}));
    response.once("close", () => {
      for (const watch of watches) void watch.then((stop) => stop?.());
    });
    await Promise.all(watches);
  }
}

function sessionId({ sampling, elicitation }: ClientCapabilities): string {
  return `${randomUUID()}.${Buffer.from(JSON.stringify({ sampling, elicitation })).toString("base64url")}`;
}

function capabilitiesIn(id: string): ClientCapabilities | undefined {
  const capabilities = parseJson(Buffer.from(id.split(".")[1] ?? "", "base64url").toString());
  return isObject(capabilities) ? capabilities : undefined;
}
