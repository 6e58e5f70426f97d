import { type LimitName, type Limits, stateOf } from "../../procedure/model.js";
import { commandsOf, type ShellScript } from "../../procedure/shell/index.js";
import { bareName } from "../../procedure/tools.js";
import { own } from "../../protocol/json.js";
import type { Decision } from "./decision.js";
import type { ItemState, Spend, Spending } from "./state.js";

/** Finds the limits that an item has passed. What follows from one is in `flow.ts`. */

export interface LimitExceeded {
  limit: LimitName;
  scope: "state" | "item";
  amount: number;
  onward?: string;
}

export const BUDGETS = ["calls", "minutes", "tokens", "usd"] as const;
const CYCLE_MAX = 10;
/** A call that comes round no faster than this is polling. */
const POLLING_MS = 10_000;

/** A state's counter limit replaces the item's. */
export function exceededCount(
  decision: Decision,
  limit: LimitName,
  count: number,
  own: Limits = decision.state.limits,
): LimitExceeded | undefined {
  const general = decision.procedure.limits.item;
  const amount = own[limit] ?? general[limit] ?? Infinity;
  if (count <= amount) return undefined;
  return { limit, scope: own[limit] === undefined ? "item" : "state", amount, onward: own.onward ?? general.onward };
}

/** Budgets hold at both scopes at once. `more` is what is about to be spent. */
export function exceededBudget(decision: Decision, more: Spending = {}): LimitExceeded | undefined {
  const { item, now, state, procedure } = decision;
  const elapsed = item.status === "active" && item.holder ? Math.max(0, now - item.lastAt) / 60_000 : 0;
  const coming = { minutes: elapsed, ...more };
  for (const scope of ["item", "state"] as const) {
    const limits = scope === "item" ? procedure.limits.item : state.limits;
    const limit = overBudget(limits, item.usage.spent[scope], coming);
    if (limit)
      return {
        limit,
        scope,
        amount: limits[limit] ?? 0,
        onward: limits.onward ?? state.limits.onward ?? procedure.limits.item.onward,
      };
  }
  return undefined;
}

export function overBudget(limits: Limits, spent: Spend, more: Partial<Spend>): keyof Spend | undefined {
  return BUDGETS.find((name) => spent[name] + (more[name] ?? 0) > (limits[name] ?? Infinity));
}

export function exceededVisits(decision: Decision, state: string): LimitExceeded | undefined {
  const { limits } = stateOf(decision.procedure, state);
  return exceededCount(decision, "visits", (own(decision.item.usage.visits, state) ?? 0) + 1, limits);
}

/** Whether the agent asks for time to pass, with the shell's `sleep` or with a tool that is named for waiting. */
export function asksToWait(tool: string, script?: ShellScript): boolean {
  if (!script) return /^(sleep|wait)(?![a-z])/.test(bareName(tool));
  return commandsOf(script).some(
    ([program = "", span = "0"]) => /(^|\/)sleep$/.test(program) && !/^[0.]+[smhd]?$/.test(span),
  );
}

/** How often a cycle of calls has just gone round with the same results. With `call`, only one that it would start again. */
export function laps(recent: ItemState["inState"]["recent"], now: number, call?: string): number {
  let most = 0;
  for (let period = 1; period <= Math.min(CYCLE_MAX, recent.length); period++) {
    const first = recent[recent.length - period];
    if (!first || first.call !== (call ?? first.call) || now - first.at >= POLLING_MS) continue;
    let length = period;
    for (; length < recent.length; length++) {
      const [earlier, later] = [recent[recent.length - 1 - length], recent[recent.length - 1 - length + period]];
      if (!earlier || !later || earlier.signature !== later.signature || later.at - earlier.at >= POLLING_MS) break;
    }
    most = Math.max(most, Math.floor(length / period));
  }
  return most;
}
