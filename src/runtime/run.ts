import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, execute } from "../engine/commands.js";
import type { RunConfig } from "../engine/config.js";
import type { Verdict } from "../engine/item/refuse.js";
import { awaitsAnswer, fingerprint, type ItemState } from "../engine/item/state.js";
import { type Answer, type AnswerSheet, type Need, withAnswer } from "../engine/jobs.js";
import { type Changes, type RunView, Transaction } from "../engine/run/transaction.js";
import { answered, type Progress, step } from "../engine/step.js";
import type { Defer } from "../procedure/expression/defer.js";
import { type AgentRequest, type CallReport, PAWL, type Reply } from "../protocol/agent.js";
import { messageOf } from "../protocol/errors.js";
import type { CallId } from "../protocol/events.js";
import type { RequestKey } from "../store/commit.js";
import { withResolvers } from "../workspace/queue.js";
import { Postponed } from "./postponed.js";
import type { StoredRequest, StoredRun } from "./repository.js";
import { type Compute, deferTo } from "./slow-guards.js";

/** Carries out a job. Throws if it has no answer. */
export type Performer = (
  job: Exclude<Need["job"], { kind: "settle" }>,
  signal: AbortSignal,
  item: string,
) => Promise<unknown>;

export interface RunOptions {
  perform: Performer;
  /** Takes the slow guards. Without it they are evaluated on the spot. */
  compute?: Compute;
  now?: () => number;
  /** How long a check waits for the item's open calls. */
  settleMs?: number;
  /** What must be over before an agent hears that it may stop work, if anything is. */
  pending?: () => Promise<void> | undefined;
}

const SETTLE_MS = 10_000;
const RECORD_POLL_MS = 25;

/** Drives the engine for one run: decides, commits, carries out the jobs that it asks for, and only then answers. */
export class Run {
  /** Emits `commit` after changes are stored, with them and the items that have lost their holder. */
  readonly events = new EventEmitter<{ commit: [Changes, letGo: ItemState[]] }>().setMaxListeners(0);
  private readonly inFlight = new Map<string, { fingerprint?: string; reply: Promise<Reply> }>();
  /** The request that is carrying out each item's `enter` steps. */
  private readonly entering = new Map<string, Promise<void>>();
  private readonly jobs = new Map<AbortController, string>();
  private readonly prompted = new Set<string>();
  private readonly now: () => number;
  private closed = false;

  constructor(
    public config: RunConfig,
    readonly repository: StoredRun,
    private readonly options: RunOptions,
  ) {
    this.now = options.now ?? Date.now;
  }

  get busy(): boolean {
    return this.jobs.size > 0;
  }

  /** Answers one request of the agent API. A repeated id gets the first one's reply, unless it brings a late answer. */
  readonly handle = async (request: AgentRequest): Promise<Reply> => {
    this.repository.secrets.recognise(request);
    if (!("id" in request)) return this.drive(request);
    return this.answerOnce(request, request.route);
  };

  /** Records the late answer to a call that Pawl made on entering a state. */
  answerStep(item: string, id: string, report: CallReport): Promise<Reply> {
    return this.drive({ ...report, route: "after", agent: PAWL, id, item });
  }

  /**
   * Decides a command that needs no job, which is any but a person's `retry --from`. An amendment brings its `config`.
   * With `defer`, a slow guard throws Postponed.
   */
  execute(command: Command, config = this.config, defer?: Defer): Verdict {
    const next = execute(defer ? { ...config, defer } : config, this.repository, command, this.now());
    if ("need" in next) throw new Error(`the command "${command.type}" needs a job, and was not submitted`);
    this.commit(next.changes);
    if (next.verdict.ok) this.config = config;
    return next.verdict;
  }

  /** Decides a command, and carries out the jobs that it asks for. */
  async submit(command: Command, attempt = this.attempts()): Promise<Verdict> {
    for (let sheet: AnswerSheet = {}; ; ) {
      if (this.closed) throw new Error("the daemon is stopping");
      const next = attempt((config) => execute(config, this.repository, command, this.now(), sheet));
      if (next instanceof Postponed) {
        await next.ready;
        continue;
      }
      this.commit(next.changes);
      if ("verdict" in next) return next.verdict;
      const answer = await this.answer(next.need);
      sheet = answer ? withAnswer(next.sheet, next.need, answer) : next.sheet;
    }
  }

  /** For a timer's command, which nobody waits for. It is dropped if the same one is still being decided. */
  prompt(command: Command): void {
    const name = JSON.stringify(command);
    if (this.prompted.has(name)) return;
    const attempt = this.attempts();
    const next = attempt((config) => execute(config, this.repository, command, this.now()));
    if (!(next instanceof Postponed)) {
      this.commit(next.changes);
      return;
    }
    this.prompted.add(name);
    next.ready
      .then(() => this.submit(command, attempt))
      .catch((error) => this.closed || console.error(error))
      .finally(() => this.prompted.delete(name));
  }

  view(): RunView {
    return new Transaction(this.config, this.repository, this.now());
  }

  close(): void {
    this.closed = true;
    for (const job of this.jobs.keys()) job.abort();
  }

  /** `route` names the request among those with its id. */
  private answerOnce(request: AgentRequest & CallId, route: string): Reply | Promise<Reply> {
    const key = { agent: request.agent, id: request.id, route };
    const print = printOf(request);
    const name = JSON.stringify(key);
    const running = this.inFlight.get(name);
    const stored = running ? undefined : this.repository.request(key);
    const first = running ?? stored;
    if (first && first.fingerprint !== print) {
      if (request.route === "before") return this.reused(request);
      if (running) return running.reply.then(() => this.answerOnce(request, route));
      const late = { ...key, route: lateRoute(print) };
      if (this.awaitsAnswer(request) || this.repository.request(late)) return this.answerOnce(request, late.route);
    }
    if (running) return running.reply;
    if (stored?.reply) return stored.reply;
    const reply = this.drive(request, { key, fingerprint: print }, stored?.progress);
    this.inFlight.set(name, { fingerprint: print, reply });
    return reply.finally(() => this.inFlight.delete(name));
  }

  private async drive(
    request: AgentRequest,
    record?: { key: RequestKey; fingerprint?: string },
    earlier?: Progress,
  ): Promise<Reply> {
    const attempt = this.attempts();
    let progress = earlier;
    let lock: { item: string; end(): void } | undefined;
    try {
      for (;;) {
        if (this.closed) throw new Error("the daemon is stopping");
        const next = attempt((config) => step(config, this.repository, request, this.now(), progress));
        if (next instanceof Postponed) {
          await next.ready;
          continue;
        }
        ({ progress } = next);
        if ("reply" in next) {
          const { secrets } = this.repository;
          next.reply.message = secrets.hide(next.reply.message);
          if (next.reply.steering) next.reply.steering = secrets.hideInRecord(next.reply.steering);
          if (next.reply.recorded) next.reply.recorded = { result: secrets.hide(next.reply.recorded.result) };
        }
        const outcome = "reply" in next ? { reply: next.reply } : { progress: { ...progress, sheet: {} } };
        const body = { fingerprint: record?.fingerprint, admitted: progress.admitted, ...outcome };
        // The agent acts as soon as it hears "ok". Answering before this write could let a crash forget a call that ran.
        this.commit(next.changes, record && progress.verdict && { key: record.key, body });
        if ("reply" in next) {
          if (next.reply.item === null || request.route === "stop") await this.options.pending?.();
          return next.reply;
        }

        const { need } = next;
        if (lock && (!need.exclusive || need.item !== lock.item)) {
          lock.end();
          lock = undefined;
        }
        if (need.exclusive && !lock) {
          const other = this.entering.get(need.item);
          if (other) {
            await other;
            continue;
          }
          lock = this.lockEntering(need.item);
        }
        const needs = [need, ...(need.beside ?? [])];
        const answers = await Promise.all(needs.map((one) => this.answer(one)));
        for (const [i, answer] of answers.entries())
          if (answer) progress = answered(progress, needs[i] as Need, answer);
      }
    } finally {
      lock?.end();
    }
  }

  /** For one request: makes each try at deciding it, which is postponed by a long item to read or a slow guard. */
  private attempts(): <T>(decide: (config: RunConfig) => T) => T | Postponed {
    const { compute } = this.options;
    const [awaited, defer] = [new Set<string>(), compute && deferTo(compute)];
    // Not a spread, for the reason given at `stamped`.
    return (decide) => this.repository.attempt(awaited, () => decide(Object.assign({}, this.config, { defer })));
  }

  private lockEntering(item: string): { item: string; end(): void } {
    const { promise, resolve } = withResolvers();
    this.entering.set(item, promise);
    const end = (): void => {
      this.entering.delete(item);
      resolve();
    };
    return { item, end };
  }

  /** Undefined if the job was cancelled because its item was let go. */
  private async answer({ job, item }: Need): Promise<Answer | undefined> {
    const control = new AbortController();
    this.jobs.set(control, item);
    let answer: Answer;
    try {
      const value =
        job.kind === "settle" ? await this.settle(item, job) : await this.options.perform(job, control.signal, item);
      answer = { value } as Answer;
    } catch (error) {
      answer = { problem: messageOf(error) };
    }
    this.jobs.delete(control);
    return control.signal.aborted && "problem" in answer && job.kind !== "call" ? undefined : answer;
  }

  private async settle(item: string, { calls, record }: Need["job"] & { kind: "settle" }): Promise<null> {
    await new Promise(setImmediate);
    const signal = AbortSignal.timeout(this.options.settleMs ?? SETTLE_MS);
    const running = (key: string): boolean => this.repository.item(item).calls.open[key]?.overdue === false;
    while (!signal.aborted && calls.some(running)) await once(this.events, "commit", { signal }).catch(() => {});
    // The call may be another run's, whose commits aren't heard here.
    while (!signal.aborted && !this.closed && record && this.repository.ledger.once(record)?.ran === false)
      await sleep(RECORD_POLL_MS);
    return null;
  }

  private commit(changes: Changes, request?: { key: RequestKey; body: StoredRequest }): void {
    const letGo = [...changes.items.values()].filter(
      ({ key, holder, lastHolder }) =>
        !holder && lastHolder && this.repository.has(key) && this.repository.item(key).holder,
    );
    this.repository.commit(changes, request);
    for (const [job, item] of this.jobs) if (letGo.some(({ key }) => key === item)) job.abort();
    if (changes.entries.length > 0) this.events.emit("commit", changes, letGo);
  }

  private awaitsAnswer(call: CallId): boolean {
    const key = this.repository.admittedIn(call);
    return key !== undefined && awaitsAnswer(this.repository.item(key), call);
  }

  private reused({ agent }: AgentRequest): Reply {
    const item = this.view().heldBy(agent);
    const where = item ? ` for item ${item.key} in state "${item.position.state}"` : "";
    const message = `Pawl refused this call${where}: its id was already used for a different call.\nNext: send it again with a new id.`;
    return { ok: false, message, item: item?.key ?? null, state: item?.position.state ?? null };
  }
}

/** Tells a repeat from another request with the same id. Results are large, and only a failure needs telling apart. */
function printOf(request: AgentRequest): string | undefined {
  if (request.route === "before") return fingerprint(request.tool, request.args);
  const failed = request.route === "after" && (request.error !== undefined || request.outcome !== undefined);
  return failed ? fingerprint(request.error ?? null, request.outcome ?? null) : undefined;
}

/** Where the reply to a later report on a call is kept, beside the first one's. With no `print` it was a result. */
export function lateRoute(print = "result"): string {
  return `after ${print}`;
}
