import { stateOf, type Transition } from "../../procedure/model.js";
import type { Action, Ending } from "../../protocol/events.js";
import type { Json, JsonObject } from "../../protocol/json.js";
import { quoted, sentence } from "../words/clip.js";
import { firstFault } from "./checks.js";
import { cancelChildren, schedule } from "./children.js";
import { isBudget, type Passed, passedVisits } from "./limits.js";
import { isUncheckable } from "./observed.js";
import { planFault } from "./plan.js";
import { hasEnded, type OpenCall } from "./state.js";
import type { Turn } from "./turn.js";

/** How an item moves: into states, past limits, and to its end. */

export function take(
  turn: Turn,
  { id, to: state }: Transition,
  via: { on?: string; data?: Json; approved?: Action } = {},
): void {
  turn.setting.probe?.(turn.procedure, id, true);
  const passed = passedVisits(turn, state, stateOf(turn.procedure, state).limits);
  if (passed) pastLimit(turn, passed, `state "${state}" was entered again and again`);
  else turn.emit({ type: "entered", state, ...via });
}

/** Goes to `limits.then`, or fails the attempt. */
export function pastLimit(turn: Turn, { limit, scope, amount, onward }: Passed, cause?: string): void {
  const { item, procedure } = turn;
  const reason = `passed the ${limit} limit (${amount}) in state "${item.position.state}"${cause ? `: ${cause}` : ""}`;
  if (turn.setting.observe) {
    turn.emit({ type: "limit_passed", limit, scope, amount });
    failAttempt(turn, reason, true);
    return;
  }
  // An item's budget spans its attempts. It is renewed once for `then`, and after that the item has nothing left.
  const spentOut = scope === "item" && isBudget(limit);
  const target = onward === undefined || onward === "ask" ? undefined : stateOf(procedure, onward);
  const open = target && !passedVisits(turn, target.name, target.limits) && !(spentOut && item.renewed.includes(limit));
  turn.emit({ type: "limit_passed", limit, scope, amount, renewed: spentOut && open });
  if (onward === "ask")
    turn.emit({
      type: "waiting",
      wait: { kind: "question", text: `The item ${sentence(reason)} How should it go on?` },
    });
  else if (open && target.end) turn.emit({ type: "attempt_failed", reason, final: true });
  else if (open) turn.emit({ type: "entered", state: target.name, because: reason });
  else failAttempt(turn, reason, spentOut);
}

export function failAttempt(turn: Turn, reason: string, final = false): void {
  turn.emit({ type: "attempt_failed", reason, final: final || turn.item.retriesSpent >= turn.procedure.retries });
}

/** Takes the item as far as it can go without an agent or a job. */
export function proceed(turn: Turn): void {
  while (!hasEnded(turn.item.status) && turn.item.attempt > 0) {
    const { item } = turn;
    // An observer asks nobody what became of a call.
    const irreversible = Object.values(item.open).filter(
      (call) => call.irreversible && !(turn.setting.observe && (call.overdue || !item.holder || item.failure)),
    );
    // With nobody holding the item, nobody is left to report a call.
    const unknown = irreversible.find((call) => call.overdue || item.failure || (!item.holder && !call.fronted));
    if (unknown && (!item.wait || item.wait.kind === "pause")) awaitResolution(turn, unknown);
    if (turn.item.wait) return;
    if (item.failure) {
      if (item.failure.final) end(turn, "failed", item.failure.reason);
      else if (item.holder) turn.emit({ type: "released" });
      return;
    }
    if (item.brood && !item.brood.over) {
      schedule(turn);
      if (!turn.item.brood?.over) return;
      continue;
    }
    const { state } = turn;
    if (state.end) {
      // Merging takes a job, which the holder's request carries out.
      const unmerged = state.end === "done" && item.worktree?.tree === null;
      if (irreversible.length === 0 && !unmerged)
        end(turn, state.end, state.end === "done" ? null : `ended in state "${state.name}"`);
      return;
    }
    if (item.steps < state.enter.length || !turn.stirred) return;
    turn.stirred = false;
    const transition = automaticTransition(turn);
    if (transition) take(turn, transition);
  }
}

export function end(turn: Turn, status: Ending, reason: string | null): void {
  cancelChildren(turn, `its parent ${status === "failed" ? "failed" : `was ${status}`}`);
  const output: JsonObject = {};
  const problems: string[] = [];
  for (const [name, expression] of turn.procedure.output) {
    const result = expression.evaluate(turn.facts());
    output[name] = result.ok ? result.value : null;
    if (!result.ok && !result.missing) problems.push(`output "${name}" could not be evaluated: ${result.problem}`);
  }
  const { flagged } = turn.item;
  if (flagged > 0) problems.push(`${flagged} of its actions would have been refused`);
  turn.emit({ type: "ended", status, output, reason: reason ?? (problems.join("; ") || null) });
}

function automaticTransition(turn: Turn): Transition | undefined {
  let assumed: Transition | undefined;
  for (const transition of turn.state.next) {
    if (transition.on !== undefined) continue;
    const fault = firstFault(turn, transition.require, {}) ?? planFault(turn, transition.to, {});
    if (fault?.kind === "error") return undefined;
    if (fault) continue;
    // An observer that can't tell which way the item goes keeps watching it, if any way lets it.
    if (!stateOf(turn.procedure, transition.to).end) return transition;
    if (!transition.require.some((check) => isUncheckable(turn, check))) return assumed ?? transition;
    assumed ??= transition;
  }
  return assumed;
}

function awaitResolution(turn: Turn, { agent, id, tool, args }: OpenCall): void {
  const text = `It is not known whether the irreversible call ${tool} ${quoted(args, 500)} took effect.`;
  turn.emit({ type: "waiting", wait: { kind: "unknown", text, call: { agent, id } } });
}
