import { procedureOf, worksAlone } from "../../procedure/family.js";
import { DEFAULT_DEPTH, type Delegation } from "../../procedure/model.js";
import { own } from "../../protocol/json.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { exceedLimit } from "./flow.js";
import { pickWinner } from "./pick.js";
import { planOf } from "./plan.js";
import { keptKey } from "./state.js";

/** Hands an item's work to children. The step runs once to do that, and for `best_of` once more, when the children are over, to pick. */
export function delegate(decision: Decision, step: Delegation): CheckFailure | undefined {
  const { childGroup, position, origin } = decision.item;
  if (childGroup?.visit === position.visit)
    return step.kind === "best_of" ? pickWinner(decision, step.pick, childGroup) : undefined;
  const { limits } = decision.state;
  const general = decision.procedure.limits.item;
  const amount = limits.depth ?? general.depth ?? decision.config.procedure.limits.item.depth ?? DEFAULT_DEPTH;
  const children = planOf(decision, position.state, step, decision.facts());
  if ("cause" in children) return children;
  if (children.length > 0 && (origin?.depth ?? 0) >= amount) {
    exceedLimit(decision, {
      limit: "depth",
      scope: limits.depth === undefined ? "item" : "state",
      amount,
      onward: limits.onward ?? general.onward,
    });
    return undefined;
  }
  const serial = step.kind === "each" && worksAlone(procedureOf(decision.procedure, step.procedure));
  const due = children.filter(({ key }) => !own(decision.item.kept, keptKey(position.state, key))).length;
  decision.emit({ type: "delegated", kind: step.kind, children, serial, due });
  return undefined;
}
