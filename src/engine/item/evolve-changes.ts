import type { ItemEvent } from "../../protocol/events.js";
import { noteLanding } from "./evolve-files.js";
import { setFiles } from "./evolve-parts.js";
import { type CommitState, type ItemState, seenTree, type Worktree } from "./state.js";

/** What is remembered of an item's own change, and of that change's way to a branch. */

type Event<Type extends ItemEvent["type"]> = Extract<ItemEvent, { type: Type }>;
export type ChangesEvent = Event<
  | "baseline_taken"
  | "files_seen"
  | "files_put_back"
  | "commit_queued"
  | "commit_requeued"
  | "commit_refused"
  | "committed"
>;

const FAILURES_KEPT = 20;

export function foldChanges(item: ItemState, event: ChangesEvent): void {
  const { seen, edits, putBack, worktree } = item.files;
  const { visit } = item.position;
  const landing = worktree?.landing;
  switch (event.type) {
    case "baseline_taken":
      setFiles(item, { baseline: { tree: event.tree, edits } });
      break;
    case "files_seen":
      setFiles(item, { seen: { tree: event.tree, changes: event.changes, aside: event.aside, visit, edits } });
      break;
    case "files_put_back": {
      const gone = new Set(event.paths);
      setFiles(item, {
        seen: seen && { ...seen, changes: seen.changes.filter(({ path }) => !gone.has(path)) },
        edits: edits + 1,
        putBack: [...new Set([...putBack, ...event.paths])],
      });
      break;
    }
    case "commit_queued": {
      const queued = { moved: [...new Set([...(landing?.queued?.moved ?? []), ...event.moved])], behind: false };
      setCommitState(item, { turns: (landing?.turns ?? 0) + 1, queued }, { base: event.base });
      setFiles(item, { seen: seen && { ...seen, tree: event.tree, visit, edits } });
      // A rollback must keep what others have brought in, or take out what they have withdrawn.
      if (worktree && worktree.base !== event.base)
        noteLanding(item, { base: worktree.base, tree: event.base }, event.hashes);
      break;
    }
    case "commit_requeued":
      setCommitState(item, { queued: { moved: landing?.queued?.moved ?? [], behind: true } });
      setFiles(item, { merging: false });
      break;
    case "commit_refused": {
      const times = landing?.refused?.tree === event.tree ? landing.refused.times + 1 : 1;
      setCommitState(item, { queued: undefined, refused: { tree: event.tree, times } });
      break;
    }
    case "committed":
      setCommitState(item, { commit: event.commit });
      break;
    default:
      event satisfies never;
  }
}

/** A check is flaky if it fails and then passes on the same files. */
export function noteCheck(item: ItemState, { work, exit }: Event<"command_ran">): void {
  const tree = seenTree(item);
  if (tree === undefined) return;
  const { failed, flaky } = item.commands;
  const trial = `${tree} ${work}`;
  item.commands =
    exit === 0
      ? { ...item.commands, flaky: flaky || failed.includes(trial) }
      : { ...item.commands, failed: [...failed.slice(1 - FAILURES_KEPT), trial] };
}

function setCommitState(item: ItemState, change: Partial<CommitState>, more?: Partial<Worktree>): void {
  const { worktree } = item.files;
  if (worktree?.landing)
    setFiles(item, { worktree: { ...worktree, ...more, landing: { ...worktree.landing, ...change } } });
}
