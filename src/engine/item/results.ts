import { contractsFor, type Fallback } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import type { CallReport } from "../../protocol/agent.js";
import type { CallId, Rejection } from "../../protocol/events.js";
import type { Json } from "../../protocol/json.js";
import { isBuiltIn } from "../../protocol/tools.js";
import { factsFor, truth } from "../checks/checker.js";
import { firstFailure } from "../checks/evaluate.js";
import { clip, excerpt, sentence } from "../messages/clip.js";
import { hints } from "../messages/guidance.js";
import type { Decision } from "./decision.js";
import { parseResult } from "./evidence.js";
import { fallBack, proceed } from "./flow.js";
import { reportOverturned } from "./late.js";
import { changeHolds } from "./ledger-holds.js";
import { exceededCount, laps } from "./limits.js";
import { pagingSign } from "./paging.js";
import { refuse, type Verdict } from "./refuse.js";
import { type Closed, callKey, type OpenCall } from "./state.js";
import { cutOf, endsMidway } from "./truncation.js";
import { type Failure, wasTurnedDown } from "./turned-down.js";

/** Whether a result is evidence. */

export interface ResultRejection {
  why: Rejection;
  reason: string;
  detail?: string;
  rule?: string;
  /** What to do about it, where the usual advice would not help. */
  next?: string;
  else?: Fallback;
}

const WARN_AT_LAPS = 3;
/** Further from the limit than this, the warning would be an empty threat. */
const WARN_WITHIN = 10;
const NARROW = "ask for less at a time: a page, a range or a narrower query";

export function takeResult(decision: Decision, input: CallId & CallReport): Verdict {
  const { agent, id, result } = input;
  const open = decision.item.calls.open[callKey(input)];
  const closed = open ? undefined : decision.item.calls.closed[callKey(input)];
  const call = open ?? closed?.call;
  if (!call) {
    decision.emit({ type: "result_unadmitted", agent, id, result });
    return {
      ok: false,
      text: `This result is not evidence: Pawl did not admit call ${id}. Make the call again.`,
      guide: true,
    };
  }
  const { visit } = decision.item.position;
  const rejection = closed ? settleLate(decision, closed, input) : settle(decision, call, input);
  const { observe } = decision.config;
  if (observe && rejection?.why === "expect") {
    const cause = `its result is not evidence: ${rejection.reason}`;
    refuse(
      decision,
      { agent },
      { tool: call.tool, args: call.args },
      { kind: "false", code: "expect", cause, rule: rejection.rule },
    );
  }
  if (rejection?.else && !call.irreversible && call.visit === visit && decision.item.status === "active")
    fallBack(decision, rejection.else, `the result of ${bareName(call.tool)} is not evidence: ${rejection.reason}`);
  proceed(decision);
  if (observe) return { ok: input.error === undefined };
  const stayed = decision.item.position.visit === visit && decision.item.status === "active";
  const hinted = stayed && !rejection ? hints(decision) : [];
  if (decision.config.bare) return { ok: input.error === undefined, text: hinted.join("\n") };
  const notes = [
    rejection ? explain(call, rejection) : partial(call, input),
    stayed ? circling(decision) : undefined,
    ...hinted,
  ];
  // A subagent may have moved the item on while its parent waited.
  const guide = (rejection && rejection.why !== "error") || (call.tool === "agent" && call.visit !== visit);
  return {
    ok: !rejection,
    text: notes.filter(Boolean).join("\n"),
    detail: rejection?.detail,
    withhold: rejection?.why === "expect",
    guide,
  };
}

/** Records the result of an open call, and returns what stands against it. */
export function settle(decision: Decision, call: OpenCall, report: CallReport): ResultRejection | undefined {
  const rejection = rejectionOf(decision, call, report);
  const held = decision.item.calls.open[callKey(call)] ?? call;
  const recorded = { agent: call.agent, id: call.id, result: report.result };
  if (rejection) {
    const { why, reason, rule } = rejection;
    decision.emit({ type: "result_rejected", ...recorded, why, reason, ...(rule && { rule }) });
  } else decision.emit({ type: "result_accepted", ...recorded });
  const harmless = rejection?.why === "error" || rejection?.why === "not_run";
  changeHolds(decision, held, harmless ? "freed" : rejection && call.irreversible ? "open" : "ran");
  // A late answer settles what a person was going to be asked.
  const { wait } = decision.item;
  const { open } = decision.item.calls;
  if (wait?.kind === "unknown" && !open[callKey(wait.call)]) decision.emit({ type: "woken" });
  return rejection;
}

/** The tool's own answer outranks what was said of its call meanwhile, unless it leaves as much doubt. */
function settleLate(decision: Decision, closed: Closed, report: CallReport): ResultRejection | undefined {
  const rejection = rejectionOf(decision, closed.call, report);
  const ran = rejection?.why !== "error" && rejection?.why !== "not_run";
  if (rejection?.why === "unknown" || (rejection && ran === closed.ran)) return rejection;
  decision.emit({ type: "call_reopened", agent: closed.call.agent, id: closed.call.id });
  if (!closed.ran) changeHolds(decision, { ...closed.call, heldAt: undefined }, "open");
  settle(decision, closed.call, report);
  if (ran !== closed.ran) reportOverturned(decision, closed, report.error ?? report.result);
  return rejection;
}

function rejectionOf(decision: Decision, call: OpenCall, report: CallReport): ResultRejection | undefined {
  const { result, error, outcome, detail } = report;
  if (outcome === "not_run") return { why: "not_run", reason: error ?? "it never ran" };
  // A reporter that says what went wrong leaves it to the rule to say what that means.
  if (call.irreversible && error !== undefined && (outcome !== "unknown" || detail !== undefined)) {
    const known = isKnownError(decision, call, error, detail);
    // A freed record would let every other item and run make the call, so only the procedure can say that it is safe.
    if (!known && call.holds?.some(({ kind }) => kind === "once"))
      return { why: "unknown", reason: excerpt(error, 1000) };
    return failure(call, { said: error, detail, vouched: known || (report.vouched === true && outcome !== "unknown") });
  }
  if (outcome === "unknown") return { why: "unknown", reason: error ?? "no result came back" };
  if (error !== undefined) return { why: "error", reason: clip(error, 1000) };
  if (call.undone && !call.irreversible) return { why: "late", reason: "it belongs to work that has been undone" };

  const cut = cutOf(decision, call, report);
  // A cut in the receipt of an irreversible call leaves no doubt that it ran, and it can't be asked for again.
  if (cut && !call.irreversible) return { why: "cut", ...cut };
  if (!isBuiltIn(call.tool) && !cut && endsMidway(result))
    return { why: "cut", reason: "it is truncated: its JSON ends midway" };

  const contracts = contractsFor(decision.procedure, call.tool);
  const subject = { agent: call.agent, args: call.args, result: parseResult(result) };
  for (const contract of contracts) {
    const failed = contract.error && truth(contract.error, factsFor(decision, subject));
    if (failed === true) return failure(call, { said: result, vouched: true });
    if (failed) return { why: "expect", reason: failed.cause, rule: `tools.${contract.tool.text}.error` };
  }
  const failed = firstFailure(
    decision,
    contracts.flatMap((contract) => contract.expect),
    subject,
  );
  return failed && { why: "expect", reason: failed.cause, detail: failed.detail, rule: failed.rule, else: failed.else };
}

/** An irreversible call may be made again only after an error which shows that it was turned down. */
function failure(call: OpenCall, failed: Failure): ResultRejection {
  const reason = excerpt(failed.said, 1000);
  if (!call.irreversible || wasTurnedDown(call, failed)) return { why: "error", reason };
  return { why: "unknown", reason: failed.detail ? `${reason} ${excerpt(failed.detail, 500)}` : reason };
}

/** Whether a contract's `error` holds of an error. Most are written for results, so one that can't tell says no. */
function isKnownError(
  decision: Decision,
  { agent, tool, args }: OpenCall,
  error: string,
  detail: Json | undefined,
): boolean {
  const forms = [parseResult(error), ...(detail === undefined ? [] : [detail])];
  return contractsFor(decision.procedure, tool).some(
    ({ error: holds }) =>
      holds && forms.some((result) => truth(holds, factsFor(decision, { agent, args, result })) === true),
  );
}

function explain({ tool, irreversible }: OpenCall, { why, reason, next: advice }: ResultRejection): string {
  // The agent has the tool's own error in front of it.
  if (why === "error") return `${bareName(tool)} failed, so this call is not evidence.`;
  const retry = why === "cut" ? NARROW : "don't build on it; make the call again, changed if need be, or call pawl_ask";
  const next = irreversible && why !== "not_run" ? "don't repeat it" : (advice ?? retry);
  return `The result of ${bareName(tool)} is not evidence: ${sentence(reason)}\nNext: ${next}.`;
}

function partial({ tool, args }: OpenCall, { result }: CallReport): string | undefined {
  // Reading the head of a JSON file is honest work.
  if (tool === "read" || tool === "search" || tool === "edit") return undefined;
  const sign = endsMidway(result) ? "its JSON ends midway" : pagingSign(parseResult(result), args);
  return (
    sign &&
    `This result of ${bareName(tool)} is incomplete: ${clip(sign, 500)}. Fetch the rest before you count, total or conclude anything from it.`
  );
}

function circling(decision: Decision): string | undefined {
  const count = laps(decision.item.inState.recent, decision.now);
  if (count < WARN_AT_LAPS || !exceededCount(decision, "repeats", count + WARN_WITHIN)) return undefined;
  return `You have had the same result ${count} times from the same calls. Repeating them will end the attempt: do something different.`;
}
