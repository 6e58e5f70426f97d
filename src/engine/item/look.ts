import { watchesChanges } from "../../procedure/family.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { broken } from "./files.js";
import { folderOf, type ItemState, seenTree } from "./state.js";

/** Finding out what an item has changed on the disk, whichever tool did it. */

export function needsBaseline({ item: { files }, procedure, config }: Decision): boolean {
  return !config.observe && !files.worktree && !files.baseline && (config.guard || watchesChanges(procedure));
}

export function takeBaseline(decision: Decision): CheckFailure | undefined {
  const { item } = decision;
  const answer = decision.ask(`baseline ${item.attempt}`, { kind: "snapshot", folder: folderOf(item) });
  if ("problem" in answer) return broken("its files could not be read", answer.problem);
  decision.emit({ type: "baseline_taken", tree: String(answer.value) });
  return undefined;
}

export function baseOf({ files }: ItemState): string | undefined {
  return files.worktree?.base ?? files.baseline?.tree;
}

/** Brings `files.seen` up to date, once in a request for each `id`. With `clean`, checks of a commit are about to run. */
export function look(decision: Decision, id: string, clean = false): CheckFailure | undefined {
  const { item, procedure } = decision;
  const base = baseOf(item);
  if (base === undefined) return undefined;
  const job = { kind: "look", folder: folderOf(item), base, lines: procedure.watches.lines, clean } as const;
  const answer = decision.ask(`look ${item.position.visit} ${id}`, job, {
    fragile: true,
    onArrival: (arrived) => "value" in arrived && decision.emit({ type: "files_seen", ...arrived.value }),
  });
  return "problem" in answer ? broken("its changes could not be read", answer.problem) : undefined;
}

/** A commit holds the very files that its checks began on, so what they wrote is taken back. */
export function tidy(decision: Decision, id: string, tree = seenTree(decision.item)): CheckFailure | undefined {
  const { worktree } = decision.item.files;
  if (!worktree || tree === undefined) return undefined;
  const job = { kind: "tidy", folder: worktree.id, tree } as const;
  const answer = decision.ask(`tidy ${decision.item.position.visit} ${id}`, job, { fragile: true });
  return "problem" in answer ? broken("what its checks wrote could not be taken back", answer.problem) : undefined;
}
