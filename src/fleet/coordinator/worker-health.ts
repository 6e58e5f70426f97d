import type { FleetStatus } from "../../protocol/fleet.js";
import type { Sleep } from "../../protocol/operator.js";
import { waitNotice } from "../../runner/backoff.js";

/** An item that takes its worker down with it would otherwise go through a self-healing fleet for ever. */
const LOSSES_MAX = 5;
const UNATTENDED_MS = { notice: 15_000, most: 3_600_000 };
const NOTICES_MAX = 100;

/** How a run's workers are faring: what the user should hear, and whether it is worth going on. */
export class WorkerHealth {
  private readonly seen = new Set<string>();
  private readonly withdrawn = new Map<string, string>();
  private readonly losses = new Map<string, number>();
  private notices: string[] = [];
  private sleeps: Sleep[] = [];
  private poisoned?: string;
  /** When work last had a worker, or needed none. */
  private attendedAt = performance.now();
  private remarked = false;

  constructor(private readonly leaseMs: number) {}

  say(text: string): void {
    if (this.notices.length < NOTICES_MAX) this.notices.push(text);
  }

  joined(worker: string): void {
    this.attendedAt = performance.now();
    if (this.seen.has(worker)) return;
    this.seen.add(worker);
    this.say(`Worker ${worker} has joined.`);
  }

  withdrew(worker: string, reason: string): void {
    if (this.withdrawn.has(worker)) return;
    // The others get their time to show up from here.
    this.attendedAt = performance.now();
    this.withdrawn.set(worker, reason);
    this.say(`Worker ${worker} has withdrawn: ${reason}`);
  }

  asleep(worker: string, seconds: number, problem: string): void {
    this.sleeps.push({ until: Date.now() + seconds * 1000, problem });
    this.say(`Worker ${worker}: ${waitNotice(problem, seconds)}`);
  }

  lost(worker: string, item: string | undefined): void {
    this.say(`Worker ${worker} fell silent${item === undefined ? "" : `, and lost its lease on ${item}`}.`);
    if (item === undefined) return;
    const losses = (this.losses.get(item) ?? 0) + 1;
    this.losses.set(item, losses);
    if (losses >= LOSSES_MAX) this.poisoned ??= item;
  }

  /** `unattended`: there is work, and no lease is out. */
  call(unattended: boolean): Pick<FleetStatus, "notices" | "trouble" | "sleep"> {
    this.sleeps = this.sleeps.filter(({ until }) => until > Date.now()).sort((a, b) => a.until - b.until);
    const [sleep] = this.sleeps;
    // A worker that waits for a usage limit to reset will be back.
    if (!unattended || sleep) [this.attendedAt, this.remarked] = [performance.now(), false];
    const waited = performance.now() - this.attendedAt;
    if (waited > UNATTENDED_MS.notice && !this.remarked) {
      this.remarked = true;
      this.say("No worker is taking work. Start one with `pawl worker`; one that can't get here says why.");
    }
    const { notices } = this;
    this.notices = [];
    return { notices, sleep, trouble: this.trouble(waited) };
  }

  private trouble(waited: number): FleetStatus["trouble"] {
    if (this.poisoned !== undefined)
      return { reason: `item ${this.poisoned} lost its worker ${LOSSES_MAX} times`, fatal: false };
    const [last] = [...this.withdrawn.values()].slice(-1);
    if (last !== undefined && waited > this.leaseMs && [...this.seen].every((worker) => this.withdrawn.has(worker)))
      return { reason: `every worker has withdrawn: ${last}`, fatal: true };
    return waited > UNATTENDED_MS.most ? { reason: "no worker came for an hour", fatal: false } : undefined;
  }
}
