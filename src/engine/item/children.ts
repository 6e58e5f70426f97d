import { delegationOf } from "../../procedure/family.js";
import { type Delegation, stateOf } from "../../procedure/model.js";
import type { ChildOutcome, ItemEvent } from "../../protocol/events.js";
import { isNumber, stringify } from "../../protocol/exact-json.js";
import { type Json, type JsonObject, own } from "../../protocol/json.js";
import { Decision } from "./decision.js";
import { finalCommands } from "./final-checks.js";
import { type ChildGroup, folderOf, hasEnded, type ItemState, keptKey, leftOutOf } from "./state.js";
import { votesLacking } from "./votes.js";

/** A parent's side of `each` and `best_of`. The run turns its events into child items, and reports their ends. */

/** Starts the children whose needs are met, and skips those whose needs never will be. */
export function schedule(decision: Decision): void {
  while (decision.item.childGroup && !decision.item.childGroup.over) {
    const { childGroup } = decision.item;
    const step = stepOf(decision, childGroup);
    const statuses = new Map(childGroup.children.map(({ key, status }) => [key, status]));
    const open = childGroup.children.filter(({ status }) => !hasEnded(status));
    const blocked = open.filter(({ status }) => status === "blocked");
    const won =
      step.kind === "best_of" &&
      step.pick.by === "first" &&
      childGroup.children.find(({ status }) => status === "done");
    const lead = step.kind === "best_of" && step.pick.by === "vote" ? step.pick.lead : undefined;
    const lacking = lead === undefined ? Infinity : votesLacking(votesIn(childGroup), lead);
    const isLost = (need: string): boolean => statuses.get(need) === "failed" || statuses.get(need) === "skipped";
    const lost = blocked.flatMap(({ needs }) => needs).find(isLost);
    if (open.length === 0) {
      decision.emit({ type: "children_over" });
      if (step.kind === "each") decision.emit({ type: "step_done" });
    } else if (won) {
      skip(decision, open, `it was cancelled, because attempt ${won.key} succeeded first`);
    } else if (lacking === 0) {
      skip(decision, open, `it was not needed, since one value leads by ${lead}`);
    } else if (lost !== undefined) {
      const dependants = blocked.filter(({ needs }) => needs.includes(lost));
      skip(
        decision,
        dependants,
        `it needs ${lost}, which ${statuses.get(lost) === "failed" ? "failed" : "was skipped"}`,
      );
    } else {
      // A need that is not in the plan was done under an earlier one.
      const ready = blocked.filter(({ needs }) => needs.every((need) => (statuses.get(need) ?? "done") === "done"));
      const room = (childGroup.serial ? 1 : lacking) - (open.length - blocked.length);
      if (ready.length > 0 && room > 0)
        decision.emit({ type: "children_started", keys: ready.slice(0, room).map(({ key }) => key) });
      return;
    }
  }
}

/** Ends the children of a parent that is itself being ended or restarted. */
export function cancelChildren(decision: Decision, reason: string): void {
  const { childGroup } = decision.item;
  if (!childGroup || childGroup.over) return;
  const open = childGroup.children.filter(({ status }) => !hasEnded(status));
  skip(decision, open, reason);
  decision.emit({ type: "children_over" });
}

/** The events that make the children with these keys. */
export function childCreations(
  decision: Decision,
  keys: readonly string[],
): Array<[key: string, event: ItemEvent & { type: "child_created" }]> {
  const { item } = decision;
  const { childGroup } = item;
  if (!childGroup) return [];
  const { procedure, kind } = stepOf(decision, childGroup);
  const byKey = new Map(childGroup.children.map((child) => [child.key, child]));
  const outputOf = (key: string): JsonObject =>
    byKey.get(key)?.output ?? own(item.kept, keptKey(childGroup.state, key))?.output ?? {};
  const candidate = kind === "best_of";
  const common = {
    parent: item.key,
    state: childGroup.state,
    procedure,
    depth: (item.origin?.depth ?? 0) + 1,
    folder: folderOf(item),
    candidate,
  };
  return keys
    .flatMap((key) => byKey.get(key) ?? [])
    .map(({ key, data, needs }) => {
      const outputs = Object.fromEntries(needs.map((need) => [need, { output: outputOf(need), ...outputOf(need) }]));
      const origin = { ...common, needs: outputs, speculative: candidate || Boolean(item.origin?.speculative) };
      return [`${item.key}/${key}`, { type: "child_created", data, origin }];
    });
}

export function childEnded(decision: Decision, child: ItemState): void {
  const { childGroup, key: parent } = decision.item;
  const key = child.key.slice(parent.length + 1);
  if (!childGroup?.children.some((entry) => entry.key === key && entry.status === "running")) return;
  decision.emit({
    type: "children_ended",
    keys: [key],
    ...outcomeOf(decision, stepOf(decision, childGroup), child),
    ...forMerge(decision, child),
  });
}

/** What the parent needs to check a done child's files again, and to name those that were left behind. */
function forMerge(decision: Decision, child: ItemState): Pick<ChildOutcome, "checks" | "leftOut"> {
  if (child.status !== "done") return {};
  const mergedLater = child.origin?.candidate || folderOf(decision.item) !== null;
  const checks = mergedLater ? finalCommands(new Decision(decision.config, child, decision.now)) : [];
  const leftOut = leftOutOf(child);
  return { ...(checks.length > 0 && { checks }), ...(leftOut.length > 0 && { leftOut }) };
}

function outcomeOf(decision: Decision, step: Delegation, child: ItemState): ChildOutcome {
  const { output, reason } = child;
  const { worktree } = child.files;
  const status = child.status as ChildOutcome["status"];
  if (step.kind === "each" || status !== "done") return { status, output, reason };
  const files = worktree?.tree ? { id: worktree.id, base: worktree.base, tree: worktree.tree } : undefined;
  const { pick } = step;
  if (!("measure" in pick)) return { status, output, reason, files };
  // A candidate is weighed on its own evidence.
  const measured = pick.measure.evaluate({ ...new Decision(decision.config, child, decision.now).facts(), output });
  if (measured.ok && (pick.by === "vote" ? measured.value !== null : isNumber(measured.value))) {
    return { status, output, reason, files, measure: measured.value };
  }
  const problem = measured.ok ? `it is ${stringify(measured.value)}` : measured.problem;
  return { status: "failed", output, reason: `its ${pick.by === "vote" ? "vote" : "score"} can't be used: ${problem}` };
}

function skip(decision: Decision, children: ChildGroup["children"], reason: string): void {
  const keys = children.map(({ key }) => key);
  decision.emit({ type: "children_ended", keys, status: "skipped", output: null, reason });
}

function stepOf(decision: Decision, { state }: ChildGroup): Delegation {
  const step = delegationOf(stateOf(decision.procedure, state));
  if (!step) throw new Error(`state "${state}" has no children`);
  return step;
}

function votesIn({ children }: ChildGroup): Json[] {
  return children.flatMap(({ status, measure = null }) => (status === "done" ? [measure] : []));
}
