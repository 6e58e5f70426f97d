import { once } from "node:events";
import { createServer, isIPv6 } from "node:net";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Driver } from "../protocol/driver.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { FleetConfig, Launch } from "../protocol/events.js";
import type { FleetStatus } from "../protocol/fleet.js";
import type { Env, Needs } from "../protocol/operator.js";
import type { Schedule, Scheduler } from "../protocol/scheduler.js";
import { driverFor } from "../runner/drivers.js";
import type { Outcome, RunnerOptions } from "../runner/runner.js";
import { connectScheduler, fleetToken, tokenFile } from "./setup.js";

const POLL_MS = 200;
/** Tickets to keep queued in Temporal, besides two for each lease. They are topped up once half are gone. */
const QUEUED = 200;
/** How long recalled contexts get to report their calls, when a run is stopped. */
const DRAIN_MS = 15_000;
const EVERYWHERE = ["0.0.0.0", "::"];
const FINISHED = { reason: "it has done the items that it may hand out", fatal: false };

type Traits = Omit<Driver, "work" | "standBy">;
type Options = Omit<RunnerOptions, "driver">;

/** Agents on other machines, checked and ready to be scheduled. It stands where a Driver would. */
export class Fleet implements Traits {
  readonly priced: boolean;
  readonly contextTokens: number;
  readonly offers: readonly string[];

  private constructor(
    traits: Traits,
    private readonly fleetConfig: FleetConfig,
    private readonly scheduler: Scheduler,
    private readonly token: string,
  ) {
    ({ priced: this.priced, contextTokens: this.contextTokens, offers: this.offers } = traits);
  }

  /** Throws an InputError, before any run is made or resumed. */
  static async prepare(launch: Launch, fleetConfig: FleetConfig, needs: Needs, home: string, env: Env): Promise<Fleet> {
    const token = fleetToken(home, env);
    await checkHost(fleetConfig.host);
    // The agent's program and its key are the workers' business, so here any will do.
    const standIn = (own: Launch): Launch => ({
      ...own,
      baseUrl: own.baseUrl ?? "http://worker.invalid",
      bin: process.execPath,
    });
    const traits = await driverFor(launch, needs, home, new Proxy(env, { get: withAnyKey }), standIn);
    const scheduler = await connectScheduler({ address: fleetConfig.temporal, queue: fleetConfig.queue });
    return new Fleet(traits, fleetConfig, scheduler, token);
  }

  /** Keeps a ticket in Temporal for every item that could be handed out, until there are none. */
  async run(options: Options): Promise<Outcome> {
    const { operator, access } = options;
    const term = new Term(options, this.token);
    let schedule: Schedule | undefined;
    let stopped: NonNullable<FleetStatus["trouble"]>;
    let broken = false;
    try {
      const { port } = await term.fleetStatus();
      schedule = await this.scheduler.schedule(
        { run: access.run, coordinator: this.addressFor(port) },
        this.fleetConfig.leaseSeconds,
      );
      options.say(this.announcement(port, operator.home, options.env));
      stopped = await term.drive(schedule);
    } catch (error) {
      stopped = { reason: messageOf(error), fatal: error instanceof InputError };
      broken = true;
    }
    await Promise.all([term.drain().catch(() => {}), schedule?.close(stopped === FINISHED)]);
    const { reason, fatal } = stopped;
    return {
      status: await operator.call("detach", { run: access.run, pid: process.pid, reason }),
      fatal: fatal ? reason : undefined,
      broken,
    };
  }

  private addressFor(port: number): string {
    const { host, advertise = EVERYWHERE.includes(host) ? hostname() : host } = this.fleetConfig;
    if (isIPv6(advertise)) return `[${advertise}]:${port}`;
    return /:\d+$/.test(advertise) ? advertise : `${advertise}:${port}`;
  }

  private announcement(port: number, home: string, env: Env): string {
    const { queue, host, advertise } = this.fleetConfig;
    const local = /^(127\.|::1$|localhost$)/.test(host) && advertise === undefined;
    const token = env.PAWL_FLEET_TOKEN ? "the same PAWL_FLEET_TOKEN" : `PAWL_FLEET_TOKEN from ${tokenFile(home)}`;
    const needs = local ? "from this machine only (--listen lets others in)" : `with ${token}`;
    return `Workers of queue "${queue}" at ${this.scheduler.address} are sent to ${this.addressFor(port)}, ${needs}.`;
  }
}

/** One process's time with a run. */
class Term {
  /** Tickets that Temporal has been given, and no worker has brought in yet. Too low a count only costs idle tickets. */
  private queued = 0;
  private last?: FleetStatus;
  private daemonPid = 0;
  private following = false;

  constructor(
    private readonly options: Options,
    private readonly token: string,
  ) {}

  async fleetStatus(draining = false): Promise<FleetStatus> {
    const { operator, access, env, onProgress, say } = this.options;
    const { run } = access;
    const known = this.daemonPid === operator.pid;
    this.daemonPid = operator.pid;
    const { last, token } = this;
    const progress = await operator.call("progress", {
      run,
      agents: [],
      env: known ? undefined : env,
      sleep: last?.sleep,
    });
    this.following = progress.following === true;
    onProgress(progress);
    const fleetStatus = await operator.call("fleetStatus", {
      run,
      token,
      pid: process.pid,
      port: last?.port,
      draining,
    });
    this.queued =
      last?.term === fleetStatus.term ? Math.max(0, this.queued - (fleetStatus.redeemed - last.redeemed)) : 0;
    this.last = fleetStatus;
    for (const notice of fleetStatus.notices) say(notice);
    return fleetStatus;
  }

  /** Resolves with why it stopped. */
  async drive(schedule: Schedule): Promise<NonNullable<FleetStatus["trouble"]>> {
    const { signal, expectsAnswer } = this.options;
    let adding: Promise<unknown> | undefined;
    let failure: string | undefined;
    while (!signal.aborted) {
      const quiet = this.last?.leases === 0 && this.last.wanted === 0;
      const asking = !quiet || (await expectsAnswer());
      const { wanted, leases, trouble } = await this.fleetStatus();
      if (wanted === 0 && leases === 0 && !asking && !this.following) return FINISHED;
      const problem = failure ?? schedule.problem;
      if (trouble || problem) return trouble ?? { reason: problem ?? "", fatal: false };
      const room = QUEUED + 2 * leases;
      const count = Math.min(wanted, room) - this.queued;
      if (count > 0 && !adding && (wanted <= room || count >= room / 2)) {
        this.queued += count;
        // Temporal's client waits out an outage by itself, and the user is to see progress meanwhile.
        adding = schedule.add(count).then(
          () => {
            adding = undefined;
          },
          (error) => {
            failure = `Temporal could not be reached: ${messageOf(error)}`;
          },
        );
      }
      await sleep(POLL_MS);
    }
    return { reason: "it was interrupted", fatal: false };
  }

  /** Recalls the contexts that are out, and waits a while for them. */
  async drain(): Promise<void> {
    const until = performance.now() + DRAIN_MS;
    while (this.last && (await this.fleetStatus(true)).leases > 0 && performance.now() < until) await sleep(POLL_MS);
  }
}

function withAnyKey(env: Env, name: string | symbol): string | undefined {
  return env[String(name)] || (/_API_KEY$|_BEARER_TOKEN_/.test(String(name)) ? "unused" : undefined);
}

async function checkHost(host: string): Promise<void> {
  const server = createServer();
  await once(server.listen(0, host), "listening").catch((error) => {
    throw new InputError(`--listen ${host} is not an address of this machine: ${messageOf(error)}`);
  });
  server.close();
}
