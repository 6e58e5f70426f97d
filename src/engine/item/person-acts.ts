import type { Actor, PersonAct, Wait } from "../../protocol/events.js";
import { suggest } from "../../protocol/suggest.js";
import { fallbackOf, refusalBy } from "../checks/approval.js";
import { expire, mayGive, obstacleToVote, stillNeeds, unmetTerms } from "./approvers.js";
import { cancelChildren } from "./children.js";
import type { Decision } from "./decision.js";
import { end, fallBack } from "./flow.js";
import { changeHolds } from "./ledger-holds.js";
import type { Verdict } from "./refuse.js";
import { rewindFiles } from "./rewind.js";
import { callKey, hasEnded, type ItemState, waitId } from "./state.js";

/** What a person can do to an item. A verdict's text is for that person. */

const SETTLED_BY: Record<Wait["kind"], Array<PersonAct["act"]>> = {
  approval: ["approve", "reject"],
  question: ["answer"],
  pause: ["answer"],
  unknown: ["resolve"],
};

/** `seen` is the id of the wait that the person was shown. Without it, they act on the item as it is. */
export function personActs(decision: Decision, act: PersonAct, actor: Actor, seen?: string): Verdict {
  const { key, wait, holder, calls } = decision.item;
  const { run = "" } = decision.config;
  const by = actor.via ? `${actor.by}, ${actor.via}` : actor.by;
  const id = waitId(run, decision.item);
  const votes = act.act === "approve" || act.act === "reject";
  if (votes && expire(decision)) return { ok: false, text: `The approval for ${key} has expired.` };
  const obstacle =
    staleness(run, decision.item, seen) ??
    obstacleTo(decision.item, act) ??
    (votes ? obstacleToVote(decision.item, act.act === "approve", actor) : goneState(decision, act)) ??
    rewindFiles(decision, act);
  if (obstacle) return { ok: false, text: obstacle };
  const unmet = unmetTerms(decision.item);
  const own = unmet.filter((term) => mayGive(term, actor));
  if (act.act === "approve" && unmet.some((term) => term.count > Number(own.includes(term)))) {
    decision.emit({ type: "person_acted", by: actor.by, ...act, wait: id, partial: own.map(({ rule }) => ({ rule })) });
    return { ok: true, text: `It ${stillNeeds(decision.item)}.` };
  }
  if (act.act === "retry") cancelChildren(decision, "its parent was started again");
  decision.emit({ type: "person_acted", by, ...act, ...(id && { wait: id }) });
  if (act.act === "skip" || act.act === "abort") {
    const reason = `${act.act === "skip" ? "skipped" : "aborted"} by ${by}${act.text ? `: ${act.text}` : ""}`;
    end(decision, act.act === "skip" ? "skipped" : "failed", reason);
    return { ok: true };
  }
  if (act.act === "resolve" && wait?.kind === "unknown") {
    if (act.ran) decision.emit({ type: "result_accepted", ...wait.call, result: act.result ?? null });
    else
      decision.emit({
        type: "result_rejected",
        ...wait.call,
        result: null,
        why: "not_run",
        reason: `${by} found that it had no effect`,
      });
    const call = calls.open[callKey(wait.call)];
    if (call) changeHolds(decision, call, act.ran ? "ran" : "freed", call.heldAt);
  }
  if (act.act === "resolve" && wait?.kind === "question" && wait.repeat)
    decision.emit({ type: "call_reused", ...wait.repeat.call, result: act.result ?? null });
  // The next claim shows the answer, to the conversation that paused as to any other.
  if (holder && wait) decision.emit({ type: "released" });
  if (decision.item.wait) decision.emit({ type: "woken" });
  const fallback = act.act === "reject" && wait?.kind === "approval" && fallbackOf([...own, ...(wait.terms ?? [])]);
  if (fallback) fallBack(decision, fallback, refusalBy(act));
  return { ok: true };
}

function goneState({ procedure }: Decision, act: PersonAct): string | undefined {
  const gone = act.act === "retry" && act.from !== undefined && !procedure.states.has(act.from);
  return gone ? `the amended procedure has no state "${act.from}"` : undefined;
}

function staleness(run: string, item: ItemState, seen: string | undefined): string | undefined {
  if (seen === undefined || seen === waitId(run, item)) return undefined;
  const { key, status, wait } = item;
  const now = wait ? "It now waits for something else, which `pawl inbox` shows." : `It is now ${status}.`;
  return `${key} is no longer waiting for this, so nothing was changed. ${now}`;
}

export function obstacleTo(item: ItemState, action: PersonAct): string | undefined {
  const { key, status, wait } = item;
  const { act } = action;
  if (item.erased) return `${key} has been erased`;
  if (item.files.merging)
    return `${key} is done but for merging its files. Let that finish first, with \`pawl resume\` if the run has stopped.`;
  if (act === "skip" || act === "abort")
    return hasEnded(status) ? `${key} has already ended: it is ${status}` : undefined;
  if (action.act === "retry") return obstacleToRetry(item, action.from);
  if (!wait) return `${key} is ${status}, and is not waiting for anyone`;
  if (SETTLED_BY[wait.kind].includes(act)) return undefined;
  if (action.act === "resolve" && wait.kind === "question" && wait.repeat)
    return action.ran
      ? undefined
      : `the call in doubt is an earlier one. Resolve its own item, or clear its record: ${wait.text}`;
  return `${key} is waiting for ${SETTLED_BY[wait.kind].map((name) => `\`pawl ${name}\``).join(" or ")}: ${wait.text}`;
}

function obstacleToRetry(
  { key, status, origin, position, attempt }: ItemState,
  from: string | undefined,
): string | undefined {
  if (origin && hasEnded(status))
    return `${key} has ended, and its parent has moved on. Retry ${origin.parent}, which keeps the children that are done.`;
  if (attempt === 0 && (status === "pending" || from !== undefined)) return `${key} has not started`;
  const entered = Object.keys(position.entered);
  return from === undefined || entered.includes(from)
    ? undefined
    : `${key} has not entered a state "${from}": ${suggest(from, entered)}`;
}

/** A child's outcome is part of its parent's record, so the two are erased together. */
export function obstacleToErasing({ key, status, origin }: ItemState): string | undefined {
  if (origin) return `${key} is part of ${origin.parent}. Forget that item, and its children go with it.`;
  return hasEnded(status)
    ? undefined
    : `${key} is ${status}, and only an item that has ended can be erased. \`pawl skip\` ends it.`;
}
