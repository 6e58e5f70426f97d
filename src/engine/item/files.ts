import { changesFiles } from "../../procedure/family.js";
import type { Change } from "../../protocol/events.js";
import { own } from "../../protocol/json.js";
import { listed } from "../words/clip.js";
import type { Fault } from "./fault.js";
import { unsettled } from "./slow-checks.js";
import { fingerprint, folderOf } from "./state.js";
import type { Turn } from "./turn.js";

/** An item's files: its worktree, its checkpoints, and going back to one. */

export function needsWorktree({ item, procedure, setting }: Turn): boolean {
  return !setting.observe && !item.worktree && (item.origin?.candidate ? changesFiles(procedure) : procedure.isolated);
}

export function openWorktree(turn: Turn): Fault | undefined {
  const { key, attempt, seed } = turn.item;
  // Hexadecimal, because some file systems ignore case.
  const id = `${Buffer.from(fingerprint(key), "base64url").toString("hex").slice(0, 16)}-${attempt}`;
  const share = [...new Set([...turn.setting.procedure.share, ...turn.procedure.share])];
  const answer = turn.ask(`open ${id}`, {
    kind: "open",
    id,
    from: folderOf(turn.item),
    seed: seed ?? undefined,
    share,
  });
  if ("problem" in answer) return broken("its worktree could not be made", answer.problem);
  turn.emit({ type: "worktree_opened", id, base: answer.value });
  return undefined;
}

/** Merges a finished attempt's files. A candidate's are only set aside. */
export function closeWorktree(turn: Turn): Fault | undefined {
  const { worktree, origin } = turn.item;
  if (!worktree || worktree.tree !== null) return undefined;
  // Waits a while for an edit that was sent beside the last call.
  unsettled(turn, {});
  const { id, base } = worktree;
  const answer = turn.ask(`close ${id}`, { kind: "snapshot", folder: id });
  if ("problem" in answer) return broken("its files could not be read", answer.problem);
  const fault = origin?.candidate
    ? undefined
    : mergeChange(turn, origin?.folder ?? null, { id, base, tree: answer.value });
  if (!fault) turn.emit({ type: "worktree_closed", tree: answer.value });
  return fault;
}

export function mergeChange(turn: Turn, into: string | null, change: Change): Fault | undefined {
  if (change.base === change.tree) return undefined;
  if (!turn.item.merging) turn.emit({ type: "merge_began" });
  const answer = turn.ask(`merge ${change.id}`, { kind: "merge", into, change });
  // Part of it may be in the workspace, so the attempt can't just fail. The next request finishes it.
  if ("problem" in answer) throw new Error(`the files of item ${turn.item.key} could not be merged: ${answer.problem}`);
  if (answer.value.length === 0) return undefined;
  return { kind: "false", cause: `its changes conflict with others made meanwhile, in ${listed(answer.value)}` };
}

export function takeCheckpoint(turn: Turn, required: boolean, id: string): Fault | undefined {
  const answer = turn.ask(id, { kind: "snapshot", folder: folderOf(turn.item), optional: !required });
  if ("problem" in answer && required) return broken("its files could not be kept for a rollback", answer.problem);
  turn.emit({ type: "checkpoint_taken", state: turn.state.name, tree: "value" in answer ? answer.value : null });
  return undefined;
}

export function rollBack(turn: Turn, state: string, id: string): Fault | undefined {
  const tree = own(turn.item.checkpoints, state)?.tree;
  // On its first entry, a state that rolls back to itself has nothing to undo.
  if (!tree)
    return state === turn.state.name
      ? undefined
      : { kind: "missing", cause: `there is no entry to state "${state}" to roll back to` };
  unsettled(turn, {});
  const answer = turn.ask(id, { kind: "restore", folder: folderOf(turn.item), tree });
  if ("problem" in answer) return broken("its files could not be rolled back", answer.problem);
  turn.emit({ type: "rolled_back", state });
  return undefined;
}

function broken(what: string, problem: string): Fault {
  return { kind: "error", cause: `${what}: ${problem}` };
}
