import { type Fallback, type State, stateOf, type Transition } from "../../procedure/model.js";
import type { Action, Ending, ItemEvent } from "../../protocol/events.js";
import type { Json, JsonObject } from "../../protocol/json.js";
import { firstFailure } from "../checks/evaluate.js";
import { quoted, sentence } from "../messages/clip.js";
import { leftOutText } from "../messages/files.js";
import { cancelChildren, schedule } from "./children.js";
import { deadEnd } from "./dead-end.js";
import type { Decision } from "./decision.js";
import type { CauseCode } from "./failure.js";
import { changeHolds } from "./ledger-holds.js";
import { BUDGETS, exceededVisits, type LimitExceeded } from "./limits.js";
import { isUncheckable } from "./observed.js";
import { planFailure } from "./plan.js";
import { hasEnded, leftOutOf, type OpenCall } from "./state.js";

/** How an item moves: into states, past limits, and to its end. */

export function take(
  decision: Decision,
  { id, on, to: state }: Transition,
  via: { on?: string; data?: Json; approved?: Action } = {},
): void {
  decision.config.probe?.(decision.procedure, id, true);
  const first = decision.state.next.find((other) => other.on === on && other.to === state);
  enter(decision, { type: "entered", state, ...via, ...(first?.id !== id && { via: id }) });
}

/** Follows an `else`. */
export function fallBack(decision: Decision, { state, rule }: Fallback, cause: string): void {
  decision.config.probe?.(decision.procedure, `${rule}.else`, true);
  const because = `left state "${decision.item.position.state}" because ${cause}`;
  enter(decision, { type: "entered", state, because, rule });
}

function enter(decision: Decision, event: ItemEvent & { type: "entered" }): void {
  const exceeded = exceededVisits(decision, event.state);
  if (exceeded) exceedLimit(decision, exceeded, `state "${event.state}" was entered again and again`);
  else decision.emit(event);
}

/** Goes to `limits.then`, or fails the attempt. */
export function exceedLimit(decision: Decision, { limit, scope, amount, onward }: LimitExceeded, cause?: string): void {
  const { item } = decision;
  const causes = [cause, item.inState.checkError ?? (limit === "stops" && unmetGuard(decision))]
    .filter(Boolean)
    .join("; ");
  const reason = `exceeded the ${limit} limit (${amount}) in state "${item.position.state}"${causes && `: ${causes}`}`;
  if (decision.config.observe) {
    decision.emit({ type: "limit_exceeded", limit, scope, amount });
    failAttempt(decision, "limit", reason, true);
    return;
  }
  // An item's budget spans its attempts. It is renewed once for `then`, and after that the item has nothing left.
  const spentOut = scope === "item" && BUDGETS.some((budget) => budget === limit);
  const target = spentOut && item.usage.renewed.includes(limit) ? undefined : openTarget(decision, onward);
  decision.emit({ type: "limit_exceeded", limit, scope, amount, renewed: spentOut && target !== undefined });
  divert(decision, "limit", reason, onward === "ask" ? onward : target, spentOut);
}

/** Ends a visit that can lead nowhere, as the limit on stops would many requests later. True if it was one. */
export function leaveDeadEnd(decision: Decision): boolean {
  const cause = deadEnd(decision);
  if (cause === undefined) return false;
  const { name, limits } = decision.state;
  const onward = limits.onward ?? decision.procedure.limits.item.onward;
  const target = onward === name ? undefined : openTarget(decision, onward);
  divert(decision, "dead_end", `can't leave state "${name}": ${cause}`, onward === "ask" ? onward : target);
  return true;
}

function openTarget(decision: Decision, onward: string | undefined): State | undefined {
  if (onward === undefined || onward === "ask" || exceededVisits(decision, onward)) return undefined;
  return stateOf(decision.procedure, onward);
}

function divert(
  decision: Decision,
  code: CauseCode,
  reason: string,
  to: State | "ask" | undefined,
  final = false,
): void {
  if (to === "ask")
    decision.emit({
      type: "waiting",
      wait: { kind: "question", text: `The item ${sentence(reason)} How should it go on?` },
    });
  else if (to?.end) decision.emit({ type: "attempt_failed", code, reason, final: true });
  else if (to) decision.emit({ type: "entered", state: to.name, because: reason });
  else failAttempt(decision, code, reason, final);
}

export function failAttempt(decision: Decision, code: CauseCode, reason: string, final = false): void {
  decision.emit({
    type: "attempt_failed",
    code,
    reason,
    final: final || decision.item.usage.retriesSpent >= decision.procedure.retries,
  });
}

/** Takes the item as far as it can go without an agent or a job. */
export function proceed(decision: Decision): void {
  while (!hasEnded(decision.item.status) && decision.item.attempt > 0) {
    const { item } = decision;
    // An observer asks nobody what became of a call.
    const irreversible = Object.values(item.calls.open).filter(
      (call) => call.irreversible && !(decision.config.observe && (call.overdue || !item.holder || item.failure)),
    );
    // With nobody holding the item, nobody is left to report a call.
    const unknown = irreversible.find((call) => call.overdue || item.failure || (!item.holder && !call.proxied));
    if (unknown && (!item.wait || item.wait.kind === "pause")) awaitResolution(decision, unknown);
    if (decision.item.wait) return;
    if (item.failure) {
      if (item.failure.final) end(decision, "failed", item.failure.reason);
      else if (item.holder) decision.emit({ type: "released" });
      return;
    }
    if (item.childGroup && !item.childGroup.over) {
      schedule(decision);
      if (!decision.item.childGroup?.over) return;
      continue;
    }
    const { state } = decision;
    if (state.end) {
      // Merging takes a job, which the holder's request carries out.
      const unmerged = state.end === "done" && item.files.worktree?.tree === null;
      const reason = [`ended in state "${state.name}"`, item.inState.diverted].filter(Boolean).join(": it ");
      if (irreversible.length === 0 && !unmerged) end(decision, state.end, state.end === "done" ? null : reason);
      return;
    }
    if (item.inState.steps < state.enter.length || !decision.needsAutoTransitions) return;
    decision.needsAutoTransitions = false;
    const transition = automaticTransition(decision);
    if (transition && "cause" in transition) fallBack(decision, transition.else, transition.cause);
    else if (transition) take(decision, transition);
    else if (decision.item.inState.checkError || state.allow.length === 0) leaveDeadEnd(decision);
  }
}

export function end(decision: Decision, status: Ending, reason: string | null): void {
  cancelChildren(decision, `its parent ${status === "failed" ? "failed" : `was ${status}`}`);
  const output: JsonObject = {};
  const problems: string[] = [];
  for (const [name, expression] of decision.procedure.output) {
    const result = expression.evaluate(decision.facts());
    output[name] = result.ok ? result.value : null;
    if (!result.ok && !result.missing) problems.push(`output "${name}" could not be evaluated: ${result.problem}`);
  }
  if (status === "done") problems.push(...leftOutText(leftOutOf(decision.item)));
  const { flagged } = decision.item.usage;
  if (flagged > 0) problems.push(`${flagged} of its actions would have been refused`);
  decision.emit({ type: "ended", status, output, reason: reason ?? (problems.join("; ") || null) });
}

function automaticTransition(decision: Decision): Transition | { cause: string; else: Fallback } | undefined {
  let assumed: Transition | undefined;
  for (const transition of decision.state.next) {
    if (transition.on !== undefined) continue;
    const failed = firstFailure(decision, transition.require, {}) ?? planFailure(decision, transition.to, {});
    if (failed?.kind === "error") {
      if (failed.cause !== decision.item.inState.checkError)
        decision.emit({ type: "check_errored", rule: failed.rule, problem: failed.cause });
      return undefined;
    }
    if (failed?.else) return { cause: failed.cause, else: failed.else };
    if (failed) continue;
    // An observer that can't tell which way the item goes keeps watching it, if any way lets it.
    if (!stateOf(decision.procedure, transition.to).end) return transition;
    if (!transition.require.some((check) => isUncheckable(decision, check))) return assumed ?? transition;
    assumed ??= transition;
  }
  return assumed;
}

/** The guard that keeps an item in its state once it has had its calls. Only the agent has been told of it. */
function unmetGuard(decision: Decision): string | undefined {
  const failures = decision.state.next.map(({ on, require }) =>
    on === undefined ? firstFailure(decision, require, {}) : undefined,
  );
  return failures.find((failed) => failed?.kind === "false")?.cause;
}

function awaitResolution(decision: Decision, call: OpenCall): void {
  const { agent, id, tool, args, said } = call;
  if (said === undefined) changeHolds(decision, call, "open");
  const text = `It is not known whether the irreversible call ${tool} ${quoted(args, 500)} took effect.${said ? ` What came back: ${sentence(said)}` : ""}`;
  decision.emit({ type: "waiting", wait: { kind: "unknown", text, call: { agent, id } } });
}
