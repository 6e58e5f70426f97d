import type { PersonAct } from "../../protocol/events.js";
import { own } from "../../protocol/json.js";
import type { Decision } from "./decision.js";
import { folderOf, type ItemState } from "./state.js";

/** For `retry --from`: has what the item did to a shared folder since that state taken back, or says why it can't be. */
export function rewindFiles(decision: Decision, act: PersonAct): string | undefined {
  if (act.act !== "retry" || act.from === undefined) return undefined;
  const { item } = decision;
  const { from, keepFiles } = act;
  const cannot = (why: string): string =>
    `the files of ${item.key} can't be put back: ${why}. Nothing was changed. To go back without them, add --keep-files.`;
  const checkpoint = own(item.files.checkpoints, from);
  if (keepFiles && item.files.worktree) return `${item.key} works in a worktree, so --keep-files has no files to keep`;
  if (keepFiles || (!checkpoint && !editedSince(item, from))) return undefined;
  if (!checkpoint?.tree) return cannot(`no checkpoint was kept in state "${from}"`);
  // Its next worktree starts from the checkpoint.
  if (item.files.worktree) return undefined;
  const answer = decision.ask("rewind", { kind: "rewind", folder: folderOf(item), state: from, tree: checkpoint.tree });
  return "problem" in answer ? cannot(answer.problem) : undefined;
}

function editedSince({ position }: ItemState, state: string): boolean {
  const since = own(position.entered, state) ?? 0;
  return ["edit", "shell"].some((tool) => own(position.calls, tool)?.some(({ seq }) => seq > since));
}
