import { type Check, expressionsOf, kindOf } from "../../procedure/checks.js";
import { readsChanges } from "../../procedure/model.js";
import { render } from "../../procedure/template.js";
import type { RunConfig } from "../config.js";
import type { Decision } from "../item/decision.js";
import { blind, type CheckFailure } from "../item/failure.js";
import { look, tidy } from "../item/look.js";
import { isUncheckable } from "../item/observed.js";
import type { Position } from "../item/state.js";
import { setAsideText } from "../messages/files.js";
import { factsFor, type Subject, truth, unsettled } from "./checker.js";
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
  const due = checks.filter((check) => check.kind !== "approval" && !isUncheckable(decision, check));
  const isCommand = ({ kind }: Check): boolean => kind === "command";
  // A transition's commands vouch for a commit. Those that run again in its queue have had their files seen to.
  const vouches =
    Boolean(decision.item.files.worktree?.landing) && !subject.args && !decision.scope && due.some(isCommand);
  let [looked, ran]: [string | undefined, boolean] = [undefined, false];
  let failure: CheckFailure | undefined;
  for (const check of due) {
    if (looked === undefined && ((vouches && isCommand(check)) || readsDisk(decision, check))) {
      looked = check.id;
      const unseen = unsettled(decision, subject) ?? look(decision, looked, vouches);
      if (unseen) return { ...unseen, rule: check.id };
    }
    ran ||= isCommand(check);
    failure = failureNowOrThen(decision, check, subject, began);
    if (failure) break;
  }
  if (!vouches || !ran) return failure;
  const aside = decision.item.files.seen?.aside;
  const untidy = tidy(decision, looked ?? "");
  return failure ? { ...failure, ...(aside && { cause: `${failure.cause}. ${setAsideText(aside)}` }) } : untidy;
}

export function readsDisk({ procedure }: Decision, check: Check): boolean {
  return check.kind === "changes" || (procedure.watches.lines && readsChanges(procedure, expressionsOf(check)));
}

function failureNowOrThen(
  decision: Decision,
  check: Check,
  subject: Subject,
  began?: Position,
): CheckFailure | undefined {
  const failed = checkOne(decision, check, subject, decision.item.position, decision.config.probe);
  if (failed) {
    // A broken check, or one that the agent has not fetched the evidence for, has not come out either way.
    const decided = failed.kind === "false" || (failed.kind === "missing" && failed.code === "called");
    const state = decided ? check.else : undefined;
    return { ...failed, rule: check.id, ...(state !== undefined && { else: { state, rule: check.id } }) };
  }
  const slow = kindOf(check).needs !== "evidence";
  const earlier = began && !slow && checkOne(decision, check, subject, began);
  return earlier ? blind({ ...earlier, rule: check.id }) : undefined;
}

export function checkOne(
  decision: Decision,
  check: Check,
  subject: Subject = {},
  position = decision.item.position,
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
