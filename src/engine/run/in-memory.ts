import { normalizePath } from "../../procedure/paths.js";
import type { AgentRequest, Reply } from "../../protocol/agent.js";
import type { CallId, Entry, Queue } from "../../protocol/events.js";
import type { Item } from "../../protocol/items.js";
import { type Command, execute } from "../commands.js";
import type { RunConfig } from "../config.js";
import type { Verdict } from "../item/refuse.js";
import { callKey, type ItemState, newItem } from "../item/state.js";
import { type Answer, type AnswerSheet, type Job, withAnswer } from "../jobs.js";
import { EMPTY_LEDGER, type Ledger, overlaid } from "../ledger.js";
import { answered, type Progress, step } from "../step.js";
import { type AgentState, type RunState, UNOPENED } from "./state.js";
import { type Changes, type RunRepository, Transaction } from "./transaction.js";

/** Stands in for the world. Undefined leaves a job to the default, in which files are there and nothing conflicts. */
export type World = (job: Job) => Answer | undefined;

const DEFAULTS: Partial<Record<Job["kind"], unknown>> = {
  snapshot: "tree",
  open: "tree",
  merge: [],
  diff: "",
  look: { tree: "changed", changes: [] },
  land: { waited: 0, commit: "commit" },
};

/** A run of the real engine in memory, which starts nothing and touches no file. */
export class InMemoryRun implements RunRepository {
  run: RunState = UNOPENED;
  entries: Entry[] = [];
  now = 0;
  /** What other runs have recorded. */
  others = EMPTY_LEDGER;
  private items: Map<string, ItemState>;
  private agents = new Map<string, AgentState>();
  private admitted = new Map<string, string>();
  readonly config: RunConfig;

  constructor(
    config: Pick<RunConfig, "procedure" | "params"> & Partial<RunConfig>,
    items: readonly Item[],
    private readonly world: World = () => undefined,
  ) {
    this.config = {
      workspace: "/workspace",
      home: "/(pawl)",
      worktrees: "/(worktrees)",
      sources: [],
      catalog: [],
      ...config,
    };
    this.items = new Map(items.map((item) => [item.key, newItem(item)]));
    const tx = new Transaction(this.config, this, this.now);
    tx.emit({ type: "run_opened", total: items.length, dispatch: UNOPENED.dispatch });
    this.commit(tx);
  }

  get ledger(): Ledger {
    return overlaid(this.others, this.config.run ?? "", this.entries);
  }

  has(key: string): boolean {
    return this.items.has(key);
  }

  item(key: string): ItemState {
    const item = this.items.get(key);
    if (!item) throw new Error(`there is no item "${key}"`);
    return item;
  }

  agent(id: string): AgentState | undefined {
    return this.agents.get(id);
  }

  admittedIn(call: CallId): string | undefined {
    return this.admitted.get(callKey(call));
  }

  firstIn(queue: Queue, count: number): string[] {
    const keys: string[] = [];
    for (const item of this.items.values()) {
      if (keys.length >= Math.min(count, this.run.queues[queue])) break;
      if (item.queue === queue) keys.push(item.key);
    }
    return keys;
  }

  send(request: AgentRequest): Reply {
    for (let progress: Progress | undefined; ; ) {
      const next = step(this.config, this, request, this.now, progress);
      this.commit(next.changes);
      const { admitted } = next.progress;
      if (admitted !== undefined && "id" in request) this.admitted.set(callKey(request), admitted);
      if ("reply" in next) return next.reply;
      progress = answered(next.progress, next.need, this.answer(next.need.job));
    }
  }

  /** The events that a request would cause, short of any job. Nothing changes. */
  foresee(request: AgentRequest): Entry[] {
    const config = { ...this.config, probe: undefined };
    const entries: Entry[] = [];
    for (let progress: Progress | undefined; ; ) {
      const next = step(config, this, request, this.now, progress);
      entries.push(...next.changes.entries);
      if ("reply" in next || next.need.job.kind !== "resolve") return entries;
      progress = answered(next.progress, next.need, this.answer(next.need.job));
    }
  }

  execute(command: Command): Verdict {
    for (let sheet: AnswerSheet = {}; ; ) {
      const next = execute(this.config, this, command, this.now, sheet);
      this.commit(next.changes);
      if ("verdict" in next) return next.verdict;
      sheet = withAnswer(next.sheet, next.need, this.answer(next.need.job));
    }
  }

  /** Returns a function that takes the run back to where it is now. */
  mark(): () => void {
    const { run, entries } = this;
    const [items, agents, count] = [new Map(this.items), new Map(this.agents), entries.length];
    return () => {
      Object.assign(this, { run, items: new Map(items), agents: new Map(agents) });
      entries.length = count;
    };
  }

  private answer(job: Job): Answer {
    if (job.kind === "resolve") return { value: job.paths.map((path) => [normalizePath(path, job.cwd)]) };
    if (job.kind === "check_out") return { value: { id: job.id, base: "tree" } };
    if (job.kind === "enqueue") return { value: { base: job.change.base, tree: job.change.tree, moved: [] } };
    return this.world(job) ?? ({ value: DEFAULTS[job.kind] ?? null } as Answer);
  }

  private commit({ entries, run, items, agents }: Changes): void {
    this.run = run;
    for (const entry of entries) this.entries.push(entry);
    for (const [key, item] of items) this.items.set(key, item);
    for (const [id, agent] of agents) this.agents.set(id, agent);
  }
}
