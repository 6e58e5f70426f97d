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
import {
  type AskProgress,
  type DriveOptions,
  detach,
  FINISHED,
  INTERRUPTED,
  type Outcome,
  progressAsker,
  type Stop,
} from "../runner/runner.js";
import { connectScheduler, fleetToken, tokenFile } from "./setup.js";

const POLL_MS = 200;
/** Tickets to keep queued in Temporal, besides two for each lease. They are topped up once half are gone. */
const QUEUED = 200;
/** How long recalled contexts get to report their calls, when a run is stopped. */
const DRAIN_MS = 15_000;
const EVERYWHERE = ["0.0.0.0", "::"];

/** Agents on other machines, checked and ready to be scheduled. It stands where a Driver would. */
export interface Fleet extends Omit<Driver, "work" | "standBy"> {
  /** Keeps a ticket in Temporal for every item that could be handed out, until there are none. */
  run(options: DriveOptions): Promise<Outcome>;
}

/** Throws an InputError, before any run is made or resumed. */
export async function prepareFleet(
  launch: Launch,
  config: FleetConfig,
  needs: Needs,
  home: string,
  env: Env,
): Promise<Fleet> {
  const token = fleetToken(home, env);
  await checkHost(config.host);
  // The agent's program and its key are the workers' business, so here any will do.
  const standIn = (own: Launch): Launch => ({
    ...own,
    baseUrl: own.baseUrl ?? "http://worker.invalid",
    bin: process.execPath,
  });
  const anyKey = new Proxy(env, { get: withAnyKey });
  const { priced, contextTokens, offers } = await driverFor(launch, needs, home, anyKey, standIn);
  const scheduler = await connectScheduler({ address: config.temporal, queue: config.queue });
  return { priced, contextTokens, offers, run: (options) => new Term(options, config, scheduler, token).run() };
}

/** One process's time with a run. */
class Term {
  private readonly askProgress: AskProgress;
  /** Tickets that Temporal has been given, and no worker has brought in yet. Too low a count only costs idle tickets. */
  private queued = 0;
  private last?: FleetStatus;

  constructor(
    private readonly options: DriveOptions,
    private readonly fleetConfig: FleetConfig,
    private readonly scheduler: Scheduler,
    private readonly token: string,
  ) {
    this.askProgress = progressAsker(options);
  }

  async run(): Promise<Outcome> {
    const { operator, access, env, say } = this.options;
    let schedule: Schedule | undefined;
    let stopped: Stop;
    try {
      const { port } = await this.fleetStatus();
      schedule = await this.scheduler.schedule(
        { run: access.run, coordinator: this.addressFor(port) },
        this.fleetConfig.leaseSeconds,
      );
      say(this.announcement(port, operator.home, env));
      stopped = await this.drive(schedule);
    } catch (error) {
      stopped = { reason: messageOf(error), fatal: error instanceof InputError, broken: true };
    }
    await Promise.all([this.drain().catch(() => {}), schedule?.close(stopped === FINISHED)]);
    return detach(this.options, stopped);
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

  private async fleetStatus(draining = false): Promise<FleetStatus & { following?: boolean }> {
    const { operator, access, say } = this.options;
    const { run } = access;
    const { last, token } = this;
    const { following } = await this.askProgress({ agents: [], sleep: last?.sleep });
    const status = await operator.call("fleetStatus", { run, token, pid: process.pid, port: last?.port, draining });
    this.queued = last?.term === status.term ? Math.max(0, this.queued - (status.redeemed - last.redeemed)) : 0;
    this.last = status;
    for (const notice of status.notices) say(notice);
    return { ...status, following };
  }

  /** Resolves with why it stopped. */
  private async drive(schedule: Schedule): Promise<Stop> {
    const { signal, expectsAnswer } = this.options;
    let adding: Promise<unknown> | undefined;
    let failure: string | undefined;
    while (!signal.aborted) {
      const quiet = this.last?.leases === 0 && this.last.wanted === 0;
      const asking = !quiet || (await expectsAnswer());
      const { wanted, leases, trouble, following } = await this.fleetStatus();
      if (wanted === 0 && leases === 0 && !asking && !following) return FINISHED;
      if (trouble) return trouble;
      const problem = failure ?? schedule.problem;
      if (problem) return { reason: problem };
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
    return INTERRUPTED;
  }

  /** Recalls the contexts that are out, and waits a while for them. */
  private async drain(): Promise<void> {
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
