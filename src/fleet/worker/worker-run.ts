import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { priceFor } from "../../hosts/registry.js";
import { Servers } from "../../mcp/upstream/servers.js";
import { sharedIn } from "../../procedure/family.js";
import { compilePinned } from "../../procedure/source.js";
import type { Caller } from "../../protocol/agent.js";
import type { Driver } from "../../protocol/driver.js";
import { messageOf } from "../../protocol/errors.js";
import type { Site } from "../../protocol/events.js";
import type { WorkerConfig } from "../../protocol/fleet.js";
import type { Env, RunAccess } from "../../protocol/operator.js";
import { waitNotice } from "../../runner/backoff.js";
import { superviseContext } from "../../runner/context.js";
import { agentsOf, driverFor, firstHost } from "../../runner/drivers.js";
import { RetryPolicy } from "../../runner/retry-policy.js";
import { performOnAgentMachine } from "../../runtime/jobs.js";
import { findSecrets } from "../../secrets/find.js";
import { lies } from "../../workspace/pointers.js";
import { Depot } from "../../workspace/replica.js";
import { Snapshots } from "../../workspace/snapshots.js";
import { Attempt } from "./attempt.js";
import { Heartbeat } from "./heartbeat.js";
import type { Link } from "./link.js";
import { LocalApi } from "./local-api.js";

/** What a worker brings to every run. */
export interface Machine {
  name: string;
  /** The folder that it was started in, which stands for the coordinator's workspace. */
  workspace: string;
  home: string;
  /** In place of the run's own `--agent-bin`. */
  bin?: string;
  env: Env;
  say(text: string): void;
}

/** How many contexts are remembered after their end, for the results of calls that they left running. */
const REMEMBERED_MAX = 200;

/** A worker's part in one term of one run: the gates, the tool servers, and the contexts that it has leased. */
export class WorkerRun {
  /** Why this worker has stopped working on the run, if it has. */
  private withdrawn?: string;
  private readonly servers: Servers;
  private readonly localApi: LocalApi;
  private readonly heartbeat: Heartbeat;
  private readonly depot: Depot;
  private readonly ended = new LRUCache<string, Attempt>({ max: REMEMBERED_MAX });
  private readonly retryPolicy = new RetryPolicy();
  private readonly ready: Promise<{ driver: Driver; access: RunAccess }>;

  /** `root` is a folder for its copies of the files. The gate keeps agents out of the state folder, so it lies elsewhere. */
  constructor(
    private readonly machine: Machine,
    private readonly link: Link,
    private readonly run: string,
    readonly term: string,
    private readonly workerConfig: WorkerConfig,
    private readonly root: string,
  ) {
    const { name, workspace, home, env } = machine;
    const procedure = compilePinned(workerConfig.definition.source);
    const directory = this.localPath(workerConfig.definition.directory, workspace);
    const servers = new Servers(procedure.servers, directory, () => env);
    servers.secrets.spare(procedure, workerConfig.definition.catalog);
    const share = sharedIn(procedure);
    this.servers = servers;
    this.depot = new Depot(new Snapshots(join(root, "depot"), workspace, home, () => env), share, procedure.setup);
    this.depot.snapshots.asCommitted = workerConfig.definition.head !== undefined;
    this.heartbeat = new Heartbeat(link, name, workerConfig.leaseMs, (job, signal) =>
      performOnAgentMachine(job, { directory, servers, env: { ...env, PAWL_AGENT_OF: home } }, signal),
    );
    this.localApi = new LocalApi(run, {
      procedure,
      servers,
      run: { handle: async (request) => this.attemptOf(request).gate(request) },
      driven: true,
      bare: false,
      priceOf: (agent) => priceFor(workerConfig.launch, this.attemptOf({ agent }).runs),
      knows: () => true,
      contextOf,
      recollect: (call) => this.attemptOf(call).recollect(call),
    });
    this.ready = this.setUp(findSecrets(procedure.servers, env));
    this.ready.catch(() => {});
  }

  get busy(): boolean {
    return this.heartbeat.attempts.size > 0 || this.localApi.routes.busy;
  }

  /** Leases one context, if the coordinator has work, and sees it to its end. Throws if the ticket is for another worker to take. */
  async attempt(signal: AbortSignal): Promise<void> {
    const { driver, access } = await this.ready.catch((error) => this.withdraw(messageOf(error)));
    if (this.withdrawn !== undefined) await this.withdraw(this.withdrawn);
    signal.throwIfAborted();
    const attempt = new Attempt(this.link, this.depot, this.workerConfig.leaseMs, this.root);
    const { agent } = attempt;
    const site = this.siteOf(attempt);
    if (!(await attempt.persist("lease", { term: this.term, agent, site })).granted) return;
    this.heartbeat.add(attempt);
    const recall = AbortSignal.any([signal, attempt.recall.signal]);
    let next: ReturnType<RetryPolicy["after"]> = {};
    let problem: string | undefined;
    try {
      const { ending, leave } = await superviseContext(driver, {
        agent,
        access,
        briefing: { ...this.workerConfig.briefing, workspace: site.workspace },
        gate: (request) => attempt.gate(request),
        hooked: async () => this.localApi.routes.relay.hasGreeted(agent),
        say: this.machine.say,
        signal: recall,
      });
      const recalled = recall.aborted;
      problem = recalled ? undefined : ending.problem;
      await attempt.gate(leave).catch(() => {});
      await this.heartbeat.settle(attempt);
      const released = attempt.holds && (await attempt.persist("release", { agent, notice: problem }).catch(() => {}));
      if (!released) this.machine.say(`Lost a lease on run ${this.run}.`);
      else if (!recalled) next = this.retryPolicy.after(ending, released.gained, released.following);
    } finally {
      this.forget(attempt);
      void this.servers.leave(agent);
      await attempt.discard();
    }
    if (next.giveUp !== undefined) await this.withdraw(next.giveUp);
    if (next.waitSeconds) await this.backOff(next.waitSeconds, problem ?? "", signal);
  }

  async close(): Promise<void> {
    await this.ready.catch(() => {});
    this.localApi.close();
    await this.servers.close();
    await rm(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  private async setUp(secrets: Array<[string, string]>): Promise<{ driver: Driver; access: RunAccess }> {
    const { launch, briefing, definition } = this.workerConfig;
    const { name: worker, home, env, bin, say } = this.machine;
    const hasHost = firstHost(agentsOf(launch, briefing.agents));
    const driver = await driverFor({ ...launch, bin: (hasHost && bin) || launch.bin }, briefing, home, env);
    const { tools, problems } = await this.servers.catalog();
    if (problems.length > 0) throw new Error(problems.join("\n"));
    const lacking = definition.catalog.filter((tool) => !tools.has(tool));
    if (lacking.length > 0) throw new Error(`its servers don't offer ${lacking.join(", ")}`);
    await this.link.call("confide", { worker, secrets });
    say(`Working on run ${this.run} as ${worker}.`);
    return { driver, access: await this.localApi.open() };
  }

  /** The coordinator is told, or it would take a long wait for a fleet with no workers. */
  private async backOff(seconds: number, problem: string, signal: AbortSignal): Promise<void> {
    const { name: worker, say } = this.machine;
    say(waitNotice(problem, seconds));
    await Promise.allSettled([
      this.link.call("sleep", { worker, seconds, problem }, AbortSignal.timeout(this.workerConfig.leaseMs)),
      sleep(seconds * 1000, undefined, { signal }),
    ]);
  }

  private async withdraw(reason: string): Promise<never> {
    const { name: worker, say } = this.machine;
    if (this.withdrawn === undefined) say(`Withdrawing from run ${this.run}: ${reason}`);
    this.withdrawn ??= reason;
    await this.link.call("withdraw", { worker, reason }, AbortSignal.timeout(this.workerConfig.leaseMs));
    throw new Withdrawn(reason);
  }

  private siteOf(attempt: Attempt): Site {
    const { name, home } = this.machine;
    const workspace = this.workerConfig.copied ? attempt.pathOf(null) : this.machine.workspace;
    const sources = this.workerConfig.definition.sources.map((path) => this.localPath(path, workspace));
    return { worker: name, workspace, home, worktrees: join(attempt.folder, "trees"), sources };
  }

  /** A path in the coordinator's workspace lies at the same place in this one. Any other is taken as it is. */
  private localPath(path: string, workspace: string): string {
    const theirs = this.workerConfig.definition.workspace;
    return lies(path, theirs) ? join(workspace, relative(theirs, path)) : path;
  }

  private attemptOf(caller: Caller): Attempt {
    const id = contextOf(caller);
    const attempt = this.heartbeat.attempts.get(id) ?? this.ended.get(id);
    if (!attempt) throw new Error(`this worker has no lease for ${caller.agent}`);
    return attempt;
  }

  private forget(attempt: Attempt): void {
    attempt.lose();
    this.heartbeat.attempts.delete(attempt.agent);
    this.ended.set(attempt.agent, attempt);
  }
}

/** A subagent's id begins with its parent's. */
function contextOf({ agent, parent }: Caller): string {
  return parent ?? agent.split("/")[0] ?? agent;
}

/** The user has been told already. */
export class Withdrawn extends Error {}
