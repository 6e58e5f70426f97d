import type { Expression } from "../../procedure/expression/index.js";
import { type Check, DEFAULT_LIMITS, expressionsOf, readsOf } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import { overBudget, type Passed } from "./limits.js";
import type { Turn } from "./turn.js";

/** What an observer can't know. It runs no `enter` step, so a rule that rests on one is given the benefit of the doubt. */

export function isUncheckable(turn: Turn, check: Check): boolean {
  const { observe } = turn.setting;
  if (!observe) return false;
  if (observe === "offline" && ["command", "unchanged", "judge"].includes(check.kind)) return true;
  if (check.kind === "called" && check.tools.every((tool) => skippedCalls(turn).some(tool.matches))) return true;
  return isUnknowable(turn, expressionsOf(check));
}

export function isUnknowable(turn: Turn, expressions: readonly Expression[]): boolean {
  const { setting, procedure } = turn;
  if (!setting.observe) return false;
  return readsOf(procedure, expressions).some(({ name, field = "" }) => {
    if (name === "got" || name === "calls")
      return skippedCalls(turn).some((tool) => bareName(tool) === bareName(field));
    if (name !== "ran") return name === "children" || name === "winner";
    return (
      setting.observe === "offline" ||
      !procedure.checks.some((check) => check.kind === "command" && check.command.as === field)
    );
  });
}

/**
 * The budget that ends an item even when it is only observed, so that every run ends and none overspends. A tight
 * limit on calls is a rule like any other, and is only recorded.
 */
export function spentOut({ setting, procedure, item, now }: Turn): Passed | undefined {
  if (setting.observe === "offline") return undefined;
  const own = procedure.limits.item;
  const limits = { ...own, calls: Math.max(own.calls ?? 0, DEFAULT_LIMITS.calls ?? 0) };
  const limit = overBudget(limits, item.spent.item, { minutes: Math.max(0, now - item.lastAt) / 60_000 });
  return limit && { limit, scope: "item", amount: limits[limit] ?? 0 };
}

/** The tools that a state which the item has been in calls on entry, and that the agent hasn't called itself. */
function skippedCalls({ procedure, item: { position } }: Turn): string[] {
  const made = Object.keys(position.calls).map(bareName);
  return Object.keys(position.entered)
    .flatMap((state) => procedure.states.get(state)?.enter ?? [])
    .flatMap((step) => (step.kind === "call" && !made.includes(bareName(step.tool)) ? step.tool : []));
}
