import { setImmediate as breathe } from "node:timers/promises";
import { evolve } from "../engine/item/evolve.js";
import { effectsOf } from "../engine/item/repeats.js";
import { newItem } from "../engine/item/state.js";
import { isIrreversible, onceKeysOf } from "../procedure/family.js";
import { compilePinned } from "../procedure/source.js";
import type { OperatorReply, OperatorRequest } from "../protocol/operator.js";
import { doneBefore } from "../runtime/done-before.js";
import { irreversibleRuns, keysWithEvents } from "../store/runs.js";
import type { Store } from "../store/store.js";

/** How many items are read between two chances for agents to be answered. */
const STRIDE = 20;

/**
 * By earlier run, the keys on which it made a call that the given procedure holds to be irreversible, or may have.
 * What an item's children did counts as its own.
 */
export async function actedOn(
  store: Store,
  { definition, keys: given }: OperatorRequest<"earlierEffects">,
): Promise<OperatorReply<"earlierEffects">> {
  const procedure = compilePinned(definition.source);
  const skipped = doneBefore(store, definition, definition.skipDone ? given : []);
  const keys = given.filter((key) => !skipped.has(key));
  const acted = (run: number, key: string): boolean => {
    const events = store.itemEvents(run, key);
    const item = events.reduce(evolve, newItem({ key, data: {} }));
    const children = new Set(events.flatMap((event) => (event.type === "children_started" ? event.keys : [])));
    // What is in the ledger won't be done again, if the procedure still has that `once`.
    const recorded = events.flatMap((event) => {
      if (event.type === "call_reused") return event.tool;
      return event.type === "holds_changed"
        ? event.holds.flatMap((hold) => (hold.kind === "once" && !hold.local ? hold.tool : []))
        : [];
    });
    const repeats = (tool: string): boolean =>
      isIrreversible(procedure, tool) && !(recorded.includes(tool) && onceKeysOf(procedure, tool).length > 0);
    return (
      effectsOf(item).some(({ tool }) => repeats(tool)) || [...children].some((child) => acted(run, `${key}/${child}`))
    );
  };
  const found: OperatorReply<"earlierEffects"> = [];
  for (const { number, id } of irreversibleRuns(store)) {
    const hits: string[] = [];
    for (const [i, key] of keysWithEvents(store, number, keys).entries()) {
      if (acted(number, key)) hits.push(key);
      if (i % STRIDE === 0) await breathe();
    }
    if (hits.length > 0) found.push({ run: id, keys: hits });
    await breathe();
  }
  return found;
}
