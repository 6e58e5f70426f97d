import type { CallId } from "../../protocol/events.js";
import { callKey } from "../item/state.js";
import type { Transaction } from "./transaction.js";

/** The end of a context that a worker runs on another machine. */

/** A call that a worker's gateway was let make, and has not reported. */
export interface Unreported extends CallId {
  item: string;
}

/**
 * Takes a context's lease away for good. It is handed nothing more and its requests are refused, though a result that it
 * brings late is still recorded.
 */
export function endLease(
  tx: Transaction,
  agent: string,
  how: "lost" | "interrupted",
  unreported: Iterable<Unreported> = [],
): void {
  const held = tx.heldBy(agent);
  if (how === "lost") tx.emit({ type: "agent_lapsed", agent, item: held?.key ?? null });
  else if (!tx.agent(agent).dismissed) tx.emit({ type: "agent_dismissed", agent, dismissed: true });
  if (held) tx.dispatch(held.key, { type: "leave", how });
  // On one machine the daemon makes these calls itself, and so is sure to hear how they end.
  for (const { item, ...call } of unreported) {
    if (tx.item(item).calls.open[callKey(call)]?.overdue === false)
      tx.dispatch(item, { type: "record", event: { type: "call_overdue", ...call } });
  }
}

export function endLeases(tx: Transaction): void {
  const holders = tx.keysIn(["active", "waiting"]).flatMap((key) => tx.item(key).holder ?? []);
  for (const agent of holders) endLease(tx, agent, "lost");
}
