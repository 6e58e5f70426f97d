import type { Change } from "../../protocol/events.js";
import { clip, listed } from "../messages/clip.js";
import { commitMessage } from "./branch.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { broken } from "./files.js";
import { finalChecks, recheck } from "./final-checks.js";
import { end, failAttempt } from "./flow.js";
import { exceededCount } from "./limits.js";
import { look, tidy } from "./look.js";
import { type CommitState, seenTree, type Worktree } from "./state.js";

/**
 * Committing a done attempt. Its change joins the branch's queue, on top of those ahead of it, and its final checks run on
 * the files that this gives unless they have passed on those very files. It is committed once all ahead of it are.
 */

type Setback = CheckFailure & { state?: string; step?: number };

const OUTPUT_SHOWN_MAX = 4000;

export function commitChange(decision: Decision): CheckFailure | undefined {
  for (;;) {
    const { queued } = stateOf(decision);
    const next = queued && !queued.behind ? land(decision) : enqueue(decision);
    if (next !== "again") return next;
  }
}

function enqueue(decision: Decision): CheckFailure | "again" | undefined {
  const { branch, queued } = stateOf(decision);
  const { seen, exits, snapshots } = decision.item.files;
  const known = queued || (seenTree(decision.item) !== undefined && (seen?.visit ?? 0) >= (exits.at(-1)?.visit ?? 0));
  const unseen = known ? undefined : look(decision, "commit", true);
  if (unseen) return unseen;
  const change = changeOf(decision);
  if (change.base === change.tree) {
    const { putBack } = decision.item.files;
    const undone = putBack.length > 0 ? `, once Pawl had put back ${listed(putBack)}` : "";
    return void end(decision, "skipped", `it changed nothing${undone}`);
  }

  const job = { kind: "enqueue", branch, change, hook: !queued, hashed: Object.keys(snapshots).length > 0 } as const;
  const answer = decision.ask(`enqueue ${turnOf(decision)}`, job);
  if ("problem" in answer) return broken(`its change could not be put on top of ${branch}`, answer.problem);
  const { conflicts, refused, ...placed } = answer.value;
  decision.emit({ type: "commit_queued", ...placed });
  if (refused !== undefined) {
    const detail = clip(refused, OUTPUT_SHOWN_MAX);
    return sendBack(decision, "hook", {
      kind: "false",
      code: "hook",
      cause: "the repository's pre-commit hook refused it",
      detail,
    });
  }
  if (conflicts)
    return sendBack(decision, "conflict", {
      kind: "false",
      code: "conflict",
      cause: `it conflicts with work that is now on ${branch}, in ${listed(conflicts)}`,
      detail:
        "Your files now include that work. Where both changed the same lines, both versions stand between <<<<<<< and >>>>>>>, and any other such file is as you left it.\nNext: keep what both sides meant, remove the markers, and finish again.",
    });
  return "again";
}

function land(decision: Decision): CheckFailure | "again" | undefined {
  const { branch, queued } = stateOf(decision);
  const change = changeOf(decision);
  // Once the commit may have been made, its checks have passed, and only the branch can say what came of it.
  const failed =
    decision.item.files.merging || change.base === change.tree ? undefined : runDueChecks(decision, change.tree);
  const wanted = !failed && change.base !== change.tree;
  if (wanted && !decision.item.files.merging) decision.emit({ type: "merge_began" });
  const message = wanted ? commitMessage(decision.config, decision.item.key, decision.facts()) : undefined;
  const answer = decision.ask(`land ${turnOf(decision)}`, { kind: "land", branch, change, message });
  if ("problem" in answer) {
    decision.emit({
      type: "commit_blocked",
      reason: `item ${decision.item.key} could not be committed: ${answer.problem}`,
    });
    decision.emit({ type: "released" });
    return undefined;
  }
  const { waited, behind, commit, refused } = answer.value;
  if (waited >= 1) decision.emit({ type: "used", tokens: 0, usd: 0, waited });
  if (behind) {
    decision.emit({ type: "commit_requeued" });
    return "again";
  }
  if (refused !== undefined) return void failAttempt(decision, "commit", clip(refused, OUTPUT_SHOWN_MAX), true);
  if (failed) {
    const others = queued?.moved.length
      ? `with the work that has landed meanwhile (${listed(queued.moved)}), `
      : "as it would be committed, ";
    return sendBack(decision, "check", { ...failed, cause: others + failed.cause });
  }
  if (commit === undefined) return void end(decision, "skipped", `its change is already on ${branch}`);
  decision.emit({ type: "committed", branch, commit });
  decision.emit({ type: "worktree_closed", tree: change.tree });
  return undefined;
}

function runDueChecks(decision: Decision, tree: string): Setback | undefined {
  const passed = decision.item.files.exits.filter((exit) => exit.tree === tree).map(({ from }) => from);
  const due = finalChecks(decision).filter(({ state }) => state === undefined || !passed.includes(state));
  if (due.length === 0) return undefined;
  const turn = turnOf(decision);
  for (const check of due) {
    const failed = recheck(decision, check, `queued ${turn}`);
    if (!failed) continue;
    tidy(decision, turn, tree);
    return { ...failed, state: check.state, step: check.step };
  }
  return tidy(decision, turn, tree);
}

/** It costs no retry. But an agent that finishes again and again with the same files is held to the limit on stops. */
function sendBack(decision: Decision, why: "check" | "conflict" | "hook", failed: Setback): CheckFailure | undefined {
  decision.emit({ type: "commit_refused", why, tree: changeOf(decision).tree });
  const { procedure, item } = decision;
  const name = failed.state ?? finalChecks(decision).at(-1)?.state ?? item.files.exits.at(-1)?.from;
  const state = procedure.states.get(name ?? "");
  const times = stateOf(decision).refused?.times ?? 0;
  if (!state || exceededCount(decision, "stops", times - 1, state.limits)) return failed;
  if (item.wait) decision.emit({ type: "woken" });
  const back = { step: failed.step ?? state.enter.length, detail: failed.detail };
  decision.emit({ type: "entered", state: state.name, because: `is not done yet: ${failed.cause}`, back });
  return undefined;
}

function stateOf({ item }: Decision): CommitState {
  return item.files.worktree?.landing as CommitState;
}

function changeOf({ item }: Decision): Change {
  const { id, base } = item.files.worktree as Worktree;
  return { id, base, tree: item.files.seen?.tree ?? base };
}

/** Tells one turn in the queue from another, so that no answer is taken for a later one's. */
function turnOf(decision: Decision): string {
  return `${decision.item.files.worktree?.id} ${stateOf(decision).turns}`;
}
