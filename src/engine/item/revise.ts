import { delegationOf } from "../../procedure/family.js";
import type { Procedure } from "../../procedure/model.js";
import { canonical, type Json } from "../../protocol/json.js";
import { cancelChildren } from "./children.js";
import type { Decision } from "./decision.js";
import { hasEnded, type ItemState } from "./state.js";

/** Moves an item that is under way from the procedure `before` to the amended one. */
export function revise(decision: Decision, revision: number, before: Procedure): void {
  const { item } = decision;
  if (hasEnded(item.status) || item.attempt === 0) return;
  decision.emit({ type: "item_revised", revision });
  // It is asked for again, if the amended procedure still wants it.
  if (item.wait?.kind === "approval" || (item.wait?.kind === "question" && item.wait.repeat))
    decision.emit({ type: "woken" });
  const [earlier, now] = [(item.origin && before.library.get(item.origin.procedure)) || before, decision.procedure];
  const { state } = item.position;
  if (!canGoOn(item, earlier, now)) startAgain(decision);
  else if (!item.failure && !item.files.merging && stepsOf(earlier, state) !== stepsOf(now, state))
    decision.emit({ type: "entered", state, because: `entered state "${state}" again, since its steps were amended` });
  decision.needsAutoTransitions = true;
}

function canGoOn({ position, childGroup, files }: ItemState, earlier: Procedure, now: Procedure): boolean {
  const [was, is] = [earlier, now].map(({ states }) => states.get(position.state));
  if (!was || !is || (is.end && !was.end)) return false;
  if (childGroup && !childGroup.over && (!delegationOf(is) || stepsOf(earlier, is.name) !== stepsOf(now, is.name)))
    return false;
  // A snapshot that was taken now would pass whatever the agent has changed so far.
  const visited = Object.keys(position.entered);
  const anchors = ({ states }: Procedure): string =>
    String(
      visited.flatMap((name) =>
        (states.get(name)?.enter ?? []).flatMap((step) => {
          if (step.kind === "checkpoint") return step.required && !files.checkpoints[name] ? name : [];
          return step.kind === "snapshot" ? step.check.id : [];
        }),
      ),
    );
  return anchors(earlier) === anchors(now);
}

function stepsOf({ syntax, states }: Procedure, name: string): string {
  const { enter = null, each = null, best_of = null } = syntax.states[name] ?? {};
  return canonical([enter, each, best_of, states.get(name)?.enter.length ?? 0] as Json);
}

/** In a new attempt, which costs no retry. */
function startAgain(decision: Decision): void {
  const { holder, wait, attempt } = decision.item;
  cancelChildren(decision, "the procedure was amended");
  if (wait?.kind === "pause") decision.emit({ type: "woken" });
  if (holder) decision.emit({ type: "released" });
  decision.emit({ type: "attempt_started", attempt: attempt + 1 });
  decision.emit({ type: "entered", state: decision.procedure.start });
}
