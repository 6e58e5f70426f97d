import { obstacleTo } from "../engine/item/person-acts.js";
import { type ItemState, resultOf } from "../engine/item/state.js";
import type { LogEntry } from "../protocol/operator.js";
import type { ItemView } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import type { Store } from "../store/store.js";
import { itemTotals } from "../store/totals.js";
import { abridged } from "./abridge.js";
import { askingOf, touchesFiles } from "./asking.js";
import { type ItemRecord, readItem } from "./read-item.js";
import { treeOf } from "./run.js";
import { newItemTotals } from "./sum-events.js";
import { timeline } from "./timeline.js";

const CHILDREN_MAX = 500;

/** An item as the log has it up to the event `seq`. Of more than `stepsMax` steps, those in the middle are left out. */
export async function itemView(
  store: Store,
  { record, repository }: Session,
  key: string,
  stepsMax: number,
  seq = Infinity,
): Promise<ItemView> {
  const read = (one: string): Promise<ItemRecord> => readItem(store, record.number, one, seq);
  const { item, log } = await read(key);
  const { position = 0, totals = newItemTotals() } = itemTotals(store, record.number, key) ?? {};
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
    plan: item.childGroup && (await planOf(item, repository, read)),
    hasChanges: touchesFiles(log),
    seq: log.at(-1)?.seq ?? 0,
    asking: askingOf({ item, log }, repository.secrets),
    acts: (["retry", "skip"] as const).filter((act) => !obstacleTo(item, { act })),
  };
}

/** Each pass reads the children that the one before it asked for, which is one level of the tree. */
async function planOf(
  item: ItemState,
  repository: Session["repository"],
  read: (key: string) => Promise<ItemRecord>,
): Promise<ItemView["plan"]> {
  const known = new Map<string, ItemState>();
  for (;;) {
    const wanted: string[] = [];
    const find = (key: string): ItemState | undefined => {
      if (!known.has(key) && repository.has(key)) wanted.push(key);
      return known.get(key);
    };
    const tree = treeOf(item, find, CHILDREN_MAX);
    if (wanted.length === 0) return tree;
    for (const key of wanted) known.set(key, (await read(key)).item);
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
