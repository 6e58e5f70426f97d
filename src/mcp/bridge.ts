import { type ClientRequest, type IncomingMessage, request } from "node:http";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { linesOf } from "../process/lines.js";
import { messageOf } from "../protocol/errors.js";
import { parseExact, stringify } from "../protocol/exact-json.js";
import { isObject, type Json, type JsonObject, parseJson } from "../protocol/json.js";

/**
 * Carries MCP between a client on stdio and a run's gateway, message for message, so any revision passes. It loads no
 * MCP library, because a host may start it in every conversation.
 */

export interface Message {
  id?: string | number | null;
  method?: string;
  params?: JsonObject;
  result?: JsonObject;
  error?: { code: number; message: string };
}

export interface Target {
  /** The run's address, without `/mcp`. */
  url: string;
  token: string;
  /** Sent as `Pawl-Agent`. */
  agent?: string;
}

/**
 * Asked for each of the client's requests: where it goes, or the result to answer it with here. It may add to
 * `params._meta`. If it throws, the client gets the message as an error, with the error's `code` if that is a number.
 */
export type Router = (request: Message) => Promise<Target | { result: JsonObject }>;

const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
const PARSE_ERROR = -32700;
const INTERNAL_ERROR = -32603;

/** Resolves once the input has ended and every request has had its answer. */
export async function bridge(route: Router, input: Readable, output: Writable): Promise<void> {
  const say = (message: Message): void => void output.write(`${stringify({ jsonrpc: "2.0", ...message })}\n`);
  const fail = (id: Message["id"], error: unknown): void => {
    const { code } = Object(error);
    say({ id, error: { code: typeof code === "number" ? code : INTERNAL_ERROR, message: messageOf(error) } });
  };
  const connections = new Map<string, Connection>();
  const answering = new Set<Promise<void>>();
  let handshake: Message | undefined;
  let latest: Connection | undefined;

  const send = async (message: Message): Promise<void> => {
    if (message.method === "initialize") handshake = message;
    const target = await route(message);
    if ("result" in target) return say({ id: message.id, result: target.result });
    const key = JSON.stringify([target.url, target.token, target.agent]);
    latest = connections.get(key) ?? new Connection(target, say);
    connections.set(key, latest);
    if (handshake && handshake !== message) await latest.join(handshake);
    const answer = latest.ask(message).catch((error) => fail(message.id, error));
    // A subscription has no answer to wait for.
    if (message.method !== "subscriptions/listen") answering.add(answer);
    void answer.then(() => answering.delete(answer));
    if (message === handshake) await answer;
  };

  for await (const line of linesOf(input)) {
    if (!line.trim()) continue;
    const message = parseJson(line) as Message | undefined;
    if (!isObject(message as Json)) say({ id: null, error: { code: PARSE_ERROR, message: "expected a JSON object" } });
    else if (message?.method !== undefined && message.id !== undefined)
      await send(message).catch((error) => fail(message.id, error));
    else if (message) await ([...connections.values()].find((one) => one.concerns(message)) ?? latest)?.tell(message);
  }
  await Promise.all(answering);
  for (const connection of connections.values()) connection.close();
}

/** The client's connection to one gateway. */
class Connection {
  private readonly open = new Map<Message["id"], { sent: ClientRequest; modern: boolean }>();
  /** The ids of the gateway's own requests that the client has yet to answer. */
  private readonly asked = new Set<Message["id"]>();
  private session?: Record<string, string>;
  private news?: ClientRequest;

  constructor(
    private readonly target: Target,
    private readonly say: (message: Message) => void,
  ) {}

  /** Repeats a 2025 handshake that this gateway has not seen, and listens for what it sends unasked. */
  async join(handshake: Message): Promise<void> {
    if (!this.session) await this.ask(handshake, () => {});
    if (this.news) return;
    const news = this.start("GET", {});
    this.news = news;
    const forget = (): void => {
      this.news = undefined;
    };
    const response = await responseTo(news).catch(forget);
    if (response?.statusCode === 200) void this.read(response, this.say).then(forget, forget);
    else response?.resume();
  }

  /** Passes on a request, and all that comes back for it. Rejects if its answer is not among that. */
  async ask(message: Message, say = this.say): Promise<void> {
    const { id } = message;
    const modern = modernHeaders(message);
    const sent = this.start("POST", modern ?? {}, message);
    this.open.set(id, { sent, modern: modern !== undefined });
    let answered = false;
    let problem = "it closed the connection";
    try {
      const response = await responseTo(sent);
      await this.read(response, (reply) => {
        const version = message.method === "initialize" && reply.result?.protocolVersion;
        const session = response.headers["mcp-session-id"];
        if (version) this.session = { "mcp-protocol-version": `${version}`, "mcp-session-id": `${session ?? ""}` };
        answered ||= reply.method === undefined;
        say(reply.method === undefined ? { ...reply, id } : reply);
      });
    } catch (error) {
      problem = messageOf(error);
    }
    const wanted = this.open.delete(id);
    if (wanted && !answered)
      throw new Error(`Pawl's daemon gave no answer (${problem}). Call pawl_status to see where things stand.`);
  }

  concerns({ id, method, params }: Message): boolean {
    return method === undefined ? this.asked.has(id) : this.open.has(params?.requestId as Message["id"]);
  }

  /** Passes on a notification, or the client's answer to a request. */
  async tell(message: Message): Promise<void> {
    this.asked.delete(message.id);
    const id = message.method === "notifications/cancelled" ? (message.params?.requestId as Message["id"]) : undefined;
    const cancelled = this.open.get(id);
    this.open.delete(id);
    // Over HTTP, a 2026 request is cancelled by hanging up.
    if (cancelled?.modern) cancelled.sent.destroy();
    else if (this.session) await responseTo(this.start("POST", {}, message)).then(text, () => {});
  }

  close(): void {
    this.news?.destroy();
    for (const { sent } of this.open.values()) sent.destroy();
    this.open.clear();
  }

  private start(method: string, more: Record<string, string>, message?: Message): ClientRequest {
    const { url, token, agent } = this.target;
    const headers = {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...(agent !== undefined && { "pawl-agent": agent }),
      ...(message?.method !== "initialize" && this.session),
      ...more,
    };
    // A kept connection may be to a daemon that has since died, and a call can't be sent twice to find out.
    return request(`${url}/mcp`, { method, headers, agent: false }).end(message && stringify(message));
  }

  private async read(response: IncomingMessage, take: (message: Message) => void): Promise<void> {
    if (!response.headers["content-type"]?.startsWith("text/event-stream")) {
      const body = parseExact(await text(response));
      // The daemon turns a request away in the shape of the agent API.
      return take(body.jsonrpc ? body : { error: { code: INTERNAL_ERROR, message: body.message } });
    }
    for await (const line of linesOf(response)) {
      if (!line.startsWith("data: {")) continue;
      const message: Message = parseExact(line.slice("data: ".length));
      if (message.method !== undefined && message.id !== undefined) this.asked.add(message.id);
      take(message);
    }
  }
}

function responseTo(sent: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => sent.on("response", resolve).on("error", reject));
}

/** On HTTP, a 2026 request repeats its revision, its method and its subject as headers. */
function modernHeaders({ method = "", params }: Message): Record<string, string> | undefined {
  const version = isObject(params?._meta) ? params._meta[VERSION_KEY] : undefined;
  if (typeof version !== "string") return undefined;
  const subject = method === "resources/read" ? params?.uri : params?.name;
  return {
    "mcp-protocol-version": version,
    "mcp-method": method,
    ...(typeof subject === "string" && { "mcp-name": `=?base64?${Buffer.from(subject).toString("base64")}?=` }),
  };
}
