import type { Actor, ApprovalTerm } from "../../protocol/events.js";
import { fallbackOf, refusalBy } from "../checks/approval.js";
import type { Decision } from "./decision.js";
import { fallBack } from "./flow.js";
import type { ItemState } from "./state.js";

/** Whose yes an approval still needs, and until when. */

/** The terms that have not had enough approvals, each with the number that it lacks as its `count`. */
export function unmetTerms({ wait, people: { votes } }: ItemState): ApprovalTerm[] {
  return (wait?.kind === "approval" ? (wait.terms ?? []) : [])
    .map((term) => ({ ...term, count: term.count - votes.filter(({ rules }) => rules.includes(term.rule)).length }))
    .filter(({ count }) => count > 0);
}

/** Only a user can be named, since anybody at the machine can give the operator any name. */
export function mayGive({ by: named }: ApprovalTerm, { by, groups }: Actor): boolean {
  return !named || (groups !== undefined && [by, ...groups].some((name) => named.includes(name)));
}

/** Why this person can't approve or reject what the item waits for. The operator can always say no. */
export function obstacleToVote(item: ItemState, approves: boolean, actor: Actor): string | undefined {
  const act = approves ? "approve" : "reject";
  const terms = item.wait?.kind === "approval" ? item.wait.terms : undefined;
  if (!terms) return undefined;
  if (act === "approve" && item.people.votes.some(({ by }) => by === actor.by))
    return `${actor.by} has already approved this. It ${stillNeeds(item)}.`;
  const open = act === "approve" ? unmetTerms(item) : terms;
  if (open.some((term) => mayGive(term, actor)) || (act === "reject" && !actor.groups)) return undefined;
  const hint = actor.groups ? "" : " A user gives it on their own page, or with PAWL_TOKEN set to their token.";
  return `${actor.by} can't ${act} this: it ${stillNeeds(item)}.${hint}`;
}

export function stillNeeds(item: ItemState): string {
  const more = item.people.votes.length > 0 ? " more" : "";
  const parts = unmetTerms(item).map(
    ({ by, count }) => `${count}${more} approval${count > 1 ? "s" : ""}${by ? ` from ${by.join(" or ")}` : ""}`,
  );
  return `needs ${[...new Set(parts)].join(" and ")}`;
}

export function expiryOf(item: ItemState): number | undefined {
  const times = unmetTerms(item).flatMap(({ until }) => until ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Ends a wait whose time is up, as a rejection would. */
export function expire(decision: Decision): boolean {
  const over = unmetTerms(decision.item).filter(({ until = Infinity }) => until <= decision.now);
  if (over.length === 0) return false;
  decision.emit({ type: "approval_expired" });
  decision.emit({ type: "woken" });
  const fallback = fallbackOf(over);
  if (fallback) fallBack(decision, fallback, refusalBy({ expired: true }));
  return true;
}
