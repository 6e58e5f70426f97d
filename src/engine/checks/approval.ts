import type { Check } from "../../procedure/checks.js";
import { render } from "../../procedure/template.js";
import type { Action } from "../../protocol/events.js";
import type { Decision } from "../item/decision.js";
import type { CheckFailure } from "../item/failure.js";
import { fingerprint, sameAction } from "../item/state.js";
import { type Checker, factsFor, type Subject, truth } from "./checker.js";

/** It never fails among the other checks. `approvalFor` decides it, once all of those hold. */
export const approval: Checker<"approval"> = { test: () => undefined };

/**
 * The question for a person, if the action needs one; or a fault if it was rejected. `doubt` is
 * a question of Pawl's own.
 */
export function approvalFor(
  decision: Decision,
  checks: readonly Check[],
  subject: Subject,
  action: Action,
  doubt?: string,
): string | CheckFailure | undefined {
  const approvals = checks.filter((check) => check.kind === "approval");
  if (decision.config.observe || (approvals.length === 0 && !doubt)) return undefined;
  const { approved, shown, rejected } = decision.item.people;
  const facts = factsFor(decision, subject);
  // An approval is of the question as it read then. Evidence that has come since may have made it another question.
  const then =
    approved.some((other) => sameAction(other, action)) && factsFor(decision, subject, shown[fingerprint(action)]);
  const questions = doubt ? [doubt] : [];
  let stands = Boolean(then);
  let message = "";
  for (const check of approvals) {
    const applies = check.if ? truth(check.if, facts) : true;
    if (typeof applies !== "boolean") return applies;
    if (!applies) continue;
    const question = render(check.question, facts);
    stands &&= then && (!check.if || truth(check.if, then) === true) && render(check.question, then) === question;
    decision.config.probe?.(decision.procedure, check.id, stands);
    questions.push(question);
    if (check.message) message += ` ${render(check.message, facts)}`;
  }
  if (questions.length === 0 || stands) return undefined;
  const rejection = rejected.find((other) => sameAction(other.action, action));
  if (!rejection) return questions.join(" ");
  const cause = `a person rejected this action${rejection.text ? `: ${rejection.text}` : "."}${message}`;
  return { kind: "false", code: "approval", cause, next: "take a different action, or call pawl_ask" };
}
