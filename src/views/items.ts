import { obstacleTo } from "../engine/item/people.js";
import { type ItemState, resultOf } from "../engine/item/state.js";
import type { LogEntry } from "../protocol/operator.js";
import type { Asking, AttemptChanges, ItemView } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import type { Store } from "../store/store.js";
import { itemTotals } from "../store/totals.js";
import { abridged } from "./abridge.js";
import { askingOf, touchesFiles } from "./asking.js";
import { changesView } from "./changes.js";
import { type ItemRecord, readItem } from "./read-item.js";
import { treeOf } from "./run.js";
import { newItemTotals } from "./sum-events.js";
import { timeline } from "./timeline.js";

const CHILDREN_MAX = 500;

/** Items as the log has them up to the event `seq`. */
export class ItemViews {
  constructor(
    private readonly store: Store,
    private readonly session: Session,
    private readonly seq = Infinity,
  ) {}

  /** Of more than `stepsMax` steps, those in the middle are left out. */
  async view(key: string, stepsMax: number): Promise<ItemView> {
    const { item, log } = await this.read(key);
    const { repository } = this.session;
    const { position = 0, totals = newItemTotals() } = itemTotals(this.store, this.session.record.number, key) ?? {};
    const short = await abridged(stepsMax > 0 ? log : []);
    const all = timeline(short.log);
    const steps = all.filter((step, i) => step.firstBad || i < stepsMax / 2 || i >= all.length - stepsMax / 2);
    return {
      ...resultOf(item),
      position,
      data: repository.secrets.hide(item.data),
      parent: item.origin?.parent ?? null,
      state: item.attempt > 0 ? item.position.state : null,
      attempt: item.attempt,
      spent: totals.spent,
      superseded: totals.superseded,
      approvedBy: approversIn(log),
      steps: repository.secrets.hide(steps),
      omitted: short.omitted + all.length - steps.length,
      plan: item.childGroup && (await this.planOf(item)),
      hasChanges: touchesFiles(log),
      seq: log.at(-1)?.seq ?? 0,
      asking: askingOf({ item, log }, repository.secrets),
      acts: (["retry", "skip"] as const).filter((act) => !obstacleTo(item, { act })),
    };
  }

  async asking(key: string): Promise<Asking | null> {
    return askingOf(await this.read(key), this.session.repository.secrets);
  }

  /** Of each attempt up to `latest`. */
  async changes({ key, attempt: latest }: ItemView): Promise<AttemptChanges[]> {
    const all: AttemptChanges[] = [];
    for (let attempt = 1; attempt <= latest; attempt++)
      all.push(await changesView(this.store, this.session, key, attempt));
    return all;
  }

  /** Each pass reads the children that the one before it asked for, which is one level of the tree. */
  private async planOf(item: ItemState): Promise<ItemView["plan"]> {
    const read = new Map<string, ItemState>();
    for (;;) {
      const wanted: string[] = [];
      const find = (key: string): ItemState | undefined => {
        if (!read.has(key) && this.session.repository.has(key)) wanted.push(key);
        return read.get(key);
      };
      const tree = treeOf(item, find, CHILDREN_MAX);
      if (wanted.length === 0) return tree;
      for (const key of wanted) read.set(key, (await this.read(key)).item);
    }
  }

  private read(key: string): Promise<ItemRecord> {
    return readItem(this.store, this.session.record.number, key, this.seq);
  }
}

function approversIn(log: readonly LogEntry[]): string[] {
  const latest = log.slice(log.findLastIndex(({ event }) => event.type === "attempt_started") + 1);
  return [
    ...new Set(
      latest.flatMap(({ event }) => (event.type === "person_acted" && event.act === "approve" ? event.by : [])),
    ),
  ];
}
