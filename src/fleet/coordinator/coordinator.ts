import { randomUUID } from "node:crypto";
import { folderOf, type ItemState } from "../../engine/item/state.js";
import type { Job } from "../../engine/jobs.js";
import { claimable, isStranded } from "../../engine/run/queue.js";
import { editsFiles, needsGit } from "../../procedure/family.js";
import type { Procedure } from "../../procedure/model.js";
import type { AgentRequest } from "../../protocol/agent.js";
import type { FleetConfig } from "../../protocol/events.js";
import type { Contents, Copied, FleetReply, FleetRequest, FleetStatus, News } from "../../protocol/fleet.js";
import { STRANDED_MS } from "../../runner/context.js";
import type { Run } from "../../runtime/run.js";
import type { Worktrees } from "../../workspace/worktrees.js";
import { Lease } from "./lease.js";
import { RemoteJobQueue, type WorkerJob } from "./remote-jobs.js";
import { WorkerHealth } from "./worker-health.js";

const WATCH_MS = 250;
const WANTED_MAX = 10_000;

/** Whether workers need the coordinator's own workspace, because files in it change as the run goes. */
export function copiesWorkspace(procedure: Procedure): boolean {
  return !procedure.isolated && (editsFiles(procedure) || needsGit(procedure));
}

/** Leases a run's attempts to workers, for one term. Every decision is still the run's own. */
export class Coordinator {
  readonly term = randomUUID();
  readonly leaseMs: number;
  readonly health: WorkerHealth;
  readonly remoteJobs = new RemoteJobQueue();
  private readonly leases = new Map<string, Lease>();
  private readonly timer = setInterval(() => this.watch(), WATCH_MS);
  private redeemed = 0;
  private draining = false;

  constructor(
    private readonly run: Run,
    private readonly worktrees: Worktrees,
    private readonly fleetConfig: FleetConfig,
  ) {
    this.leaseMs = fleetConfig.leaseSeconds * 1000;
    this.health = new WorkerHealth(this.leaseMs);
    run.execute({ type: "end_leases" });
  }

  /** With `draining`, no more leases are given, and those that are out are recalled. */
  fleetStatus(draining: boolean): Omit<FleetStatus, "port"> {
    this.draining ||= draining;
    const [wanted, leases] = [this.wanted(WANTED_MAX), this.leases.size];
    return {
      term: this.term,
      wanted,
      redeemed: this.redeemed,
      leases,
      ...this.health.call(wanted > 0 && leases === 0),
    };
  }

  lease({ term, agent, site }: FleetRequest<"lease">): boolean {
    if (this.leases.has(agent)) return true;
    this.redeemed++;
    this.health.joined(site.worker);
    if (term !== this.term || this.run.repository.agent(agent) || this.wanted(1) === 0) return false;
    this.run.execute({ type: "place_agent", agent, site });
    this.leases.set(agent, new Lease(agent, site.worker));
    return true;
  }

  /** Whether an agent was ever leased, under this coordinator or an earlier one. */
  knows(agent: string): boolean {
    return this.run.repository.agent(agent)?.site !== undefined;
  }

  /** Has the run decide a request from the context `agent`, or from one of its subagents. */
  async request(agent: string, number: number, request: AgentRequest): Promise<FleetReply<"request", WorkerJob>> {
    const lease = this.leases.get(agent);
    const decide = async (): Promise<FleetReply<"request", WorkerJob>> => {
      const deciding = this.run.handle(request);
      // Its claim is committed by now, even if the reply has to wait for jobs.
      if (lease) lease.briefed = true;
      const reply = await deciding;
      const held = this.run.view().heldBy(agent);
      const admittedIn = request.route === "before" ? this.run.repository.admittedIn(request) : undefined;
      lease?.note(request, reply, held, admittedIn);
      return { reply, live: true, folder: held && this.copied(held) };
    };
    if (!lease && !this.run.repository.agent(agent)?.dismissed)
      this.run.execute({ type: "end_lease", agent, how: "lost" });
    const outcome = await (lease ? lease.once(number, decide) : decide());
    // The reply may be a stored "ok", from before the lease lapsed.
    return { ...outcome, live: this.leases.has(agent) };
  }

  async heartbeat({ worker, agents, remoteJobs }: FleetRequest<"heartbeat">): Promise<News<WorkerJob>> {
    for (const lease of agents.flatMap((agent) => this.leases.get(agent) ?? [])) lease.renewedAt = performance.now();
    const look = (): News<WorkerJob> => ({
      ...this.remoteJobs.since(worker, remoteJobs),
      lapsed: agents.filter((agent) => !this.leases.has(agent)),
      recalled: agents.filter((agent) => this.leases.get(agent)?.recalled),
    });
    const { recalled: _, ...urgent } = look();
    if (Object.values(urgent).every(({ length }) => length === 0))
      await this.remoteJobs.awaitNews(worker, this.leaseMs / 5);
    return look();
  }

  /** Takes in what a worker has changed in its item's folder, and tells it how the folder stands. */
  async exchange({ agent, number, folder, patch, have }: FleetRequest<"exchange">): Promise<Contents> {
    const lease = this.leases.get(agent);
    const held = this.run.view().heldBy(agent);
    if (!lease || !held || this.copied(held) !== folder) throw new Error("this context no longer holds the item");
    return lease.once(number, () => this.worktrees.exchange(folder, patch, have, held.files.worktree?.base));
  }

  release({ agent, notice }: FleetRequest<"release">): boolean {
    const lease = this.leases.get(agent);
    if (!lease) return true;
    if (notice) this.health.say(`Worker ${lease.worker}: ${notice}`);
    this.end(lease, "interrupted");
    return lease.gained((key) => this.run.repository.item(key));
  }

  /** Sends a job to the worker that holds the item, or does it `here` if it is about the coordinator's own things. */
  async perform(
    job: Exclude<Job, { kind: "settle" }>,
    key: string,
    signal: AbortSignal,
    here: () => Promise<unknown>,
  ): Promise<unknown> {
    const item = this.run.repository.item(key);
    const folder = this.copied(item);
    const send = async (work: WorkerJob): Promise<unknown> => {
      const lease = this.leases.get(item.lastHolder ?? "");
      if (!lease) throw new Error("no worker holds the item");
      // A call that has begun is seen through, since only its answer says whether it ran.
      return this.remoteJobs.send(lease.worker, lease.agent, folder, work, work.kind === "call" ? undefined : signal);
    };
    const synced = async (): Promise<unknown> => {
      await send({ kind: "sync" });
      const answer = await here();
      if (job.kind !== "snapshot") await send({ kind: "sync" });
      return answer;
    };
    switch (job.kind) {
      case "command":
      case "hash":
      case "resolve":
      case "call":
        return send(job);
      case "snapshot":
      case "restore":
      case "merge":
        return (job.kind === "merge" ? job.into : job.folder) === folder ? synced() : here();
      case "look":
      case "put_back":
      case "tidy":
      case "enqueue":
        return synced();
      default:
        return here();
    }
  }

  /** Ends the term. The leases that are still out are the next one's to end, since the run may be closed by now. */
  close(): void {
    clearInterval(this.timer);
    for (const { agent } of this.leases.values()) this.remoteJobs.abandon(agent, "its coordinator has stopped");
    this.leases.clear();
  }

  /** Ends every lease, as if its worker had fallen silent. */
  dismiss(): void {
    for (const lease of this.leases.values()) this.end(lease, "lost");
  }

  private copied(item: ItemState): Copied {
    return folderOf(item) ?? (copiesWorkspace(this.run.config.procedure) ? null : undefined);
  }

  private wanted(most: number): number {
    if (this.draining) return 0;
    const unbriefed = [...this.leases.values()].filter(({ briefed }) => !briefed).length;
    const room = (this.fleetConfig.agentsMax ?? Infinity) - this.leases.size;
    return Math.max(0, Math.min(room, claimable(this.run.view(), most + unbriefed) - unbriefed));
  }

  private end(lease: Lease, how: "lost" | "interrupted"): void {
    this.run.execute({ type: "end_lease", agent: lease.agent, how, unreported: [...lease.unreported.values()] });
    this.leases.delete(lease.agent);
    this.remoteJobs.abandon(lease.agent, "its worker is gone");
  }

  private watch(): void {
    const now = performance.now();
    try {
      for (const lease of this.leases.values()) {
        const view = this.run.view();
        if (now - lease.renewedAt > this.leaseMs) {
          this.health.lost(lease.worker, view.heldBy(lease.agent)?.key);
          this.end(lease, "lost");
          continue;
        }
        lease.strandedAt = isStranded(view, lease.agent) ? (lease.strandedAt ?? now) : undefined;
        if (lease.recalled || !(this.draining || now - (lease.strandedAt ?? now) > STRANDED_MS)) continue;
        lease.recalled = true;
        this.remoteJobs.wake(lease.worker);
      }
    } catch (error) {
      console.error(error);
    }
  }
}
