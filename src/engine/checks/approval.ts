import type { Check } from "../../procedure/checks.js";
import type { Fallback } from "../../procedure/model.js";
import { render } from "../../procedure/template.js";
import type { Action, ApprovalTerm, Wait } from "../../protocol/events.js";
import type { Decision } from "../item/decision.js";
import type { CheckFailure } from "../item/failure.js";
import { fingerprint, sameAction } from "../item/state.js";
import { type Checker, factsFor, type Subject, truth } from "./checker.js";

/** It never fails among the other checks. `approvalFor` decides it, once all of those hold. */
export const approval: Checker<"approval"> = { test: () => undefined };

/**
 * What to wait for, if the action needs an approval; or a fault if it was rejected. `doubt` is
 * a question of Pawl's own.
 */
export function approvalFor(
  decision: Decision,
  checks: readonly Check[],
  subject: Subject,
  action: Action,
  doubt?: string,
): Wait | CheckFailure | undefined {
  const approvals = checks.filter((check) => check.kind === "approval");
  if (decision.config.observe || (approvals.length === 0 && !doubt)) return undefined;
  const { approved, shown, rejected } = decision.item.people;
  const facts = factsFor(decision, subject);
  // An approval is of the question as it read then. Evidence that has come since may have made it another question.
  const then =
    approved.some((other) => sameAction(other, action)) && factsFor(decision, subject, shown[fingerprint(action)]);
  const questions = doubt ? [doubt] : [];
  const terms: ApprovalTerm[] = [];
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
    const { id: rule, by, count, expires, else: state } = check;
    // In a trial, `eval --approve` stands in for whoever would have to.
    if (decision.config.rehearsal) terms.push({ rule, count: 1, state });
    else terms.push({ rule, by, count, until: expires && decision.now + expires * 1000, state });
    if (check.message) message += ` ${render(check.message, facts)}`;
  }
  if (questions.length === 0 || stands) return undefined;
  const rejection = rejected.find((other) => sameAction(other.action, action));
  const particular = terms.some(({ by, count, until, state }) => by || count > 1 || until || state);
  if (!rejection) return { kind: "approval", text: questions.join(" "), action, ...(particular && { terms }) };
  const cause = `${refusalBy(rejection)}${message}`;
  return {
    kind: "false",
    code: "approval",
    cause,
    next: "take a different action, or call pawl_ask",
    else: fallbackOf(terms),
  };
}

export function refusalBy({ text, expired }: { text?: string; expired?: boolean }): string {
  return expired ? "nobody approved this action in time." : `a person rejected this action${text ? `: ${text}` : "."}`;
}

export function fallbackOf(terms: readonly ApprovalTerm[]): Fallback | undefined {
  return terms.flatMap(({ state, rule }) => (state === undefined ? [] : { state, rule }))[0];
}
