import type { FinalCheck } from "../../protocol/events.js";
import { unsettled } from "../checks/checker.js";
import type { Answers, Job } from "../jobs.js";
import { listed } from "../messages/clip.js";
import { commitChange } from "./commit.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { broken, makeWorktree } from "./files.js";
import { finalChecks, recheck } from "./final-checks.js";
import { type Child, folderOf, type Worktree, worktreeOf } from "./state.js";

/**
 * Merging an attempt's files. A change with final checks is merged only into the very files that they saw. If other work
 * has landed, the worktree is rebased on it and the checks run again, while later merges wait in a queue.
 */

/** Merges wait for each other, so only an edit from outside makes another round necessary. */
const ROUNDS_MAX = 8;
/** A file that changes in this many rounds in a row, as a log does, would never let a merge through. */
const RESTLESS_ROUNDS = 3;

type Closing = Exclude<Answers["snapshot"], string>;

/** Merges a finished attempt's files, or sends the item back to the state whose check they now fail. A candidate's are only set aside. */
export function closeWorktree(decision: Decision): CheckFailure | undefined {
  const { origin } = decision.item;
  const { worktree } = decision.item.files;
  if (!worktree || worktree.tree !== null) return undefined;
  // Waits a while for an edit that was sent beside the last call.
  unsettled(decision, {});
  if (worktree.landing) return commitChange(decision);
  const outcome = origin?.candidate
    ? read(decision, worktree)
    : land(decision, origin?.folder ?? null, finalChecks(decision));
  if (!("cause" in outcome)) {
    decision.emit({ type: "worktree_closed", ...outcome });
    return undefined;
  }
  const { check, cause, detail } = outcome as Failure;
  if (check?.state === undefined) return outcome;
  if (decision.item.wait) decision.emit({ type: "woken" });
  const because = `is not done yet: ${cause}. Its files now include that work`;
  decision.emit({ type: "entered", state: check.state, because, back: { step: check.step ?? 0, detail } });
  return undefined;
}

/** The winner's own worktree is gone by now, so its checks run again in one that the parent stages its files in. */
export function mergeWinner(decision: Decision, { files, checks = [] }: Child): CheckFailure | undefined {
  if (!files) return undefined;
  const into = folderOf({ ...decision.item, files: { ...decision.item.files, staging: null } });
  const { visit } = decision.item.position;
  if (decision.hasAnswer(`staged ${visit}`)) return undefined;
  if (!decision.item.files.staging) {
    const merged = merge(decision, files.id, {
      into,
      change: files,
      checked: checks.length > 0 ? { ignore: [] } : undefined,
    });
    if (!merged || "cause" in merged) return merged;
    const failed = makeWorktree(decision, `pick${visit}`, { base: files.base, tree: files.tree }, true);
    if (failed) return failed;
  }
  const commands = checks.map((command) => ({ command }));
  const outcome = land(decision, into, commands, files.id);
  decision.emit({ type: "staging_closed" });
  if ("cause" in outcome) return { ...outcome, cause: [outcome.cause, outcome.detail].filter(Boolean).join("\n") };
  // On a fleet, this brings the worker's copy of the folder up to date.
  decision.ask(`staged ${visit}`, { kind: "snapshot", folder: into });
  return undefined;
}

type Failure = CheckFailure & { check?: FinalCheck };

function land(
  decision: Decision,
  into: string | null,
  checks: readonly FinalCheck[],
  source?: string,
): Closing | Failure {
  for (;;) {
    const failure = rebase(decision, into) ?? runDueChecks(decision);
    if (failure) return failure;
    const worktree = worktreeOf(decision.item) as Worktree;
    const files = read(decision, worktree);
    if ("cause" in files) return files;
    const { id, base, recheck: last } = worktree;
    const rounds = last?.rounds ?? [];
    const wanted = last && rounds.length > 0 ? last.checks : checks;
    const checked = wanted.length > 0 ? { ignore: restless(rounds) } : undefined;
    const merged = merge(decision, roundOf(decision), {
      into,
      change: { id, base, tree: files.tree },
      checked,
      source,
    });
    if (!merged) return files;
    if ("cause" in merged) return merged;
    if (rounds.length >= ROUNDS_MAX)
      return {
        kind: "false",
        code: "merge",
        cause: `the workspace kept changing while its checks ran, last in ${listed(merged.moved)}`,
      };
    // A check that the attempt's own later edits broke says nothing about the merge.
    const holds = (check: FinalCheck): boolean =>
      rounds.length > 0 ||
      !("command" in check && check.command.stale) ||
      !recheck(decision, check, `before ${roundOf(decision)}`);
    decision.emit({ type: "merge_deferred", moved: merged.moved, checks: wanted.filter(holds) });
  }
}

function rebase(decision: Decision, onto: string | null): CheckFailure | undefined {
  const { id, base, recheck: last } = worktreeOf(decision.item) as Worktree;
  if (last?.stage !== "behind") return undefined;
  const hashed = Object.keys(decision.item.files.snapshots).length > 0;
  const answer = decision.ask(`rebase ${roundOf(decision)}`, { kind: "rebase", id, base, onto, hashed });
  if ("problem" in answer) return broken("its worktree could not be brought up to date", answer.problem);
  if (Array.isArray(answer.value)) return conflict(answer.value);
  decision.emit({ type: "worktree_rebased", ...answer.value });
  return undefined;
}

function runDueChecks(decision: Decision): Failure | undefined {
  const { recheck: last } = worktreeOf(decision.item) as Worktree;
  for (const check of last?.stage === "due" ? last.checks : []) {
    const failed = recheck(decision, check, `after ${roundOf(decision)}`);
    if (!failed) continue;
    // An item that was sent back for this check, and has ended without passing it, is not sent back again.
    if (!last?.rounds.length) return { ...failed, cause: `with the work that has landed meanwhile, ${failed.cause}` };
    const others = listed([...new Set(last.rounds.flat())]);
    return { ...failed, check, cause: `with the work that has landed meanwhile (${others}), ${failed.cause}` };
  }
  return undefined;
}

function read(decision: Decision, { id }: Worktree): Closing | CheckFailure {
  const answer = decision.ask(`close ${roundOf(decision)}`, { kind: "snapshot", folder: id, closing: true });
  if ("problem" in answer) return broken("its files could not be read", answer.problem);
  return typeof answer.value === "string" ? { tree: answer.value } : answer.value;
}

function merge(
  decision: Decision,
  round: string,
  job: Omit<Job & { kind: "merge" }, "kind">,
): CheckFailure | { moved: string[] } | undefined {
  if (job.change.base === job.change.tree) return undefined;
  if (!decision.item.files.merging) decision.emit({ type: "merge_began" });
  const answer = decision.ask(`merge ${round}`, { kind: "merge", ...job });
  // It may have been made after all, so the attempt can't just fail. The next request finds out.
  if ("problem" in answer)
    throw new Error(`the files of item ${decision.item.key} could not be merged: ${answer.problem}`);
  if (!Array.isArray(answer.value)) return answer.value;
  return answer.value.length === 0 ? undefined : conflict(answer.value);
}

function conflict(paths: readonly string[]): CheckFailure {
  return {
    kind: "false",
    code: "conflict",
    cause: `its changes conflict with others made meanwhile, in ${listed(paths)}`,
  };
}

/** Tells one try at merging from another, so that no answer is taken for a later try's. */
function roundOf({ item }: Decision): string {
  const worktree = worktreeOf(item);
  return `${worktree?.id} ${item.position.visit}.${worktree?.recheck?.rounds.length ?? 0}`;
}

function restless(rounds: ReadonlyArray<readonly string[]>): string[] {
  const [first = [], ...later] = rounds.length < RESTLESS_ROUNDS ? [] : rounds.slice(-RESTLESS_ROUNDS);
  const sets = later.map((paths) => new Set(paths));
  return first.filter((path) => sets.every((paths) => paths.has(path)));
}
