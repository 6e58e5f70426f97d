import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Unreachable } from "../../client/post.js";
import { callKey } from "../../engine/item/state.js";
import type { Recollection } from "../../mcp/gateway/gated-run.js";
import type { AgentRequest, Reply } from "../../protocol/agent.js";
import { messageOf } from "../../protocol/errors.js";
import type { CallId } from "../../protocol/events.js";
import type { Copied, FleetReply, FleetRequest, FleetRoute } from "../../protocol/fleet.js";
import { placeOf } from "../../protocol/worktree-id.js";
import { type Depot, Replica } from "../../workspace/replica.js";
import type { WorkerJob } from "../coordinator/remote-jobs.js";
import type { Link } from "./link.js";

/** The wait before a message is sent again to a coordinator that did not answer. */
export const RETRY_MS = 250;
/** How long a result is kept for a coordinator that is down. */
const REPORT_MS = 600_000;
const CHANGES_FILES = ["edit", "shell"];
/** The report of a call that was admitted too late to be made. */
export const NOT_RUN = { result: null, error: "its worker had lost its lease", outcome: "not_run" } as const;
const LAPSED: Reply = {
  ok: false,
  message: "Pawl refused this: the worker has lost its lease, and the item goes to another.\nNext: end your turn.",
  item: null,
  state: null,
  halt: true,
};

/** One context's lease, as its worker sees it: its line to the coordinator, and its copies of the files. */
export class Attempt {
  readonly agent = randomUUID();
  readonly folder: string;
  /** The agent that its context is, where that is not the run's own. */
  runs?: string;
  /** Aborts when the context is to end. */
  readonly recall = new AbortController();
  /** By both clocks, since one stands still while the machine sleeps and the other can be set back. */
  renewedAt = { steady: performance.now(), wall: Date.now() };
  private readonly lapse = new AbortController();
  private numbers = 0;
  private place?: { item: string | null; folder: Copied };
  private readonly replicas = new Map<string | null, Replica>();
  /** The calls that were admitted, and how those that are over came out. */
  private readonly calls = new Map<string, Recollection & { tool: string }>();

  constructor(
    private readonly link: Link,
    private readonly depot: Depot,
    private readonly leaseMs: number,
    root: string,
  ) {
    this.folder = join(root, this.agent);
  }

  /**
   * Whether the coordinator is sure to honour the lease still. The time counts from before it was asked, so this turns
   * false before the coordinator can have given the item to another.
   */
  get holds(): boolean {
    const { steady, wall } = this.renewedAt;
    if (Math.max(performance.now() - steady, Date.now() - wall) >= this.leaseMs) this.lose();
    return !this.lapse.signal.aborted;
  }

  lose(): void {
    this.lapse.abort(new Error("the worker has lost its lease"));
    this.recall.abort();
  }

  pathOf(folder: string | null): string {
    return folder === null ? join(this.folder, "workspace") : join(this.folder, "trees", placeOf(folder));
  }

  /** The agent API, for this context and its subagents. */
  async gate(request: AgentRequest): Promise<Reply> {
    if (request.route === "after") return this.report(request);
    const { reply, folder } = await this.send(request).catch((error) => {
      if (this.holds) throw error;
      return { reply: LAPSED, folder: undefined };
    });
    await this.follow(reply, folder);
    // This comes last: the process may have been frozen at any point above, and the caller acts at once on an "ok".
    if (this.holds) {
      if (request.route === "before" && reply.ok && !this.calls.has(callKey(request)))
        this.calls.set(callKey(request), { tool: request.tool });
      return reply;
    }
    if (request.route === "before" && !this.calls.has(callKey(request)) && (reply.ok || reply === LAPSED)) {
      // The coordinator may have admitted it, and only this worker can say that it never ran.
      const { agent, parent, id } = request;
      this.report({ route: "after", agent, parent, id, ...NOT_RUN }).catch(() => {});
    }
    return request.route === "stop" ? { ...LAPSED, ok: true } : reply.ok ? LAPSED : { ...reply, halt: true };
  }

  /** What is known of a call that was admitted earlier. */
  recollect(call: CallId): Recollection | undefined {
    return this.calls.get(callKey(call));
  }

  replica(folder: string | null): Replica {
    const replica =
      this.replicas.get(folder) ??
      new Replica(this.depot, this.pathOf(folder), (patch, have) =>
        this.persist("exchange", { agent: this.agent, number: ++this.numbers, folder, patch, have }),
      );
    this.replicas.set(folder, replica);
    return replica;
  }

  /** Brings a copy level with the coordinator's folder, if there is a copy. */
  async sync(folder: Copied): Promise<void> {
    if (folder !== undefined) await this.replicas.get(folder)?.sync();
  }

  /** Sends a message until it is answered, for as long as the lease lasts or until `deadline` aborts. */
  async persist<Route extends FleetRoute>(
    route: Route,
    request: FleetRequest<Route>,
    deadline?: AbortSignal,
  ): Promise<FleetReply<Route, WorkerJob>> {
    const signal = deadline ?? this.lapse.signal;
    for (;;) {
      try {
        return await this.link.call(route, request, signal);
      } catch (error) {
        if (!(error instanceof Unreachable) || signal.aborted || (!deadline && !this.holds)) throw error;
        await sleep(RETRY_MS);
      }
    }
  }

  async discard(): Promise<void> {
    if (this.replicas.size === 0) return;
    await Promise.all([...this.replicas.values()].map((replica) => replica.discard()));
    await rm(this.folder, { recursive: true, force: true });
  }

  private async send(request: AgentRequest, deadline?: AbortSignal): Promise<FleetReply<"request", WorkerJob>> {
    const answer = await this.persist("request", { agent: this.agent, number: ++this.numbers, request }, deadline);
    if (!answer.live) this.lose();
    this.runs ??= answer.reply.agent;
    return answer;
  }

  /** A result is worth delivering even after the lease is gone: it may be all that says whether something was done. */
  private async report(request: AgentRequest & { route: "after" }): Promise<Reply> {
    const call = this.calls.get(callKey(request));
    let report = request;
    // The files go first, so that the log never tells of an edit that would die with this machine.
    if (call && CHANGES_FILES.includes(call.tool)) {
      await this.sync(this.place?.folder).catch((error) => {
        report = { ...request, outcome: "unknown", error: `its changes could not be kept: ${messageOf(error)}` };
      });
    }
    const deadline = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    const limit = (): void => {
      timer = setTimeout(() => deadline.abort(), REPORT_MS).unref();
    };
    if (this.lapse.signal.aborted) limit();
    else this.lapse.signal.addEventListener("abort", limit);
    try {
      const { reply, folder } = await this.send(report, deadline.signal);
      if (call) Object.assign(call, { reply, result: report.result });
      await this.follow(reply, folder);
      return reply;
    } finally {
      this.lapse.signal.removeEventListener("abort", limit);
      clearTimeout(timer);
    }
  }

  /** The agent must find an item's files in place when it hears of the item. */
  private async follow({ item }: Reply, folder: Copied): Promise<void> {
    if (item === null || (item === this.place?.item && folder === this.place.folder)) return;
    if (folder !== undefined) await this.replica(folder).sync();
    this.place = { item, folder };
  }
}
