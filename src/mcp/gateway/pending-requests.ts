import { randomUUID } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  INVALID_PARAMS,
  type InputRequiredResult,
  LOG_LEVEL_META_KEY,
  type Progress,
  ProtocolError,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { MCP_META } from "../../protocol/agent.js";
import type { Secrets } from "../../secrets/secrets.js";
import { type LogLevel, type Requester, type Rpc, reaches } from "../upstream/requester.js";
import { NO_TIMEOUT } from "../upstream/timeouts.js";
import type { ClientSession } from "./client-session.js";

/** A request, and the client that made it. */
export interface Approach {
  server: Server;
  client: ClientSession;
  context: ServerContext;
}

type Leg = ServerContext["mcpReq"];

interface Question {
  rpc: Rpc;
  resolve(answer: object): void;
  reject(error: Error): void;
}

const HEARTBEAT_MS = 10_000;
/** Progress must rise. This is small enough to stay under what the server goes on to report. */
const NUDGE = 1e-6;
/** How long a result is kept for a client that was asked something and has not come back. */
const KEPT_MS = 600_000;
const ANSWER_KEY = "answer";

/**
 * Carries out requests that a server may ask questions about. A 2025 client is asked on the request's stream. A 2026
 * client is sent the question as a result, and repeats its request with the answer. The work waits here meanwhile, so a
 * call passes the gate once however many times it arrives.
 */
export class PendingRequests {
  private readonly parked = new Map<string, PendingRequest<unknown>>();

  constructor(private readonly secrets: Secrets) {}

  async run<T>(approach: Approach, work: (requester: Requester) => Promise<T>): Promise<T | InputRequiredResult> {
    const leg = approach.context.mcpReq;
    const state = leg.requestState<string>();
    const pendingRequest =
      state === undefined
        ? new PendingRequest(approach, work, this.secrets)
        : (this.parked.get(state) as PendingRequest<T> | undefined);
    if (pendingRequest?.method !== leg.method)
      throw new ProtocolError(
        INVALID_PARAMS,
        "this requestState has expired. Call pawl_status to see where things stand.",
      );
    this.parked.delete(state ?? "");
    const next = await pendingRequest.follow(leg);
    if ("result" in next) return next.result;

    const requestState = randomUUID();
    this.parked.set(requestState, pendingRequest);
    const expire = (): void => void setTimeout(() => this.parked.delete(requestState), KEPT_MS).unref();
    pendingRequest.done.then(expire, expire);
    const inputRequests = { [ANSWER_KEY]: next.question } as InputRequiredResult["inputRequests"];
    return { resultType: "input_required", inputRequests, requestState };
  }
}

class PendingRequest<T> {
  readonly method: string;
  readonly done: Promise<T>;
  /** The request on which the client is now waiting. */
  private leg: Leg;
  private readonly cancelling = new AbortController();
  private readonly questions: Question[] = [];
  private asked?: Question;
  private wake = (): void => {};
  private progress?: Progress;

  constructor(
    { server, client, context }: Approach,
    work: (requester: Requester) => Promise<T>,
    private readonly secrets: Secrets,
  ) {
    this.leg = context.mcpReq;
    this.method = this.leg.method;
    const envelope: Record<string, unknown> = { ...this.leg.envelope };
    const { progressToken, ...meta } = this.leg._meta ?? {};
    const capabilities = (envelope[CLIENT_CAPABILITIES_META_KEY] ??
      server.getClientCapabilities()) as ClientCapabilities;
    const logLevel = (envelope[LOG_LEVEL_META_KEY] as LogLevel | undefined) ?? client.logLevel;
    // In 2026, a client that names no level wants no messages.
    const threshold = logLevel ?? (client.modern ? undefined : "debug");
    const agent = meta[MCP_META.agent] ?? context.http?.req?.headers.get("pawl-agent");
    this.done = work({
      agent: typeof agent === "string" ? agent : undefined,
      signal: this.cancelling.signal,
      meta: Object.fromEntries(Object.entries(meta).filter(([key]) => !key.startsWith("pawl/"))),
      capabilities: capabilities ?? {},
      logLevel,
      progress: progressToken === undefined ? undefined : (progress) => this.report(progress),
      log: (message) => threshold && reaches(message.level, threshold) && this.notify("notifications/message", message),
      ask: (rpc) => (client.modern ? this.park(secrets.hide(rpc)) : this.askNow(secrets.hide(rpc))),
    });
  }

  /** Stays with one request of the client's, until there is a result or a question for it. */
  async follow(leg: Leg): Promise<{ result: T } | { question: Rpc }> {
    this.leg = leg;
    const answer = leg.inputResponses?.[ANSWER_KEY];
    if (answer) this.asked?.resolve(answer);
    else this.asked?.reject(new Error("the client came back with no answer"));

    const cancel = (): void => this.cancelling.abort();
    if (leg.signal.aborted) cancel();
    leg.signal.addEventListener("abort", cancel);
    // A check or a tool may take longer than the client would wait in silence.
    const heartbeat = setInterval(() => this.report(this.progress ?? { progress: 0 }), HEARTBEAT_MS);
    const question = new Promise<void>((resolve) => {
      this.wake = resolve;
      if (this.questions.length > 0) resolve();
    });
    try {
      const finished = await Promise.race([this.done.then((result) => ({ result })), question]);
      if (finished) return finished;
      this.asked = this.questions.shift() as Question;
      return { question: this.asked.rpc };
    } finally {
      clearInterval(heartbeat);
      leg.signal.removeEventListener("abort", cancel);
    }
  }

  private park(rpc: Rpc): Promise<object> {
    return new Promise((resolve, reject) => {
      this.questions.push({ rpc, resolve, reject });
      this.wake();
    });
  }

  private askNow({ method, params }: Rpc): Promise<object> {
    // Only 2025 has ids for these, so a 2026 server gives none.
    const named = params?.mode === "url" ? { elicitationId: randomUUID(), ...params } : params;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    this.done.then(end, end);
    const request = { method: method as "elicitation/create", params: named };
    // The server's own timeout bounds the wait for an answer.
    return this.leg.send(request, { timeout: NO_TIMEOUT, signal: ending.signal });
  }

  private report(update: Progress): void {
    const progressToken = this.leg._meta?.progressToken;
    if (progressToken === undefined) return;
    const least = this.progress ? this.progress.progress + NUDGE : -Infinity;
    this.progress = { ...update, progress: Math.max(update.progress, least) };
    this.notify("notifications/progress", { ...this.progress, progressToken });
  }

  private notify(method: string, params: object): void {
    this.leg.notify({ method, params: this.secrets.hide({ ...params }) }).catch(() => {});
  }
}
