import type { Operator } from "../client/operator.js";
import { hostOf } from "../hosts/registry.js";
import type { Gate, Usage } from "../protocol/agent.js";
import type { Driver } from "../protocol/driver.js";
import { InputError } from "../protocol/errors.js";
import type { Dispatch, Launch } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { Briefing, Env, LogEntry, RunAccess, Status } from "../protocol/operator.js";
import { Runner } from "../runner/runner.js";
import type { Script, Setup } from "./conditions.js";
import { decidedIn } from "./score.js";
import type { Subject } from "./subject.js";
import { callsIn, effortIn, type Trace } from "./trace.js";

/** How every trial of an evaluation is driven. */
export interface Harness {
  operator: Operator;
  driver: Driver;
  launch: Launch;
  fresh: number;
  contextTokens: number;
  /** Stand in for a person who approves everything. */
  approve: boolean;
  /** The usage that a cap needs to hear of at once. */
  metered: Briefing["metered"];
  env: Env;
  say(text: string): void;
}

export interface Watch {
  signal: AbortSignal;
  onSpent(spent: Usage): void;
}

const APPROVALS_AT_ONCE = 1000;

/** One condition under one seed: an ordinary run of a derived procedure. */
export class Trial {
  private readonly dispatch: Dispatch;
  private readonly log: LogEntry[] = [];

  constructor(
    private readonly harness: Harness,
    private readonly subject: Subject,
    private readonly order: readonly Item[],
    private readonly setup: Setup,
  ) {
    const { fresh, contextTokens, launch } = harness;
    this.dispatch = { fresh: setup.fresh ?? fresh, upTo: null, contextTokens, runner: { pid: process.pid, launch } };
  }

  open(): Promise<RunAccess> {
    const { source, items, script } = this.setup;
    const definition = {
      ...this.subject.definition,
      source: { ...this.subject.definition.source, ...source },
      bare: script !== undefined,
      rehearsal: true,
    };
    const { operator, env } = this.harness;
    return operator.open({ definition, items, dispatch: this.dispatch, env, strict: true });
  }

  resume(run: string): Promise<RunAccess> {
    return this.harness.operator.call("resume", { run, dispatch: this.dispatch, env: this.harness.env });
  }

  /** Drives the run to its end. If it stops short, the answer is why. */
  async drive(access: RunAccess, watch: Watch): Promise<Trace | string> {
    const { run } = access;
    for (let calls = 0; ; ) {
      const { status, reason, code, spent } = await this.driveOnce(access, watch);
      // Every item is to be scored, so a run that too many failures have halted goes on. So does a baseline whose agent
      // is getting nowhere, until it has used up its calls.
      const stuck = this.setup.script && code === "fruitless" && spent.calls > calls;
      ({ calls } = spent);
      if (status === "incomplete" && (watch.signal.aborted || !(code === "breaker" || stuck)))
        return reason ?? "it stopped";
      if (status !== "incomplete" && !(await this.approveAll(run))) break;
      await this.resume(run);
    }
    const gated = !this.setup.script;
    const log = this.worked(await this.readLog(run));
    return {
      calls: callsIn(log, gated ? this.subject.answers : []),
      effort: effortIn(log, gated, hostOf(this.harness.launch.agent)),
    };
  }

  private undecided(log: readonly LogEntry[]): Item[] {
    const decided = decidedIn(this.subject, callsIn(log));
    return this.order.filter(({ key }) => !decided.has(key));
  }

  /** Leaves out a baseline's last context if it began with nothing left to do, since no model was started for it. */
  private worked(log: LogEntry[]): LogEntry[] {
    const last = log.findLastIndex(({ event }) => event.type === "claimed");
    const before = log.slice(0, last);
    return this.setup.fresh === 0 && this.undecided(before).length === 0 ? before : log;
  }

  private async driveOnce(access: RunAccess, { signal, onSpent }: Watch): Promise<Status> {
    const { operator, launch, metered, env, say } = this.harness;
    const { script } = this.setup;
    const driver = this.setup.letsStop ? lettingStop(this.harness.driver) : this.harness.driver;
    const given = await operator.call("briefing", { run: access.run });
    const briefing = {
      ...given,
      instructions: script?.system ?? given.instructions,
      metered: [...new Set([...given.metered, ...metered])],
    };
    const { status, fatal } = await new Runner({
      operator,
      access,
      briefing,
      driver: script ? this.scripted(script, access.run) : driver,
      jobs: launch.jobs,
      env,
      signal,
      say,
      onProgress: ({ spent }) => onSpent(spent),
      expectsAnswer: async () => false,
    }).run();
    if (fatal) throw new InputError(fatal);
    onSpent(status.spent);
    return status;
  }

  /** The same agent, told what the condition says and not what Pawl would. */
  private scripted(script: Script, run: string): Driver {
    const { driver } = this.harness;
    const left = async (): Promise<Item[]> => this.undecided(await this.readLog(run));
    return {
      ...driver,
      work: async (context) => {
        const { item } = await context.gate({ route: "brief", agent: context.agent, instructions: false });
        const gate: Gate = async (request) => {
          const reply = await context.gate(request);
          return request.route === "stop" && !reply.ok ? { ...reply, message: script.resumption(await left()) } : reply;
        };
        if (this.setup.fresh !== 0) return driver.work({ ...context, prompt: script.prompt(item, []), gate });
        const batch = await left();
        if (batch.length > 0) return driver.work({ ...context, prompt: script.prompt(item, batch), gate });
        // The last context filled up just as it finished. A model that is given an empty list makes items up.
        await context.gate({ route: "stop", agent: context.agent });
        await context.standby?.discard();
        return {};
      },
    };
  }

  /** Whether it approved anything. */
  private async approveAll(run: string): Promise<boolean> {
    const { operator, approve } = this.harness;
    const itemSummaries = approve ? await operator.call("itemSummaries", { run, limit: APPROVALS_AT_ONCE }) : [];
    const waiting = itemSummaries.filter(({ wait }) => wait?.kind === "approval");
    for (const { key } of waiting)
      await operator.call("act", { run, key, act: { act: "approve" }, by: "pawl eval --approve" });
    return waiting.length > 0;
  }

  private async readLog(run: string): Promise<LogEntry[]> {
    for (;;) {
      const page = await this.harness.operator.call("log", { run, after: this.log.at(-1)?.seq ?? 0, limit: 500 });
      if (page.length === 0) return this.log;
      this.log.push(...page);
    }
  }
}

/** Steering that demands a call would stand in for the stop gate. */
function lettingStop(driver: Driver): Driver {
  return {
    ...driver,
    work(context) {
      const gate: Gate = async (request) => {
        const reply = await context.gate(request);
        return reply.steering ? { ...reply, steering: { ...reply.steering, mustCall: false } } : reply;
      };
      return driver.work({ ...context, gate });
    },
  };
}
