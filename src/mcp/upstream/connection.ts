import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  Client,
  isInputRequiredResult,
  type JSONRPCErrorResponse,
  LOG_LEVEL_META_KEY,
  METHOD_NOT_FOUND,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SERVER_INFO_META_KEY,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { collect } from "../../process/spawn.js";
import { messageOf } from "../../protocol/errors.js";
import { VERSION } from "../../protocol/version.js";
import { explain, neverRan } from "./failures.js";
import { Listings } from "./listings.js";
import { canAnswer, type LogLevel, type LogMessage, type Requester, type Rpc, reaches } from "./requester.js";
import { NO_TIMEOUT, within } from "./timeouts.js";
import { HUNG_UP, type Site, transportFor } from "./transport.js";

export type RpcError = JSONRPCErrorResponse["error"];

/** How a forwarded request came out. Only the server's own answer says whether it ran. */
export type Forwarded =
  | {
      result: Record<string, unknown>;
      /** For the agent, and no part of the evidence. */
      note?: string;
    }
  | { error: RpcError }
  | {
      problem: string;
      outcome: "not_run" | "unknown";
      /** `forgotten`: the server no longer knows this connection. `silent`: it may have hung. */
      link?: "forgotten" | "silent";
      /** The HTTP status of a server that has answered with one of 400 to 499. */
      status?: number;
      /** How it comes out in the end, if it is still being listened for. */
      late?: Promise<Forwarded>;
    };

const CONNECT_MS = 30_000;
const FAREWELL_MS = 2000;
const STDERR_KEPT = 1000;
/** The wait before a request is made again for a server that has asked for nothing but time. */
const PACE_MS = 250;

/**
 * One life of one server, in either revision. Clients of any kind may use it, so it offers all that any of them may
 * answer. It never offers roots: a client's would replace the folders that the procedure gave the server.
 */
export class Connection {
  readonly listings: Listings;
  private readonly waiting = new Set<{ requester?: Requester }>();
  private logLevel?: LogLevel;

  private constructor(
    readonly client: Client,
    tell: (notification: Rpc) => void,
  ) {
    this.listings = new Listings(client, CONNECT_MS);
    client.fallbackNotificationHandler = async (notification) => {
      this.listings.notice(notification.method);
      const requester = notification.method === "notifications/message" && this.requesters()[0];
      if (requester) requester.log(notification.params as unknown as LogMessage);
      else tell(notification);
    };
    client.fallbackRequestHandler = async ({ method, params }) => ({
      ...(await put({ method, params }, this.requesters())),
    });
  }

  /** `tell` gets the notifications that belong to no request. */
  static async open(site: Site, tell: (news: Rpc) => void): Promise<Connection> {
    const attempt = async (mode: "auto" | "legacy"): Promise<Connection> => {
      const client = new Client(
        { name: "pawl", version: VERSION },
        { capabilities: { sampling: {}, elicitation: { form: {}, url: {} } }, versionNegotiation: { mode } },
      );
      const connection = new Connection(client, tell);
      const transport = transportFor(site);
      const stderr = "stderr" in transport ? collect(transport.stderr as Readable, STDERR_KEPT) : () => "";
      try {
        await client.connect(transport, { timeout: CONNECT_MS });
        await connection.listings.start();
        return connection;
      } catch (cause) {
        await client.close().catch(() => {});
        throw new Error([explain(cause), stderr().trim()].filter(Boolean).join("\n"), { cause });
      }
    };
    // Asking a stdio server for 2026 costs a second process. On HTTP, only 2026 lets a server without sessions elicit.
    const http = site.spec.url !== undefined && site.spec.type !== "sse";
    return attempt(http ? "auto" : "legacy").catch((error: Error) => {
      if (!(error.cause instanceof (http ? SdkHttpError : ProtocolError))) throw error;
      return attempt(http ? "legacy" : "auto");
    });
  }

  get busy(): boolean {
    return this.waiting.size > 0;
  }

  private get modern(): boolean {
    return this.client.getProtocolEra() === "modern";
  }

  /** Sends the request once. One that is `patient` is not cancelled when its time is up, so its answer can still come. */
  async send(request: Rpc, ms: number, requester?: Requester, patient = false): Promise<Forwarded> {
    const entry = { requester };
    await this.listenToLogs(requester?.logLevel);
    if (requester?.signal?.aborted) return { problem: "the client cancelled the request", outcome: "not_run" };
    this.waiting.add(entry);
    const late = this.exchange(request, performance.now() + ms, requester, patient);
    const overdue = (): Forwarded => ({ problem: "Request timed out", outcome: "unknown", link: "silent", late });
    return (patient ? within(ms, late, overdue) : late).finally(() => this.waiting.delete(entry));
  }

  /** Whether it answers at all. */
  async responds(timeout: number): Promise<boolean> {
    return (this.modern ? this.client.discover({ timeout }) : this.client.ping({ timeout })).then(
      () => true,
      (error) => "error" in failure(error, true),
    );
  }

  /** Whether a server on HTTP keeps a session for this connection. */
  get hasSession(): boolean {
    return this.client.transport?.sessionId !== undefined;
  }

  /** Whether the server says that the session is over, as it does after a restart. */
  async isForgotten(timeout: number): Promise<boolean> {
    return this.client.ping({ timeout }).then(
      () => false,
      (error) =>
        error instanceof SdkHttpError &&
        (error.status === 404 || (error.status === 400 && /session/i.test(error.message))),
    );
  }

  /** A server on HTTP is told, or it would keep the session and whatever that holds open. */
  async close(): Promise<void> {
    const { transport } = this.client;
    if (transport instanceof StreamableHTTPClientTransport)
      await within(FAREWELL_MS, transport.terminateSession(), () => {}).catch(() => {});
    await this.client.close();
  }

  /** Has the server report changes to a resource, until the function that this returns is called. */
  async subscribe(uri: string): Promise<() => Promise<unknown>> {
    const options = { timeout: CONNECT_MS };
    if (this.modern) return (await this.client.listen({ resourceSubscriptions: [uri] }, options)).close;
    await this.client.subscribeResource({ uri }, options);
    return () => this.client.unsubscribeResource({ uri }, options);
  }

  /** A 2025 server has one level for all, so it gets the lowest that any client has asked for. */
  async listenToLogs(level: LogLevel | undefined): Promise<void> {
    if (!level || this.modern || !this.client.getServerCapabilities()?.logging) return;
    if (this.logLevel && reaches(level, this.logLevel)) return;
    this.logLevel = level;
    await this.client.setLoggingLevel(level, { timeout: CONNECT_MS }).catch(() => {});
  }

  /** Sees the server's questions about a request answered, until it gives a result. */
  private async exchange(
    request: Rpc,
    deadline: number,
    requester: Requester | undefined,
    patient: boolean,
  ): Promise<Forwarded> {
    let answers: object | undefined;
    try {
      for (;;) {
        const timeout = patient ? NO_TIMEOUT : Math.max(1, deadline - performance.now());
        const result = await this.sendOnce(
          { ...request, params: { ...request.params, ...answers, ...this.metaFor(requester) } },
          { timeout, signal: requester?.signal, onprogress: requester?.progress, allowInputRequired: true },
        );
        if (!isInputRequiredResult(result)) return { result: unsigned(result) };
        const answering = answerAll(result.inputRequests ?? {}, requester);
        const inputResponses = await within(deadline - performance.now(), answering, () => {
          throw new Error("it was still asking for input when its time ran out");
        });
        answers = { inputResponses, requestState: result.requestState };
      }
    } catch (error) {
      if (requester?.signal?.aborted) return { problem: "the client cancelled the request", outcome: "unknown" };
      return failure(error, answers === undefined);
    }
  }

  /** Latest first. A 2025 server doesn't say which request a log message or a question belongs to. */
  private requesters(): Requester[] {
    return [...this.waiting].flatMap(({ requester }) => requester ?? []).reverse();
  }

  private metaFor(requester?: Requester): { _meta?: object } {
    const { sampling, elicitation } = requester?.capabilities ?? {};
    const _meta = {
      ...requester?.meta,
      ...(this.modern && { [CLIENT_CAPABILITIES_META_KEY]: { sampling, elicitation } }),
      ...(this.modern && requester?.logLevel && { [LOG_LEVEL_META_KEY]: requester.logLevel }),
    };
    return Object.keys(_meta).length > 0 ? { _meta } : {};
  }

  private async sendOnce(request: Rpc, options: RequestOptions): Promise<Record<string, unknown>> {
    const tools = this.modern && request.method === "tools/call" ? await this.listings.all("tools") : [];
    const tool = tools.find(({ name }) => name === request.params?.name);
    if (!tool) return this.client.request(request as { method: "tools/call" }, options);
    // Only callTool sets the headers that a 2026 tool may ask for. The result's shape is for the real client to check.
    const toolDefinition = { ...tool, outputSchema: undefined };
    return this.client.callTool({ ...request.params, name: tool.name }, { ...options, toolDefinition });
  }
}

function put(question: Rpc, requesters: Requester[]): Promise<object> {
  const requester = requesters.find((one) => canAnswer(one, question));
  if (!requester) throw new ProtocolError(METHOD_NOT_FOUND, `the client does not support ${question.method}`);
  return requester.ask(question);
}

async function answerAll(questions: Record<string, Rpc>, requester?: Requester): Promise<object | undefined> {
  if (Object.keys(questions).length === 0) return sleep(PACE_MS, undefined);
  const answers: Record<string, object> = {};
  try {
    for (const [key, question] of Object.entries(questions))
      answers[key] = await put(question, requester ? [requester] : []);
  } catch (error) {
    // It must not pass for the server's own error, which would prove that the call failed.
    throw new Error(`it asked for input and got none: ${messageOf(error)}`);
  }
  return answers;
}

/** `first`: nothing of this request had reached the server before. */
function failure(error: unknown, first: boolean): Forwarded {
  if (error instanceof ProtocolError && error.data !== HUNG_UP)
    return { error: { code: error.code, message: error.message, data: error.data } };
  const problem = explain(error);
  const status = error instanceof SdkHttpError ? error.status : 0;
  if (first && (status === 400 || status === 404)) return { problem, outcome: "not_run", link: "forgotten", status };
  const unsent = [403, 429].includes(status) || neverRan(error);
  const silent = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
  return {
    problem,
    outcome: first && unsent ? "not_run" : "unknown",
    ...(silent && { link: "silent" }),
    ...(first && status >= 400 && status < 500 && { status }),
  };
}

/** The gateway answers in its own name. */
function unsigned({ _meta, ...result }: Record<string, unknown>): Record<string, unknown> {
  const { [SERVER_INFO_META_KEY]: _, ...rest } = Object(_meta);
  return Object.keys(rest).length > 0 ? { ...result, _meta: rest } : result;
}
