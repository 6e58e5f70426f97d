import { worksAlone } from "../../procedure/family.js";
import {
  type AgentEvent,
  type CallId,
  type Entry,
  type HaltCode,
  type ItemEvent,
  type Queue,
  type RunEvent,
  stamped,
} from "../../protocol/events.js";
import type { Item } from "../../protocol/items.js";
import type { RunConfig } from "../config.js";
import { childCreations } from "../item/children.js";
import { decide, type ItemInput } from "../item/decide.js";
import { Decision } from "../item/decision.js";
import { overBudget } from "../item/limits.js";
import { ended } from "../item/phase.js";
import type { Verdict } from "../item/refuse.js";
import { type ItemState, newItem, type Spending } from "../item/state.js";
import { type AnswerSheet, Blocked } from "../jobs.js";
import { type Ledger, overlaid } from "../ledger.js";
import {
  type AgentState,
  BREAKER,
  evolveAgent,
  evolveRun,
  isFollowed,
  minutesSince,
  newAgent,
  type RunState,
} from "./state.js";

/** A run as it stands, read on demand, so that a decision costs the same in any size of batch. */
export interface RunRepository {
  readonly run: RunState;
  readonly ledger: Ledger;
  has(key: string): boolean;
  item(key: string): ItemState;
  agent(id: string): AgentState | undefined;
  /** The item that admitted a call. */
  admittedIn(call: CallId): string | undefined;
  /** The first `count` keys in a queue, in input order. With `upTo`, only among that many items. */
  firstIn(queue: Queue, count: number, upTo: number | null): string[];
}

/** What a step changes. It is stored whole or not at all. */
export interface Changes {
  entries: Entry[];
  run: RunState;
  items: Map<string, ItemState>;
  agents: Map<string, AgentState>;
}

/** For asking how a run stands. Nothing can be changed through it. */
export type RunView = Pick<Transaction, "config" | "repository" | "run" | "items" | "item" | "agent" | "heldBy">;

/** The stored run with one step's changes laid over it. */
export class Transaction implements Changes {
  readonly entries: Entry[] = [];
  readonly items = new Map<string, ItemState>();
  readonly agents = new Map<string, AgentState>();
  run: RunState;

  constructor(
    readonly config: RunConfig,
    readonly repository: RunRepository,
    readonly now: number,
    public sheet: AnswerSheet = {},
  ) {
    this.run = repository.run;
  }

  item(key: string): ItemState {
    return this.items.get(key) ?? this.repository.item(key);
  }

  agent(id: string): AgentState {
    return this.agents.get(id) ?? this.repository.agent(id) ?? newAgent(id);
  }

  /** The item, if the agent's lease on it is the current one. */
  heldBy(id: string): ItemState | undefined {
    const { lease } = this.agent(id);
    const item = lease && this.item(lease.item);
    return item?.holder && item.lease === lease?.number ? item : undefined;
  }

  /** The keys that were in these queues when the step began, at most `most` of each. */
  keysIn(queues: readonly Queue[], most = Infinity): string[] {
    return queues.flatMap((queue) =>
      this.repository.firstIn(queue, Math.min(most, this.repository.run.queues[queue]), null),
    );
  }

  /** Every item that the agent is at work on, in input order. Only in an observed run can there be several. */
  allHeldBy(id: string): ItemState[] {
    return [...new Set([...this.keysIn(["active", "waiting"]), ...this.items.keys()])]
      .map((key) => this.item(key))
      .filter(({ holder }) => holder === id);
  }

  private readonly ledger = (): Ledger => overlaid(this.repository.ledger, this.config.run ?? "", this.entries);

  /** For reading an item, to describe it. */
  view(item: ItemState): Decision {
    return new Decision(this.configOf(item), item, this.now);
  }

  /** Decides an input to an item, and passes on what follows for its parent and children. Throws Blocked for a job. */
  dispatch(key: string, input: ItemInput, before = this.item(key)): Verdict {
    const decided = decide(this.configOf(before), before, input, this.now, this.sheet, this.ledger);
    const { item, events } = decided;
    this.sheet = decided.sheet;
    if (events.length > 0) this.items.set(key, item);
    for (const event of events) this.append({ item: key, event });
    this.noteMove(before, item, input.type !== "person" && input.type !== "review" && !this.config.observe);
    for (const event of events) this.dispatchToFamily(item, event);
    for (const event of events) if (event.type === "commit_blocked") this.halt("commit", event.reason);
    if ("need" in decided) throw new Blocked(decided.need);
    return decided.verdict;
  }

  /** Adds an item to the end of the batch. */
  add({ key, data }: Item, by?: string): void {
    this.dispatch(key, { type: "record", event: { type: "item_added", data, by } }, newItem({ key, data }));
  }

  emit(event: RunEvent | AgentEvent): void {
    if ("agent" in event) this.agents.set(event.agent, evolveAgent(this.agent(event.agent), event));
    this.append({ item: null, event: stamped(event, this.now) });
  }

  /** Hands an item to an agent, under a new lease. */
  claim(key: string, agent: string): void {
    this.dispatch(key, { type: "claim", agent });
    this.emit({ type: "agent_leased", agent, lease: { item: key, number: this.item(key).lease } });
  }

  /** Stops handing out work. The first reason for that stands. */
  halt(code: HaltCode, reason: string): void {
    if (!this.run.halted)
      this.emit({ type: "run_halted", code, reason, ...(code === "runner_lost" && { lost: true }) });
  }

  /** Halts the run if it has exceeded a limit, or would by spending `more`. */
  holdToBudgets(more: Spending = {}): void {
    const limits = this.config.procedure.limits.run;
    const over = overBudget(limits, this.run.budget, { minutes: minutesSince(this.run, this.now), ...more });
    if (over) this.halt("limit", `it exceeded its ${over} limit (${limits[over]})`);
  }

  /** On a fleet, an item's paths are those of the machine that works on it. */
  private configOf({ lastHolder }: ItemState): RunConfig {
    const site = this.run.dispatch.runner?.launch.fleet && lastHolder !== null && this.agent(lastHolder).site;
    return site ? { ...this.config, ...site } : this.config;
  }

  private dispatchToFamily(item: ItemState, event: ItemEvent): void {
    if (event.type === "ended" && item.origin) this.dispatch(item.origin.parent, { type: "child_ended", child: item });
    if (event.type === "children_started")
      for (const [key, created] of childCreations(this.view(item), event.keys)) this.createChild(key, created);
    if (event.type === "children_ended" && event.status === "skipped") {
      for (const key of event.keys.map((own) => `${item.key}/${own}`)) {
        if (this.find(key)?.origin?.parent === item.key) this.dispatch(key, { type: "cancel", reason: event.reason });
      }
    }
  }

  private createChild(key: string, event: ItemEvent & { type: "child_created" }): void {
    const { parent } = event.origin;
    const existing = this.find(key);
    if (existing && existing.origin?.parent !== parent) {
      const child = { ...existing, ...ended("failed", null, "another item of the run has its key") };
      this.dispatch(parent, { type: "child_ended", child });
    } else {
      const before = existing ?? newItem({ key, data: event.data }, ended("skipped", null, null));
      this.dispatch(key, { type: "record", event }, before);
    }
  }

  private find(key: string): ItemState | undefined {
    return this.items.get(key) ?? (this.repository.has(key) ? this.repository.item(key) : undefined);
  }

  private noteMove(before: ItemState, item: ItemState, counted: boolean): void {
    const queues: [Queue | null, Queue | null] = [before.queue, item.queue];
    if (queues[0] === queues[1] && before.status === item.status) return;
    const { key, origin } = item;
    if (origin) {
      // What becomes of a child is for its parent's procedure to weigh.
      this.emit({ type: "item_moved", key, queues });
      return;
    }
    const mark = counted && before.status !== item.status ? markOf(item) : undefined;
    const alone = item.holder !== null && !this.config.observe && worksAlone(this.config.procedure);
    this.emit({
      type: "item_moved",
      key,
      queues,
      statuses: [before.status, item.status],
      mark,
      ...(alone && { alone }),
    });
    const { marks, counts } = this.run;
    const bad = marks.filter((other) => other === "bad").length;
    const more = counts.pending + counts.active > 0 || isFollowed(this.run);
    if (mark === "bad" && bad >= BREAKER.bad && more)
      this.halt("breaker", `${bad} of the last ${marks.length} items failed or asked for help`);
  }

  private append(entry: Entry): void {
    this.entries.push(entry);
    this.run = evolveRun(this.run, entry);
  }
}

/** An approval, a pause, a repeat that is held back or an `else` is the procedure working as written, so the breaker takes no note of those. */
function markOf({ status, wait, failure, inState }: ItemState): "good" | "bad" | undefined {
  if (status === "done") return "good";
  const fellBack = inState.byElse && !failure;
  if (wait?.kind === "question") return wait.repeat ? undefined : "bad";
  return (status === "failed" && !fellBack) || wait?.kind === "unknown" ? "bad" : undefined;
}
