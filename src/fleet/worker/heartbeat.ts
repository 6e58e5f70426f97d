import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../protocol/errors.js";
import type { FleetRequest, RemoteJob } from "../../protocol/fleet.js";
import type { WorkerJob } from "../coordinator/remote-jobs.js";
import { type Attempt, NOT_RUN, RETRY_MS } from "./attempt.js";
import type { Link } from "./link.js";

type Perform = (job: Exclude<WorkerJob, { kind: "sync" }>, signal: AbortSignal) => Promise<unknown>;

/** Keeps a worker's leases on one run alive, and carries out the jobs that come back. */
export class Heartbeat {
  readonly attempts = new Map<string, Attempt>();
  /** A job stays here until the coordinator has stopped listing it, or a heartbeat under way could bring it again. */
  private readonly remoteJobs = new Map<string, { agent: string; cancel: AbortController; over: Promise<void> }>();
  private pulsing = false;

  constructor(
    private readonly link: Link,
    private readonly worker: string,
    private readonly leaseMs: number,
    private readonly perform: Perform,
  ) {}

  add(attempt: Attempt): void {
    this.attempts.set(attempt.agent, attempt);
    if (!this.pulsing) void this.heartbeat();
  }

  /** Resolves once a context's jobs are over and answered. */
  async settle(attempt: Attempt): Promise<void> {
    await Promise.all([...this.remoteJobs.values()].map(({ agent, over }) => agent === attempt.agent && over));
  }

  private async heartbeat(): Promise<void> {
    this.pulsing = true;
    while (this.attempts.size > 0) {
      const askedAt = { steady: performance.now(), wall: Date.now() };
      // A lease that this side has given up must lapse on the other too.
      const held = [...this.attempts.values()].filter(({ holds }) => holds);
      const request = {
        worker: this.worker,
        agents: held.map(({ agent }) => agent),
        remoteJobs: [...this.remoteJobs.keys()],
      };
      const news = await this.link
        .call("heartbeat", request, AbortSignal.timeout(this.leaseMs / 2))
        .catch(() => sleep(RETRY_MS, undefined));
      for (const attempt of news ? held : []) {
        if (news?.lapsed.includes(attempt.agent)) attempt.lose();
        else attempt.renewedAt = askedAt;
        if (news?.recalled.includes(attempt.agent)) attempt.recall.abort();
      }
      for (const [id, { agent, cancel }] of this.remoteJobs) {
        const unwanted = news?.cancelled.includes(id);
        if (unwanted || !this.attempts.get(agent)?.holds) cancel.abort();
        if (unwanted) this.remoteJobs.delete(id);
      }
      for (const remoteJob of news?.remoteJobs ?? []) this.begin(remoteJob);
    }
    this.pulsing = false;
  }

  private begin(remoteJob: RemoteJob<WorkerJob>): void {
    const { id, agent } = remoteJob;
    const cancel = new AbortController();
    const attempt = this.attempts.get(agent);
    const over = async (): Promise<void> => {
      const answer: FleetRequest<"answer">["answer"] = await this.carryOut(remoteJob, attempt, cancel.signal).then(
        (value) => ({ value: value ?? null }),
        (error) => ({ problem: messageOf(error) }),
      );
      await (attempt?.holds ? attempt.persist("answer", { id, answer }) : this.link.call("answer", { id, answer }));
    };
    this.remoteJobs.set(id, { agent, cancel, over: over().catch(() => {}) });
  }

  private async carryOut(
    { folder, job }: RemoteJob<WorkerJob>,
    attempt: Attempt | undefined,
    signal: AbortSignal,
  ): Promise<unknown> {
    if (job.kind === "call") return attempt?.holds ? this.perform(job, signal) : NOT_RUN;
    if (!attempt?.holds) throw new Error(NOT_RUN.error);
    if (job.kind === "sync") return attempt.sync(folder);
    // A check must see the files as the coordinator will keep them, and other agents' edits among them.
    if (folder !== undefined) await attempt.replica(folder)[job.kind === "resolve" ? "ensure" : "sync"]();
    const value = await this.perform(job, signal);
    if (job.kind === "command") await attempt.sync(folder);
    return value;
  }
}
