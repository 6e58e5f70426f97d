import { kindOf } from "../../procedure/checks.js";
import { stateOf, type Transition } from "../../procedure/model.js";
import type { Action, Wait } from "../../protocol/events.js";
import type { Json } from "../../protocol/json.js";
import { approvalFor } from "../checks/approval.js";
import { firstFailure, readsDisk } from "../checks/evaluate.js";
import { clip, listed } from "../messages/clip.js";
import type { Decision } from "./decision.js";
import { blind, type CheckFailure } from "./failure.js";
import { end, failAttempt, proceed, take } from "./flow.js";
import { look } from "./look.js";
import { planFailure } from "./plan.js";
import { type Asker, refuse, type Verdict } from "./refuse.js";
import { callKey, type Position, roundStart, seenTree } from "./state.js";

/** The transition guard and the stop gate. */

const SAID_MAX = 2000;

export function advance(decision: Decision, input: Asker & { on: string; data?: Json }): Verdict {
  const { on, data = {} } = input;
  const no = (failed: CheckFailure): Verdict => {
    const tried = { on: on === "stop" ? "stop (through pawl_advance)" : on, data };
    const verdict = refuse(decision, input, tried, {
      ...failed,
      rule: failed.rule ?? `states.${decision.state.name}.next`,
    });
    if (decision.config.observe && on !== "stop" && !failed.else) goAhead(decision, on, data, failed);
    return verdict;
  };
  const began = roundStart(decision.item, input.agent, input.round);
  const names = [...new Set(decision.state.next.flatMap((transition) => transition.on ?? []))].filter(
    (name) => name !== "stop",
  );
  if (!names.includes(on)) {
    const choices =
      names.length > 0 ? `it has ${listed(names.map((name) => `"${name}"`))}` : "it needs no pawl_advance";
    return no({
      kind: "false",
      code: "no_transition",
      cause: `this state has no transition "${on}" to ask for; ${choices}`,
    });
  }
  if (began && began.visit !== decision.item.position.visit)
    return no(blind({ cause: `the item was in state "${began.state}"` }));
  const outcome = tryTransitions(decision, input.agent, on, data, began);
  return typeof outcome === "boolean" ? { ok: outcome } : no(outcome);
}

/** An observed agent goes where it asked to, but its word alone doesn't make an item done. */
function goAhead(decision: Decision, on: string, data: Json, { code, cause }: CheckFailure): void {
  const transition = decision.state.next.find((candidate) => candidate.on === on);
  if (!transition) return;
  if (stateOf(decision.procedure, transition.to).end === "done")
    failAttempt(decision, code, `it was called finished, but ${cause}`, true);
  else take(decision, transition, { on, data });
}

export function stop(decision: Decision, { agent, text = "" }: Asker & { text?: string }): Verdict {
  awaitStragglers(decision, agent);
  if (decision.item.status !== "active") return { ok: true };
  if (decision.config.guard && !decision.item.origin && changedNothing(decision)) {
    end(decision, "skipped", "it changed nothing");
    return { ok: true };
  }
  const { state } = decision;
  const tried = state.next.some(({ on }) => on === "stop")
    ? tryTransitions(decision, agent, "stop", { text })
    : undefined;
  if (typeof tried === "boolean") return { ok: true };
  if (state.mayStop && !tried?.else) {
    pause(decision, text);
    return { ok: true };
  }
  const failed: CheckFailure = tried ?? { kind: "missing", code: "unfinished", cause: "the item is not finished" };
  return refuse(
    decision,
    { agent, said: clip(text, SAID_MAX) },
    { on: "stop" },
    { ...failed, rule: failed.rule ?? `states.${state.name}.next` },
  );
}

export function pause(decision: Decision, text: string): void {
  decision.emit({ type: "waiting", wait: { kind: "pause", text: clip(text, SAID_MAX) } });
}

/** Gives up on an agent's open calls, once its message or its context has ended. The daemon's own still report. */
export function abandonCalls(decision: Decision, whose: (agent: string) => boolean): void {
  for (const { agent, id, overdue, proxied } of Object.values(decision.item.calls.open)) {
    if (!overdue && !proxied && whose(agent)) decision.emit({ type: "call_overdue", agent, id });
  }
  proceed(decision);
}

/** A call that is open when the turn ends may just be slow to report. It is worth a wait if anything hangs on it. */
function awaitStragglers(decision: Decision, agent: string): void {
  const open = Object.values(decision.item.calls.open).filter((call) => call.agent === agent && !call.overdue);
  if (open.length === 0) return;
  const checksFiles = decision.state.next.some(
    ({ on, require }) => on === "stop" && require.some((check) => kindOf(check).needs === "files"),
  );
  if (!checksFiles && !open.some((call) => call.irreversible)) return;
  const calls = open.map(callKey);
  decision.ask(`settle ${calls}`, { kind: "settle", calls });
  abandonCalls(decision, (owner) => owner === agent);
}

/** True if one fired, false if the item now waits for approval, or else why none passed. */
function tryTransitions(
  decision: Decision,
  agent: string,
  on: string,
  data: Json,
  began?: Position,
): boolean | CheckFailure {
  const subject = { agent, claim: { on, data } };
  // The last message differs each time, so an approval to stop can't be tied to it.
  const action: Action = { on, from: decision.state.name, data: on === "stop" ? null : data };
  const failures: Array<[Transition, CheckFailure]> = [];
  for (const transition of decision.state.next.filter((candidate) => candidate.on === on)) {
    const misfit = transition.submit?.problem(data, "data");
    const outcome: CheckFailure | Wait | undefined = misfit
      ? { kind: "false" as const, code: "submit", cause: misfit, rule: `${transition.id}.submit` }
      : (firstFailure(decision, transition.require, subject, began) ??
        lookForLater(decision, transition) ??
        planFailure(decision, transition.to, subject) ??
        approvalFor(decision, transition.require, subject, action));
    if (outcome && !("cause" in outcome)) {
      decision.emit({ type: "waiting", wait: outcome });
      return false;
    }
    if (!outcome) {
      const approved = transition.require.some(({ kind }) => kind === "approval") ? action : undefined;
      take(decision, transition, { on, data, approved });
      proceed(decision);
      return true;
    }
    if (outcome.else) return outcome;
    failures.push([transition, outcome]);
    // Falling through would pick a later transition only because the agent was hasty, or a guard is broken.
    if (outcome.kind === "error" || outcome.code === "blind") break;
  }
  return combined(failures);
}

/** What comes after a transition may read `changes`, where its own checks didn't. */
function lookForLater(decision: Decision, { id, require }: Transition): CheckFailure | undefined {
  const wanted = decision.procedure.watches.lines && !require.some((check) => readsDisk(decision, check));
  return wanted ? look(decision, id) : undefined;
}

/** Under `pawl guard`. What a person edits during a turn in which the agent only reads is not the turn's change. */
function changedNothing(decision: Decision): boolean {
  const { baseline, edits } = decision.item.files;
  return baseline?.edits === edits || (!look(decision, "turn") && seenTree(decision.item) === baseline?.tree);
}

function combined(failures: Array<[Transition, CheckFailure]>): CheckFailure {
  const distinct = failures.filter(
    ([, failed], i) => failures.findIndex(([, other]) => other.cause === failed.cause) === i,
  );
  const last = distinct.at(-1)?.[1];
  if (last && (distinct.length === 1 || last.code === "blind")) return last;
  return {
    kind: last?.kind === "error" ? "error" : "false",
    code: distinct[0]?.[1].code ?? "unfinished",
    cause: distinct.map(([{ to }, { cause }]) => `for "${to}", ${cause}`).join("; "),
    rule: distinct[0]?.[1].rule,
    next: distinct[0]?.[1].next,
    detail: [...new Set(distinct.flatMap(([, { detail }]) => detail ?? []))].join("\n") || undefined,
  };
}
