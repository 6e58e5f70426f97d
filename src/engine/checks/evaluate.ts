import type { Check } from "../../procedure/checks.js";
import { kindOf } from "../../procedure/checks.js";
import { render } from "../../procedure/template.js";
import type { RunConfig } from "../config.js";
import type { Decision } from "../item/decision.js";
import { blind, type CheckFailure } from "../item/failure.js";
import { isUncheckable } from "../item/observed.js";
import type { Position } from "../item/state.js";
import { factsFor, type Subject, truth } from "./checker.js";
import { checkerOf } from "./registry.js";

/**
 * The first check that fails, in order, approvals aside. With `began`, each must also have held as things stood
 * when the round began. What Pawl runs itself is not something the agent could have read, so that runs once.
 */
export function firstFailure(
  decision: Decision,
  checks: readonly Check[],
  subject: Subject,
  began?: Position,
): CheckFailure | undefined {
  for (const check of checks) {
    if (check.kind === "approval" || isUncheckable(decision, check)) continue;
    const failed = checkOne(decision, check, subject, decision.item.position, decision.config.probe);
    if (failed) return { ...failed, rule: check.id };
    const slow = kindOf(check).needs !== "evidence";
    const earlier = began && began !== decision.item.position && !slow && checkOne(decision, check, subject, began);
    if (earlier) return blind({ ...earlier, rule: check.id });
  }
  return undefined;
}

export function checkOne(
  decision: Decision,
  check: Check,
  subject: Subject,
  position: Position,
  probe?: RunConfig["probe"],
): CheckFailure | undefined {
  const applies = check.if ? truth(check.if, factsFor(decision, subject, position)) : true;
  if (applies !== true) return applies || undefined;
  const failed = checkerOf(check).test(check, {
    decision,
    subject,
    position,
    facts: factsFor(decision, subject, position),
  });
  probe?.(decision.procedure, check.id, !failed);
  if (!failed || !check.message || failed.kind === "error") return failed;
  // Rendered only now, so that it can quote what the check itself ran.
  const message = render(check.message, factsFor(decision, subject, position));
  if (check.kind === "that" && failed.kind === "false") return { ...failed, cause: message };
  return { ...failed, cause: `${message} (${failed.cause})` };
}
