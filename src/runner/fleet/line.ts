import { setTimeout as sleep } from "node:timers/promises";
import type { Link } from "../../client/link.js";
import { messageOf } from "../../protocol/errors.js";
import type { Errand, FleetRequest } from "../../protocol/fleet.js";
import type { WorkerJob } from "../../runtime/fleet/errands.js";
import type { Attempt } from "./attempt.js";

const RETRY_MS = 250;

type Perform = (job: Exclude<WorkerJob, { kind: "sync" }>, signal: AbortSignal) => Promise<unknown>;

/** Keeps a worker's leases on one run alive, and carries out the jobs that come back. */
export class Line {
  readonly attempts = new Map<string, Attempt>();
  /** An errand stays here until the coordinator has stopped listing it, or a pulse under way could bring it again. */
  private readonly errands = new Map<string, { agent: string; cancel: AbortController; over: Promise<void> }>();
  private pulsing = false;

  constructor(
    private readonly link: Link<WorkerJob>,
    private readonly worker: string,
    private readonly leaseMs: number,
    private readonly perform: Perform,
  ) {}

  add(attempt: Attempt): void {
    this.attempts.set(attempt.agent, attempt);
    if (!this.pulsing) void this.pulse();
  }

  /** Resolves once a context's jobs are over and answered. */
  async settle(attempt: Attempt): Promise<void> {
    await Promise.all([...this.errands.values()].map(({ agent, over }) => agent === attempt.agent && over));
  }

  private async pulse(): Promise<void> {
    this.pulsing = true;
    while (this.attempts.size > 0) {
      const askedAt = { steady: performance.now(), wall: Date.now() };
      // A lease that this side has given up must lapse on the other too.
      const held = [...this.attempts.values()].filter(({ holds }) => holds);
      const request = {
        worker: this.worker,
        agents: held.map(({ agent }) => agent),
        errands: [...this.errands.keys()],
      };
      const news = await this.link
        .call("pulse", request, AbortSignal.timeout(this.leaseMs / 2))
        .catch(() => sleep(RETRY_MS, undefined));
      for (const attempt of news ? held : []) {
        if (news?.lapsed.includes(attempt.agent)) attempt.lose();
        else attempt.renew(askedAt);
        if (news?.recalled.includes(attempt.agent)) attempt.recall.abort();
      }
      for (const [id, { agent, cancel }] of this.errands) {
        const unwanted = news?.cancelled.includes(id);
        if (unwanted || !this.attempts.get(agent)?.holds) cancel.abort();
        if (unwanted) this.errands.delete(id);
      }
      for (const errand of news?.errands ?? []) this.begin(errand);
    }
    this.pulsing = false;
  }

  private begin(errand: Errand<WorkerJob>): void {
    const { id, agent } = errand;
    const cancel = new AbortController();
    const attempt = this.attempts.get(agent);
    const over = async (): Promise<void> => {
      const answer: FleetRequest<"answer">["answer"] = await this.carryOut(errand, attempt, cancel.signal).then(
        (value) => ({ value: value ?? null }),
        (error) => ({ problem: messageOf(error) }),
      );
      await (attempt?.holds ? attempt.persist("answer", { id, answer }) : this.link.call("answer", { id, answer }));
    };
    this.errands.set(id, { agent, cancel, over: over().catch(() => {}) });
  }

  private async carryOut(
    { folder, job }: Errand<WorkerJob>,
    attempt: Attempt | undefined,
    signal: AbortSignal,
  ): Promise<unknown> {
    const lapsed = "its worker had lost its lease";
    if (job.kind === "call")
      return attempt?.holds ? this.perform(job, signal) : { result: null, error: lapsed, outcome: "not_run" };
    if (!attempt?.holds) throw new Error(lapsed);
    if (job.kind === "sync") return attempt.sync(folder);
    // A check must see the files as the coordinator will keep them, and other agents' edits among them.
    if (folder !== undefined) await attempt.replica(folder)[job.kind === "resolve" ? "ensure" : "sync"]();
    const value = await this.perform(job, signal);
    if (job.kind === "command") await attempt.sync(folder);
    return value;
  }
}
