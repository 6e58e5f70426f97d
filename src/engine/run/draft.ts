import type { AgentEvent, CallId, Entry, RunEvent } from "../../protocol/events.js";
import { decide, type ItemInput } from "../item/decide.js";
import { overBudget } from "../item/limits.js";
import type { Ruling } from "../item/refuse.js";
import type { ItemState, Spend } from "../item/state.js";
import { Turn } from "../item/turn.js";
import { type AnswerSheet, Blocked } from "../jobs.js";
import type { Setting } from "../setting.js";
import { type AgentState, BREAKER, evolveAgent, evolveRun, minutesSince, newAgent, type RunState } from "./state.js";

/** A run as it stands, read on demand, so that a decision costs the same in any size of batch. */
export interface Ledger {
  readonly run: RunState;
  item(key: string): ItemState;
  agent(id: string): AgentState | undefined;
  /** The item that admitted a call. */
  admittedIn(call: CallId): string | undefined;
  /** The first `count` items to hand out: answered ones, then pending ones in input order, then with `paused` those. */
  queue(count: number, options: { upTo: number | null; paused: boolean }): string[];
}

/** What a step changes. It is stored whole or not at all. */
export interface Changes {
  entries: Entry[];
  run: RunState;
  items: Map<string, ItemState>;
  agents: Map<string, AgentState>;
}

/** A ledger with one step's changes laid over it. */
export class Draft implements Changes {
  readonly entries: Entry[] = [];
  readonly items = new Map<string, ItemState>();
  readonly agents = new Map<string, AgentState>();
  run: RunState;

  constructor(
    readonly setting: Setting,
    readonly ledger: Ledger,
    readonly now: number,
    public sheet: AnswerSheet = {},
  ) {
    this.run = ledger.run;
  }

  item(key: string): ItemState {
    return this.items.get(key) ?? this.ledger.item(key);
  }

  agent(id: string): AgentState {
    return this.agents.get(id) ?? this.ledger.agent(id) ?? newAgent(id);
  }

  /** The item, if the agent's lease on it is the current one. */
  heldBy(id: string): ItemState | undefined {
    const { lease } = this.agent(id);
    const item = lease && this.item(lease.item);
    return item?.holder && item.lease === lease?.number ? item : undefined;
  }

  /** For reading an item, to describe it. */
  view(item: ItemState): Turn {
    return new Turn(this.setting, item, this.now);
  }

  /** Decides an input to an item. Throws Blocked if that takes a job. */
  tell(key: string, input: ItemInput): Ruling {
    const from = this.item(key).status;
    const decision = decide(this.setting, this.item(key), input, this.now, this.sheet);
    this.sheet = decision.sheet;
    if (decision.events.length > 0) this.items.set(key, decision.item);
    for (const event of decision.events) this.append({ item: key, event });
    const to = decision.item.status;
    if (from !== to)
      this.itemMoved({
        type: "item_moved",
        key,
        from,
        to,
        mark: input.type === "person" ? undefined : markOf(decision.item),
      });
    if ("need" in decision) throw new Blocked(decision.need);
    return decision.ruling;
  }

  emit(event: RunEvent | AgentEvent): void {
    if ("agent" in event) this.agents.set(event.agent, evolveAgent(this.agent(event.agent), event));
    this.append({ item: null, event: { ...event, at: this.now } });
  }

  /** Halts the run if it has passed a limit, or would by spending `more`. */
  holdToBudgets(more: Partial<Spend> = {}): void {
    const limits = this.setting.procedure.limits.run;
    const over =
      !this.run.halted && overBudget(limits, this.run.budget, { ...more, minutes: minutesSince(this.run, this.now) });
    if (over) this.emit({ type: "run_halted", reason: `it passed its ${over} limit (${limits[over]})` });
  }

  private itemMoved(event: RunEvent & { type: "item_moved" }): void {
    this.emit(event);
    const { marks, halted, counts } = this.run;
    const bad = marks.filter((mark) => mark === "bad").length;
    if (event.mark === "bad" && bad >= BREAKER.bad && !halted && counts.pending + counts.active > 0) {
      this.emit({ type: "run_halted", reason: `${bad} of the last ${marks.length} items failed or asked for help` });
    }
  }

  private append(entry: Entry): void {
    this.entries.push(entry);
    this.run = evolveRun(this.run, entry);
  }
}

/** An approval or a pause is the procedure working as written, so the breaker takes no note of those. */
function markOf({ status, wait }: ItemState): "good" | "bad" | undefined {
  if (status === "done") return "good";
  return status === "failed" || wait?.kind === "question" || wait?.kind === "unknown" ? "bad" : undefined;
}
