import type { CallId } from "../../protocol/events.js";
import { callKey } from "../item/state.js";
import type { Draft } from "./draft.js";

/** The end of a context that a worker runs on another machine. */

/** A call that a worker's gateway was let make, and has not reported. */
export interface Unreported extends CallId {
  item: string;
}

/**
 * Takes a context's lease away for good. It is handed nothing more and its requests are refused, though a result that it
 * brings late is still recorded. `how` is "lost" unless its worker gave the lease back.
 */
export function endLease(
  draft: Draft,
  agent: string,
  how: "lost" | "interrupted",
  unreported: Iterable<Unreported> = [],
): void {
  const held = draft.heldBy(agent);
  if (how === "lost") draft.emit({ type: "agent_lapsed", agent, item: held?.key ?? null });
  else if (!draft.agent(agent).dismissed) draft.emit({ type: "agent_dismissed", agent, dismissed: true });
  if (held) draft.tell(held.key, { type: "leave", how });
  // On one machine the daemon makes these calls itself, and so is sure to hear how they end.
  for (const { item, ...call } of unreported) {
    if (draft.item(item).open[callKey(call)]?.overdue === false)
      draft.tell(item, { type: "record", event: { type: "call_overdue", ...call } });
  }
}
