import { type Check, expressionsOf, kindOf } from "../../procedure/checks.js";
import type { Expression } from "../../procedure/expression/index.js";
import { DEFAULT_LIMITS, readsOf } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import type { Decision } from "./decision.js";
import { type LimitExceeded, overBudget } from "./limits.js";

/** What an observer can't know. It runs no `enter` step, so a rule that rests on one is given the benefit of the doubt. */

export function isUncheckable(decision: Decision, check: Check): boolean {
  const { observe } = decision.config;
  if (!observe) return false;
  if (observe === "offline" && kindOf(check).needs !== "evidence") return true;
  if (check.kind === "changes") return true;
  if (check.kind === "called" && check.tools.every((tool) => skippedCalls(decision).some(tool.matches))) return true;
  return isUnknowable(decision, expressionsOf(check));
}

export function isUnknowable(decision: Decision, expressions: readonly Expression[]): boolean {
  const { config, procedure } = decision;
  if (!config.observe) return false;
  return readsOf(procedure, expressions).some(({ name, field = "" }) => {
    if (name === "got" || name === "calls")
      return skippedCalls(decision).some((tool) => bareName(tool) === bareName(field));
    if (name !== "ran")
      return name === "children" || name === "winner" || (name === "changes" && procedure.watches.lines);
    return (
      config.observe === "offline" ||
      !procedure.checks.some((check) => check.kind === "command" && check.command.as === field)
    );
  });
}

/**
 * The budget that ends an item even when it is only observed, so that every run ends and none overspends. A tight
 * limit on calls is a rule like any other, and is only recorded.
 */
export function spentOut({ config, procedure, item, now }: Decision): LimitExceeded | undefined {
  if (config.observe === "offline") return undefined;
  const own = procedure.limits.item;
  const limits = { ...own, calls: Math.max(own.calls ?? 0, DEFAULT_LIMITS.calls ?? 0) };
  const limit = overBudget(limits, item.usage.spent.item, { minutes: Math.max(0, now - item.lastAt) / 60_000 });
  return limit && { limit, scope: "item", amount: limits[limit] ?? 0 };
}

/** The tools that a state which the item has been in calls on entry, and that the agent hasn't called itself. */
function skippedCalls({ procedure, item: { position } }: Decision): string[] {
  const made = Object.keys(position.calls).map(bareName);
  return Object.keys(position.entered)
    .flatMap((state) => procedure.states.get(state)?.enter ?? [])
    .flatMap((step) => (step.kind === "call" && !made.includes(bareName(step.tool)) ? step.tool : []));
}
