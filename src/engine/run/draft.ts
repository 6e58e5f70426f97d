import { worksAlone } from "../../procedure/family.js";
import {
  type AgentEvent,
  type CallId,
  type Entry,
  type ItemEvent,
  type Lane,
  type RunEvent,
  stamped,
} from "../../protocol/events.js";
import { adoptions } from "../item/children.js";
import { decide, type ItemInput } from "../item/decide.js";
import { overBudget } from "../item/limits.js";
import type { Ruling } from "../item/refuse.js";
import { type ItemState, laneOf, newItem, type Spending } from "../item/state.js";
import { Turn } from "../item/turn.js";
import { type AnswerSheet, Blocked } from "../jobs.js";
import type { Setting } from "../setting.js";
import { type AgentState, BREAKER, evolveAgent, evolveRun, minutesSince, newAgent, type RunState } from "./state.js";

/** A run as it stands, read on demand, so that a decision costs the same in any size of batch. */
export interface Ledger {
  readonly run: RunState;
  has(key: string): boolean;
  item(key: string): ItemState;
  agent(id: string): AgentState | undefined;
  /** The item that admitted a call. */
  admittedIn(call: CallId): string | undefined;
  /** The first `count` keys on a lane, in input order. With `upTo`, only among that many items. */
  queue(lane: Lane, count: number, upTo: number | null): string[];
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

  /** Every item that the agent is at work on, in input order. Only in an observed run can there be several. */
  allHeldBy(id: string): ItemState[] {
    const stored = (["active", "waiting"] as const).flatMap((lane) =>
      this.ledger.queue(lane, this.ledger.run.lanes[lane], null),
    );
    return [...new Set([...stored, ...this.items.keys()])]
      .map((key) => this.item(key))
      .filter(({ holder }) => holder === id);
  }

  /** For reading an item, to describe it. */
  view(item: ItemState): Turn {
    return new Turn(this.settingOf(item), item, this.now);
  }

  /** Decides an input to an item, and passes on what follows for its parent and children. Throws Blocked for a job. */
  tell(key: string, input: ItemInput, before = this.item(key)): Ruling {
    const decision = decide(this.settingOf(before), before, input, this.now, this.sheet);
    const { item, events } = decision;
    this.sheet = decision.sheet;
    if (events.length > 0) this.items.set(key, item);
    for (const event of events) this.append({ item: key, event });
    this.noteMove(before, item, input.type !== "person" && !this.setting.observe);
    for (const event of events) this.tellFamily(item, event);
    if ("need" in decision) throw new Blocked(decision.need);
    return decision.ruling;
  }

  emit(event: RunEvent | AgentEvent): void {
    if ("agent" in event) this.agents.set(event.agent, evolveAgent(this.agent(event.agent), event));
    this.append({ item: null, event: stamped(event, this.now) });
  }

  /** Halts the run if it has passed a limit, or would by spending `more`. */
  holdToBudgets(more: Spending = {}): void {
    const limits = this.setting.procedure.limits.run;
    const over =
      !this.run.halted && overBudget(limits, this.run.budget, { minutes: minutesSince(this.run, this.now), ...more });
    if (over) this.emit({ type: "run_halted", reason: `it passed its ${over} limit (${limits[over]})` });
  }

  /** On a fleet, an item's paths are those of the machine that works on it. */
  private settingOf({ lastHolder }: ItemState): Setting {
    const site = this.run.dispatch.runner?.launch.fleet && lastHolder !== null && this.agent(lastHolder).site;
    return site ? { ...this.setting, ...site } : this.setting;
  }

  private tellFamily(item: ItemState, event: ItemEvent): void {
    if (event.type === "ended" && item.origin) this.tell(item.origin.parent, { type: "child_ended", child: item });
    if (event.type === "children_started") {
      for (const [key, adopted] of adoptions(this.view(item), event.keys)) {
        const existing = this.find(key);
        if (!existing || existing.origin?.parent === item.key) {
          this.tell(
            key,
            { type: "record", event: adopted },
            existing ?? { ...newItem({ key, data: adopted.data }), status: "skipped" },
          );
        } else {
          this.tell(item.key, {
            type: "child_ended",
            child: { ...existing, status: "failed", output: null, reason: "another item of the run has its key" },
          });
        }
      }
    }
    if (event.type === "children_ended" && event.status === "skipped") {
      for (const key of event.keys.map((own) => `${item.key}/${own}`)) {
        if (this.find(key)?.origin?.parent === item.key) this.tell(key, { type: "cancel", reason: event.reason });
      }
    }
  }

  private find(key: string): ItemState | undefined {
    return this.items.get(key) ?? (this.ledger.has(key) ? this.ledger.item(key) : undefined);
  }

  private noteMove(before: ItemState, item: ItemState, counted: boolean): void {
    const lanes: [Lane | null, Lane | null] = [laneOf(before), laneOf(item)];
    if (lanes[0] === lanes[1] && before.status === item.status) return;
    const { key, origin } = item;
    if (origin) {
      // What becomes of a child is for its parent's procedure to weigh.
      this.emit({ type: "item_moved", key, lanes });
      return;
    }
    const mark = counted && before.status !== item.status ? markOf(item) : undefined;
    const alone = item.holder !== null && !this.setting.observe && worksAlone(this.setting.procedure);
    this.emit({
      type: "item_moved",
      key,
      lanes,
      statuses: [before.status, item.status],
      mark,
      ...(alone && { alone }),
    });
    const { marks, halted, counts } = this.run;
    const bad = marks.filter((other) => other === "bad").length;
    if (mark === "bad" && bad >= BREAKER.bad && !halted && counts.pending + counts.active > 0) {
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
