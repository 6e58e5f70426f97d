import { type Check, expressionsOf } from "../../procedure/checks.js";
import { fallbacksOf } from "../../procedure/fallbacks.js";
import { contractsFor, readsOf, type Transition } from "../../procedure/model.js";
import { bareName, toolPattern } from "../../procedure/tools.js";
import { checkOne } from "../checks/evaluate.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { slotFailure } from "./repeats.js";

/** Finds a state that nothing an agent can do will get the item out of. In doubt, it is not one. */

/**
 * Why the item is stuck for good, where asking a model would only waste requests: a guard is broken, or the state
 * has no tools. Behind a guard that is merely false, an agent with tools may still find out why, and ask a person.
 */
export function deadEnd(decision: Decision): string | undefined {
  const { state, item, config } = decision;
  const busy = Object.values(item.calls.open).some(({ overdue, irreversible }) => !overdue || irreversible);
  if (config.observe || state.mayStop || busy || item.inState.steps < state.enter.length) return undefined;
  if (state.allow.length > 0 && fallbacksOf(decision.procedure, state).some(({ check }) => check)) return undefined;
  const failures: CheckFailure[] = [];
  // A broken guard also shuts the later transitions of its name.
  const broken = new Set<Transition["on"]>();
  for (const { on, to, require } of state.next) {
    if (broken.has(on)) continue;
    const { failed, first } = lastingFailure(decision, require, on !== undefined) ?? {};
    if (!failed) return undefined;
    if (first && failed.kind === "error") broken.add(on);
    failures.push({ ...failed, cause: `for "${to}", ${failed.cause}` });
  }
  const hopeless = state.allow.length === 0 || failures.some(({ kind }) => kind === "error");
  return (hopeless && [...new Set(failures.map(({ cause }) => cause))].join("; ")) || undefined;
}

/** A check that fails, and always will in this visit. `first`: those before it will always hold. */
function lastingFailure(
  decision: Decision,
  checks: readonly Check[],
  submits: boolean,
): { failed: CheckFailure; first: boolean } | undefined {
  let first = true;
  for (const check of checks) {
    // Its failure is a way out.
    if (check.else !== undefined) return undefined;
    const fixed = (check.kind === "that" || check.kind === "called") && readsOnlyFixed(decision, check, submits);
    const failed = fixed && (check.kind === "called" ? uncallable(decision, check) : checkOne(decision, check));
    if (failed) return { failed, first: first && check.kind === "that" };
    first &&= fixed && check.kind === "that";
  }
  return undefined;
}

/** Why a call that is due can never be made. */
function uncallable(decision: Decision, check: Check & { kind: "called" }): CheckFailure | undefined {
  for (const tool of check.same.length > 0 ? [] : check.tools) {
    const due = checkOne(decision, { ...check, tools: [tool] });
    if (!due) continue;
    if (!canCall(decision, tool.text)) return due;
    const guards = contractsFor(decision.procedure, tool.text).flatMap(({ require }) => require);
    const barred = guards.find(
      (guard) => guard.kind === "that" && readsOnlyFixed(decision, guard, false) && checkOne(decision, guard),
    );
    if (barred) return checkOne(decision, barred);
  }
  return undefined;
}

function readsOnlyFixed(decision: Decision, check: Check, submits: boolean): boolean {
  const { allow, next } = decision.state;
  return readsOf(decision.procedure, expressionsOf(check)).every(({ name, field }) => {
    if (name === "got" || name === "calls") return field === undefined ? allow.length === 0 : !canCall(decision, field);
    if (name === "ran")
      return allow.length === 0 && !next.some(({ require }) => require.some(({ kind }) => kind === "command"));
    return name === "data" ? !submits : !["now", "args", "result", "changes"].includes(name);
  });
}

function canCall({ state, item, procedure }: Decision, tool: string): boolean {
  // A pattern may stand for any tool that is allowed.
  if (!/^[\w.-]+$/.test(tool)) return state.allow.length > 0;
  const allowed = state.allow.some(
    (entry) => entry.tool.matches(tool) || toolPattern(bareName(entry.tool.text)).matches(tool),
  );
  const made = Object.keys(item.calls.slots).filter((name) => name === tool || bareName(name) === tool);
  return allowed && (made.length > 0 ? made : [tool]).some((name) => !slotFailure(item, contractsFor(procedure, name)));
}
