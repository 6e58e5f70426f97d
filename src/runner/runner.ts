import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import type { Gate } from "../protocol/agent.js";
import type { Context, Driver, Ending } from "../protocol/driver.js";
import { messageOf, missingWorkspace } from "../protocol/errors.js";
import type { HaltCode } from "../protocol/events.js";
import type { Briefing, Env, OperatorRequest, RunAccess, RunProgress, Sleep, Status } from "../protocol/operator.js";
import { waitNotice } from "./backoff.js";
import { STRANDED_MS, superviseContext, unlessAborted } from "./context.js";
import { NextHost } from "./next-host.js";
import { RetryPolicy } from "./retry-policy.js";

export interface DriveOptions {
  operator: Operator;
  access: RunAccess;
  briefing: Briefing;
  jobs: number;
  env: Env;
  signal: AbortSignal;
  onProgress(progress: RunProgress): void;
  say(text: string): void;
  /** Whether a person is being asked something, so that more work may yet come. */
  expectsAnswer(): Promise<boolean>;
}

export interface Outcome {
  status: Status;
  /** What is wrong with the set-up, if that is why it stopped. */
  fatal?: string;
  /** It stopped on an error that no rule foresees, so starting it again may help. */
  broken?: boolean;
}

/** Why the process that drives a run stops. */
export interface Stop {
  reason: string;
  code?: HaltCode;
  fatal?: boolean;
  broken?: boolean;
}

export const FINISHED: Stop = { reason: "it has done the items that it may hand out" };
export const INTERRUPTED: Stop = { reason: "it was interrupted" };

const POLL_MS = 250;

/** Keeps up to `jobs` contexts going, for as long as there is an item to hand out. */
export class Runner {
  private readonly gate: Gate;
  private readonly askProgress: AskProgress;
  private readonly contexts = new Map<string, { stop: AbortController; strandedAt?: number }>();
  /** Emits `change` when there may be work that there wasn't before. */
  private readonly news = new EventEmitter().setMaxListeners(0);
  private stopped?: Stop;
  /** Contexts that have ended, to tell whether one did during a look at the queue. */
  private ended = 0;
  private briefing: Briefing;
  private latest?: RunProgress;
  private next?: NextHost;
  /** One for each job that waits for its provider. */
  private readonly sleeps = new Set<Sleep>();

  constructor(private readonly options: DriveOptions & { driver: Driver }) {
    this.briefing = options.briefing;
    this.gate = options.operator.gate(options.access);
    this.askProgress = progressAsker(options);
  }

  async run(): Promise<Outcome> {
    const { jobs, signal } = this.options;
    const interrupt = (): void => this.stop(INTERRUPTED);
    signal.addEventListener("abort", interrupt);
    if (signal.aborted) interrupt();
    const done = new AbortController();
    const watching = this.watch(done.signal);
    const breakOff = (error: unknown): void => this.stop({ reason: messageOf(error), broken: true });
    await Promise.all(Array.from({ length: jobs }, () => this.work().catch(breakOff)));
    done.abort();
    await Promise.all([watching, this.takeNext()?.discard()]);
    return detach(this.options, this.stopped ?? FINISHED);
  }

  private stop(why: Stop): void {
    this.stopped ??= why;
    for (const { stop } of this.contexts.values()) stop.abort();
    this.news.emit("change");
  }

  private async work(): Promise<void> {
    const retryPolicy = new RetryPolicy();
    while (await this.awaitWork()) {
      const { access, briefing } = this.options;
      // Starting a host in a folder that is gone fails as if its program were missing.
      if (!existsSync(briefing.workspace))
        return this.stop({ reason: missingWorkspace(access.run, briefing.workspace), fatal: true });
      const { ending, gained, idle } = await this.context();
      // Another context took the item first.
      const following = this.latest?.following;
      if (this.stopped || (idle && (this.contexts.size > 0 || following))) continue;
      const { giveUp, code, waitSeconds } = retryPolicy.after(ending, gained, following);
      if (giveUp !== undefined) this.stop({ reason: giveUp, fatal: ending.fatal, code });
      else if (waitSeconds) await this.backOff(waitSeconds, ending.problem);
    }
  }

  /** False once no more work can come. Another context's item may yet yield children, or need a retry. */
  private async awaitWork(): Promise<boolean> {
    while (!this.stopped) {
      const { ended } = this;
      const asking = this.contexts.size === 0 && (await this.options.expectsAnswer());
      const { claimable, following } = await this.progress();
      if (claimable) return !this.stopped;
      if (ended !== this.ended) continue;
      if (this.contexts.size === 0 && !asking && !following) return false;
      if (this.contexts.size === 0) void this.takeNext()?.discard();
      await once(this.news, "change");
    }
    return false;
  }

  private async backOff(seconds: number, problem = ""): Promise<void> {
    this.options.say(waitNotice(problem, seconds));
    // By the wall clock, since timers stand still while a laptop sleeps. The watch brings a change several times a second.
    const wait = { until: Date.now() + seconds * 1000, problem };
    this.sleeps.add(wait);
    // The run may be stopped from outside, or lose its last item, long before the wait is over.
    const needed = (): boolean => this.latest?.following === true || this.latest?.status === "running";
    while (!this.stopped && needed() && Date.now() < wait.until) await once(this.news, "change");
    this.sleeps.delete(wait);
  }

  private async context(): Promise<{ ending: Ending; gained: boolean; idle: boolean }> {
    const { access, driver, operator, say } = this.options;
    const ahead = this.takeNext();
    const agent = ahead?.agent ?? randomUUID();
    const stop = new AbortController();
    this.contexts.set(agent, { stop });
    try {
      let { moves, revision = 1 } = await this.progress();
      if (revision !== this.briefing.revision) this.briefing = await operator.call("briefing", { run: access.run });
      const { briefing } = this;
      let { pid } = operator;
      // A daemon that has restarted has forgotten the greeting.
      const hooked = async (): Promise<boolean> => (await this.progress(agent)).hooked || operator.pid !== pid;
      const context = { agent, access, briefing, gate: this.gate, hooked, say, signal: stop.signal };
      const work = async (briefed: Context): Promise<Ending> => {
        ({ moves } = await this.progress());
        ({ pid } = operator);
        const standby = await ahead?.takeFor(briefed, operator.pid);
        const working = driver.work({ ...briefed, standby });
        if (driver.standBy && this.latest?.expectsContext && briefed.runs === undefined) this.startNext();
        return working;
      };
      const { ending, idle, leave } = await superviseContext({ work }, context);
      await this.gate(leave);
      return { ending, idle, gained: (await this.progress()).moves > moves };
    } finally {
      await ahead?.discard();
      this.contexts.delete(agent);
      this.ended++;
      this.news.emit("change");
    }
  }

  private startNext(): void {
    const { driver, access, operator } = this.options;
    const { briefing } = this;
    try {
      this.next ??= new NextHost(driver, { access, briefing, workspace: briefing.workspace }, operator.pid);
    } catch {
      // The context that needs the host starts one itself, and reports what is wrong.
    }
  }

  private takeNext(): NextHost | undefined {
    const { next } = this;
    this.next = undefined;
    return next;
  }

  private async watch(signal: AbortSignal): Promise<void> {
    const { operator, access } = this.options;
    while (await sleep(POLL_MS, true, { signal }).catch(() => false)) {
      const progress = await this.progress().catch(() => undefined);
      for (const [agent, context] of this.contexts) {
        context.strandedAt = progress?.stranded.includes(agent) ? (context.strandedAt ?? performance.now()) : undefined;
        if (context.strandedAt && performance.now() - context.strandedAt > STRANDED_MS) context.stop.abort();
      }
      this.news.emit("change");
      // With nothing to do, the daemon says when to look again.
      if (!progress?.following || progress.claimable || this.contexts.size > 0) continue;
      await unlessAborted(operator.call("awaitChange", { run: access.run }), signal).catch(() => {});
      this.news.emit("change");
    }
  }

  private async progress(agent?: string): Promise<RunProgress> {
    const [first] = [...this.sleeps].sort((a, b) => a.until - b.until);
    this.latest = await this.askProgress({ agent, agents: [...this.contexts.keys()], sleep: first });
    return this.latest;
  }
}

export type AskProgress = (about: Omit<OperatorRequest<"progress">, "run" | "env">) => Promise<RunProgress>;

/** Each answer is shown to the user. A daemon that has not been asked before is given the environment too. */
export function progressAsker({ operator, access, env, onProgress }: DriveOptions): AskProgress {
  let daemonPid = 0;
  return async (about) => {
    const known = daemonPid === operator.pid;
    daemonPid = operator.pid;
    const progress = await operator.call("progress", { run: access.run, ...about, env: known ? undefined : env });
    onProgress(progress);
    return progress;
  };
}

/** Tells the daemon that this process no longer drives the run. */
export async function detach(
  { operator, access }: DriveOptions,
  { reason, code, fatal, broken }: Stop,
): Promise<Outcome> {
  const status = await operator.call("detach", { run: access.run, pid: process.pid, code, reason });
  return { status, fatal: fatal ? reason : undefined, broken };
}
