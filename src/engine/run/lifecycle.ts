import type { Procedure } from "../../procedure/model.js";
import type { Dispatch, HaltCode, Revision } from "../../protocol/events.js";
import type { Item } from "../../protocol/items.js";
import type { Verdict } from "../item/refuse.js";
import { isFollowed, statusOf, unfinished } from "./state.js";
import type { Transaction } from "./transaction.js";

/** What happens to a run as a whole. */

/** How far down a queue a restart looks for an item that was let go in the middle of a call. Those are at its head. */
const RELEASED_MAX = 200;

export function resume(tx: Transaction, dispatch: Dispatch): void {
  if (unfinished(tx.run) === 0 && !dispatch.follow) return;
  for (const key of underWay(tx)) {
    free(tx, key, "lost");
    if (tx.item(key).wait?.kind === "pause") tx.dispatch(key, { type: "record", event: { type: "woken" } });
  }
  tx.emit({ type: "run_resumed", dispatch });
}

/** Stops handing out work, and frees what is held. A runner that was lost took its agents with it, some time ago. */
export function halt(tx: Transaction, code: HaltCode, reason: string): void {
  if (unfinished(tx.run) > 0 || isFollowed(tx.run)) tx.halt(code, reason);
  for (const key of underWay(tx)) free(tx, key, code === "runner_lost" ? "lost" : "interrupted");
}

export function abort(tx: Transaction, by: string): Verdict {
  if (unfinished(tx.run) === 0 && !isFollowed(tx.run))
    return { ok: false, text: `run ${tx.config.run} has already finished` };
  halt(tx, "aborted", `it was aborted by ${by}`);
  return { ok: true };
}

export function detach(tx: Transaction, code: HaltCode, reason: string): void {
  if (statusOf(tx.run) !== "waiting" && unfinished(tx.run) > 0) halt(tx, code, reason);
  tx.emit({ type: "run_detached" });
}

/** Adds the items whose keys are new. */
export function addItems(tx: Transaction, items: readonly Item[], by: string): void {
  for (const item of items) if (!tx.items.has(item.key) && !tx.repository.has(item.key)) tx.add(item, by);
}

/** `tx` has the amended procedure already. Items that have not started, or have failed, take it up when they start. */
export function amend(tx: Transaction, by: string, definition: Revision, before: Procedure): Verdict {
  const keys = tx.keysIn(["delegated", "active", "waiting", "paused", "answered", "fresh", "started"]);
  const merging = keys.find((key) => tx.item(key).files.merging);
  if (merging !== undefined)
    return { ok: false, text: `the files of ${merging} are being merged. Try again in a moment.` };
  const { revision = 1 } = tx.config;
  tx.emit({ type: "run_amended", by, revision, definition });
  // A parent that starts again ends its children, so it goes before them.
  const depth = (key: string): number => tx.item(key).origin?.depth ?? 0;
  const holders = keys.flatMap((key) => tx.item(key).holder ?? []);
  for (const key of keys.toSorted((a, b) => depth(a) - depth(b)))
    tx.dispatch(key, { type: "revise", revision, before });
  // A runner's context was started with the old instructions and tools, and is left at the end of its message.
  if (tx.run.dispatch.runner) for (const agent of holders) tx.emit({ type: "agent_full", agent });
  return { ok: true };
}

export function tick(tx: Transaction): void {
  tx.holdToBudgets();
  if (!tx.run.halted) for (const key of tx.keysIn(["active"])) tx.dispatch(key, { type: "tick" });
}

/** Keeps a jump of the clock out of the working time. */
export function clockJumped(tx: Transaction, ms: number): void {
  if (statusOf(tx.run) !== "running") return;
  const event = { type: "clock_jumped", ms } as const;
  tx.emit(event);
  for (const key of tx.keysIn(["active"])) tx.dispatch(key, { type: "record", event });
}

/** Gives up on the calls that an earlier daemon was carrying out when it died. */
export function recover(tx: Transaction): void {
  const keys = [...tx.keysIn(["answered"]), ...underWay(tx), ...tx.keysIn(["fresh", "started"], RELEASED_MAX)];
  for (const key of keys) tx.dispatch(key, { type: "recover" });
}

function underWay(tx: Transaction): string[] {
  return tx.keysIn(["active", "waiting", "paused"]);
}

function free(tx: Transaction, key: string, how: "lost" | "interrupted"): void {
  const agent = tx.item(key).holder;
  if (agent === null) return;
  tx.dispatch(key, { type: "leave", how });
  // A host can outlive the runner that started it, and must not be handed work beside the next runner's.
  if (tx.run.dispatch.runner) tx.emit({ type: "agent_dismissed", agent, dismissed: true });
}
