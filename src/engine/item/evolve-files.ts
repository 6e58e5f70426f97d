import type { ItemEvent } from "../../protocol/events.js";
import type { Landing } from "../jobs.js";
import { setFiles } from "./evolve-parts.js";
import { type ItemState, seenTree, type Worktree, worktreeOf } from "./state.js";

/** How an item's worktree changes, and what is remembered for running its final checks again. */

type WorktreeEvent = Extract<ItemEvent, { type: `worktree_${string}` | `merge_${string}` | "staging_closed" }>;

export function foldWorktree(item: ItemState, event: WorktreeEvent): void {
  const worktree = worktreeOf(item);
  const recheck = worktree?.recheck;
  switch (event.type) {
    case "worktree_opened": {
      const { id, base, branch } = event;
      const opened = { id, base, tree: null, ...(branch !== undefined && { landing: { branch, turns: 0 } }) };
      setFiles(item, event.staging ? { staging: opened, merging: false } : { worktree: opened, seed: null });
      break;
    }
    case "merge_began":
      if (recheck) update(item, { recheck: { ...recheck, stage: "passed" } });
      setFiles(item, { merging: true });
      break;
    case "merge_deferred": {
      const rounds = [...(recheck?.rounds ?? []), event.moved];
      update(item, { recheck: { checks: event.checks, rounds, stage: "behind" } });
      setFiles(item, { merging: false });
      break;
    }
    case "worktree_rebased": {
      if (!worktree || !recheck) break;
      update(item, { base: event.base, recheck: { ...recheck, stage: "due" } });
      noteLanding(item, { base: worktree.base, tree: event.base }, event.hashes);
      break;
    }
    case "worktree_closed":
      update(item, { tree: event.tree, leftOut: event.leftOut });
      break;
    case "staging_closed":
      setFiles(item, { staging: null });
      break;
    default:
      event satisfies never;
  }
}

/** Others' work has come into its worktree. */
export function noteLanding(item: ItemState, landing: Landing, hashes: Worktree["hashes"]): void {
  update(item, { hashes: { ...worktreeOf(item)?.hashes, ...hashes } });
  if (item.files.staging) return;
  const checkpoints = Object.entries(item.files.checkpoints).map(
    ([state, checkpoint]) => [state, { ...checkpoint, landed: [...(checkpoint.landed ?? []), landing] }] as const,
  );
  setFiles(item, { checkpoints: Object.fromEntries(checkpoints) });
}

/** Notes how the item leaves its state. Only work that is merged later has a use for that. */
export function leaveState(item: ItemState, event: Extract<ItemEvent, { type: "entered" }>): void {
  const { starting, worktree, exits, edits, touched, setback } = item.files;
  // The first entry of an attempt takes no transition.
  if (starting) setFiles(item, { starting: false });
  if (starting || (!worktree && !item.origin)) return;
  const { state: from, visit } = item.position;
  const { state: to, on, via, back, because } = event;
  const leaving = exits.findIndex((exit) => exit.from === to);
  const tree = item.files.seen?.visit === visit ? seenTree(item) : undefined;
  const taken = { from, to, on, via, visit, edits, untouched: !touched, tree };
  setFiles(item, {
    // An item that is sent back must find its way on again, and until it leaves that state the check that failed stays due.
    exits: back
      ? exits.slice(0, leaving < 0 ? undefined : leaving + 1)
      : [...exits.filter((exit) => exit.from !== from), ...(because === undefined ? [taken] : [])],
    touched: false,
    setback: back ? [`Item ${item.key} ${because}.`, back.detail].filter(Boolean).join("\n") : on ? null : setback,
  });
  if (back?.detail !== undefined) item.commands = { ...item.commands, lastDetail: back.detail };
  if (!worktree?.recheck) return;
  const checks = worktree.recheck.checks.filter(({ state }) => (back ? state === to : state !== from));
  update(item, { recheck: { ...worktree.recheck, checks, rounds: [] } });
}

/** Counts something that may have changed files, after which the checks passed so far may no longer hold. */
export function noteEdit(item: ItemState, touched = true): void {
  const { edits, setback } = item.files;
  setFiles(item, { edits: edits + 1, touched, setback: touched ? null : setback });
}

function update(item: ItemState, change: Partial<Worktree>): void {
  const { staging, worktree } = item.files;
  if (staging) setFiles(item, { staging: { ...staging, ...change } });
  else if (worktree) setFiles(item, { worktree: { ...worktree, ...change } });
}
