import type { Dispatch } from "../../protocol/events.js";
import type { Draft } from "./draft.js";
import { statusOf, unfinished } from "./state.js";

/** What happens to a run as a whole. `live` is the keys of its active and waiting items. */

export function resume(draft: Draft, dispatch: Dispatch, live: readonly string[]): void {
  for (const key of live) {
    free(draft, key, "lost");
    if (draft.item(key).wait?.kind === "pause") draft.tell(key, { type: "wake" });
  }
  draft.emit({ type: "run_resumed", dispatch });
}

/** Stops handing out work, and frees what is held. With `lost`, the agents vanished some time ago. */
export function halt(draft: Draft, reason: string, live: readonly string[], lost = false): void {
  if (unfinished(draft.run) > 0 && !draft.run.halted) draft.emit({ type: "run_halted", reason, ...(lost && { lost }) });
  for (const key of live) free(draft, key, lost ? "lost" : "interrupted");
}

/** The runner is done. If it leaves work that an agent could do, `reason` is why. */
export function detach(draft: Draft, reason: string, live: readonly string[]): void {
  if (statusOf(draft.run) !== "waiting") halt(draft, reason, live);
  draft.emit({ type: "run_detached" });
}

/** Time passes for an agent that says nothing. */
export function tick(draft: Draft, live: readonly string[]): void {
  draft.holdToBudgets();
  if (!draft.run.halted) for (const key of live) draft.tell(key, { type: "tick" });
}

/** Keeps a jump of the clock out of the working time. */
export function clockJumped(draft: Draft, ms: number, active: readonly string[]): void {
  const event = { type: "clock_jumped", ms } as const;
  draft.emit(event);
  for (const key of active) draft.tell(key, { type: "record", event });
}

function free(draft: Draft, key: string, how: "lost" | "interrupted"): void {
  const agent = draft.item(key).holder;
  if (agent === null) return;
  draft.tell(key, { type: "leave", how });
  // A host can outlive the runner that started it, and must not be handed work beside the next runner's.
  if (draft.run.dispatch.runner) draft.emit({ type: "agent_dismissed", agent, dismissed: true });
}
