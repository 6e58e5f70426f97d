import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import type { Gate } from "../protocol/agent.js";
import { messageOf } from "../protocol/errors.js";
import type { Briefing, Env, Pulse, RunAccess, Status } from "../protocol/operator.js";
import type { Driver, Ending } from "./driver.js";

export interface RunnerOptions {
  operator: Operator;
  access: RunAccess;
  briefing: Briefing;
  driver: Driver;
  env: Env;
  signal: AbortSignal;
  onPulse(pulse: Pulse): void;
  /** Whether a person is being asked something, so that more work may yet come. */
  expectsAnswer(): Promise<boolean>;
}

export interface Outcome {
  status: Status;
  /** What is wrong with the set-up, if that is why it stopped. */
  fatal?: string;
}

const PULSE_MS = 250;
/** Contexts in a row that may end with nothing gained. */
const FRUITLESS_MAX = 3;
/** How long a context that has lost its work gets to end by itself. */
const STRANDED_MS = 5000;

/** Starts one context after another, for as long as there is an item to hand out. */
export class Runner {
  private readonly gate: Gate;
  private current?: { agent: string; stop: AbortController; strandedAt?: number };
  private daemonPid = 0;

  constructor(private readonly options: RunnerOptions) {
    this.gate = options.operator.gate(options.access);
  }

  async run(): Promise<Outcome> {
    const { operator, access } = this.options;
    const done = new AbortController();
    const watching = this.watch(done.signal);
    const { reason, fatal } = await this.drive().finally(() => done.abort());
    await watching;
    return { status: await operator.call("detach", { run: access.run, reason }), fatal: fatal ? reason : undefined };
  }

  private async drive(): Promise<{ reason: string; fatal?: boolean }> {
    const { signal, expectsAnswer } = this.options;
    for (let fruitless = 0; !signal.aborted; ) {
      if (!(await this.pulse()).claimable) {
        if (await expectsAnswer()) await sleep(PULSE_MS);
        else if (!(await this.pulse()).claimable) return { reason: "it has done the items that --limit allows" };
        continue;
      }
      const { problem, fatal, gained } = await this.context();
      if (signal.aborted) break;
      if (fatal && problem) return { reason: problem, fatal };
      fruitless = gained ? 0 : fruitless + 1;
      if (fruitless >= FRUITLESS_MAX)
        return { reason: `${fruitless} contexts in a row ended with no progress${problem ? `. ${problem}` : ""}` };
    }
    return { reason: "it was interrupted" };
  }

  private async context(): Promise<Ending & { gained: boolean }> {
    const { access, briefing, driver, operator, signal } = this.options;
    const agent = randomUUID();
    const stop = new AbortController();
    const interrupt = (): void => stop.abort();
    // A request may be waiting on a long check, which leaving the item cancels.
    const gate: Gate = (request) =>
      request.route === "usage" ? this.gate(request) : unlessAborted(this.gate(request), stop.signal);
    signal.addEventListener("abort", interrupt);
    this.current = { agent, stop };
    let { moves } = await this.pulse();
    let ending: Ending = {};
    try {
      const brief = await gate({ route: "brief", agent, instructions: false });
      if (brief.ok) {
        ({ moves } = await this.pulse());
        const { pid } = operator;
        // A daemon that has restarted has forgotten the greeting.
        const hooked = async (): Promise<boolean> => (await this.pulse()).hooked || operator.pid !== pid;
        ending = await driver.work({
          agent,
          prompt: brief.message,
          access,
          briefing,
          gate,
          hooked,
          signal: stop.signal,
        });
      }
    } catch (error) {
      ending = { problem: messageOf(error) };
    }
    signal.removeEventListener("abort", interrupt);
    this.current = undefined;
    await this.gate({ route: "leave", agent, interrupted: stop.signal.aborted || ending.problem !== undefined });
    return { ...ending, gained: (await this.pulse()).moves > moves };
  }

  private async watch(signal: AbortSignal): Promise<void> {
    while (await sleep(PULSE_MS, true, { signal }).catch(() => false)) {
      const { current } = this;
      const pulse = await this.pulse().catch(() => undefined);
      if (!pulse || !current) continue;
      current.strandedAt = pulse.stranded ? (current.strandedAt ?? performance.now()) : undefined;
      if (current.strandedAt && performance.now() - current.strandedAt > STRANDED_MS) current.stop.abort();
    }
  }

  private async pulse(): Promise<Pulse> {
    const { operator, access, env, onPulse } = this.options;
    const known = this.daemonPid === operator.pid;
    this.daemonPid = operator.pid;
    const pulse = await operator.call("pulse", {
      run: access.run,
      agent: this.current?.agent,
      env: known ? undefined : env,
    });
    onPulse(pulse);
    return pulse;
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
