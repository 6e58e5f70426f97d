import { commandText } from "../../procedure/checks.js";
import { boundArguments, type EnterStep } from "../../procedure/model.js";
import { PAWL } from "../../protocol/agent.js";
import { type JsonObject, own } from "../../protocol/json.js";
import { commandFailure, commandJob, prepareCommand, runCommand } from "../checks/command.js";
import { hashFiles } from "../checks/unchanged.js";
import type { CommandJob, Job } from "../jobs.js";
import type { Decision } from "./decision.js";
import { delegate } from "./delegate.js";
import { type CheckFailure, failureOf } from "./failure.js";
import {
  needsCheckpointForDiff,
  needsWorktree,
  noteResumption,
  openWorktree,
  rollBack,
  takeCheckpoint,
} from "./files.js";
import { failAttempt, fallBack, proceed } from "./flow.js";
import { admit, type CallInput, fullName } from "./gate.js";
import { changeHolds } from "./ledger-holds.js";
import { exceededBudget } from "./limits.js";
import { needsBaseline, takeBaseline } from "./look.js";
import { type CallStep, lookupsBeside } from "./lookups.js";
import { closeWorktree } from "./merge.js";
import { isUncheckable } from "./observed.js";
import { findEarlier, holdBack, onceHolds } from "./once.js";
import { alreadyDone } from "./repeats.js";
import { settle } from "./results.js";
import { sameArguments } from "./sameness.js";
import { callKey, fingerprint, hasEnded, hasIrreversibleOpen, type OpenCall, stepId } from "./state.js";
import { isOutage } from "./turned-down.js";

/**
 * Carries out the `enter` steps that are due, through as many states as that leads to. `clean`: the holder's context
 * has been told nothing yet.
 */
export function runEnterSteps(decision: Decision, clean: boolean): void {
  decision.entering = true;
  while (decision.item.status === "active" && decision.item.holder) {
    noteResumption(decision);
    const { steps } = decision.item.inState;
    const { worktree } = decision.item.files;
    const step = decision.state.enter[steps];
    if (decision.state.end === "done" && worktree?.tree === null && !hasIrreversibleOpen(decision.item))
      conclude(decision, closeWorktree(decision), false);
    else if (!decision.state.end && needsWorktree(decision)) conclude(decision, openWorktree(decision), false);
    else if (!decision.state.end && needsBaseline(decision)) conclude(decision, takeBaseline(decision), false);
    else if (!decision.state.end && needsCheckpointForDiff(decision))
      takeCheckpoint(decision, false, `diff ${decision.item.position.visit}`);
    else if (step) conclude(decision, runStep(decision, step, stepId(decision.item), clean));
    else break;
  }
  decision.entering = false;
}

/** Records what Pawl's own calls gave. The item may have been let go while they ran, and they did run. */
export function collectCalls(decision: Decision): void {
  decision.entering = true;
  for (const call of Object.values(decision.item.calls.open)) {
    if (call.agent !== PAWL || !decision.hasAnswer(jobId(call))) continue;
    const failed = makeCall(decision, call);
    // Of several calls that went together, the first to fail ends the attempt.
    const counts = call.visit === decision.item.position.visit && !decision.item.failure;
    conclude(decision, counts ? failed : undefined);
  }
  decision.entering = false;
}

function conclude(decision: Decision, failed: CheckFailure | undefined, inStep = true): void {
  const { position, status } = decision.item;
  const { open } = decision.item.calls;
  // An irreversible call with an unknown outcome is for a person to settle, not a failure.
  const unknown = Object.values(open).some((call) => call.agent === PAWL && call.irreversible);
  if (failed && !unknown && !hasEnded(status)) {
    const step = inStep ? decision.state.enter[decision.item.inState.steps] : undefined;
    const fallback = failed.else ?? (failed.kind === "false" && step && "else" in step ? step.else : undefined);
    const reason = inStep ? `a step on entering "${position.state}" failed: ${failed.cause}` : failed.cause;
    if (fallback && !decision.item.failure) fallBack(decision, fallback, failed.cause);
    else failAttempt(decision, failed.code, reason);
  }
  proceed(decision);
}

function runStep(decision: Decision, step: EnterStep, id: string, clean: boolean): CheckFailure | undefined {
  const done = (failed?: CheckFailure): CheckFailure | undefined => {
    if (!failed) decision.emit({ type: "step_done" });
    return failed;
  };
  // A snapshot is part of an `unchanged` check, and only reads.
  if (decision.config.observe && (step.kind !== "snapshot" || isUncheckable(decision, step.check))) return done();
  switch (step.kind) {
    case "call":
      return runCall(decision, id, (callId) => admitCall(decision, step, callId));
    case "command": {
      const { once } = step;
      if (once) return runCall(decision, id, (callId) => admitCommand(decision, { ...step, once }, callId));
      const outcome = runCommand(decision, step.command, decision.facts(), id);
      return done(step.else || "cause" in outcome ? commandFailure(outcome, false) : undefined);
    }
    case "snapshot": {
      const snapshot = hashFiles(decision, step.check, decision.facts(), id);
      if ("cause" in snapshot) return snapshot;
      decision.emit({ type: "snapshot_taken", check: step.check.id, files: snapshot.files });
      return done();
    }
    case "checkpoint":
      return done(takeCheckpoint(decision, step.required, id));
    case "rollback":
      return done(rollBack(decision, step.state, id));
    case "fresh":
      if (clean) return done();
      decision.emit({ type: "context_ended" });
      decision.emit({ type: "released" });
      return undefined;
    case "each":
    case "best_of":
      return delegate(decision, step);
  }
}

/** An accepted result completes the step. */
function runCall(
  decision: Decision,
  first: string,
  begin: (id: string) => CheckFailure | undefined,
): CheckFailure | undefined {
  let id = first;
  // A call that is made again has an id of its own, since the first one's answer may still come.
  for (let tries = 2; decision.item.calls.closed[callKey({ agent: PAWL, id })]; tries++) id = `${first} try ${tries}`;
  const key = callKey({ agent: PAWL, id });
  const open = decision.item.calls.open[key];
  if (open && !open.irreversible) return makeCall(decision, open);
  if (open) {
    // Another request is making it, or was until it failed. Either way it must not be sent again.
    decision.ask(`settle ${key}`, { kind: "settle", calls: [key] });
    decision.emit({ type: "call_overdue", agent: PAWL, id });
    return undefined;
  }
  return begin(id);
}

function admitCall(decision: Decision, step: CallStep, id: string): CheckFailure | undefined {
  const call = callOf(decision, step, id);
  if ("cause" in call) return call;
  if (alreadyDone(decision.item, call)) {
    decision.emit({ type: "step_done" });
    return undefined;
  }
  const outcome = admit(decision, call);
  if (typeof outcome === "object") return outcome;
  const admitted = decision.item.calls.open[callKey(call)];
  if (!admitted) return undefined;
  const beside = admitBeside(decision);
  if (beside.length > 0) decision.askTogether([admitted, ...beside].map((one) => [jobId(one), jobOf(decision, one)]));
  return makeCall(decision, admitted);
}

/** One that would not be admitted is left for its turn, which may never come. */
function admitBeside(decision: Decision): OpenCall[] {
  const admitted: OpenCall[] = [];
  for (const step of lookupsBeside(decision)) {
    const call = callOf(decision, step, stepId(decision.item, admitted.length + 1));
    if ("cause" in call || decision.item.calls.open[callKey(call)] || exceededBudget(decision, { calls: 1 })) break;
    const open = admit(decision, call) === "admitted" && decision.item.calls.open[callKey(call)];
    if (!open) break;
    admitted.push(open);
  }
  return admitted;
}

function callOf(decision: Decision, step: CallStep, id: string): CallInput | CheckFailure {
  const tool = fullName(decision.config, step.tool);
  const args: JsonObject = {};
  for (const [name, expression] of new Map([...boundArguments(decision.procedure, tool), ...step.args])) {
    const result = expression.evaluate(decision.facts());
    if (!result.ok) return failureOf(result, expression.source);
    args[name] = result.value;
  }
  return { agent: PAWL, id, tool, args, proxied: true };
}

/** A command with `once` is an irreversible call, of a tool that is named by its `as` or else by its text. */
function admitCommand(
  decision: Decision,
  { command, once }: Required<Pick<EnterStep & { kind: "command" }, "command" | "once">>,
  id: string,
): CheckFailure | undefined {
  if (decision.item.origin?.speculative)
    return {
      kind: "error",
      code: "speculative",
      cause: "its command is irreversible, and this attempt may be thrown away",
    };
  const prepared = prepareCommand(decision, command, decision.facts());
  if ("cause" in prepared) return prepared;
  const { run, env } = prepared;
  const { as } = command;
  const used = Object.entries(env).filter(([name]) => run.includes(name));
  const tool = `command:${as ?? fingerprint(commandText(command))}`;
  const call = { agent: PAWL, id, tool, args: { run, ...Object.fromEntries(used) }, ...(as !== undefined && { as }) };
  const holds = onceHolds(decision, call, [once], tool);
  if ("cause" in holds) return holds;
  const earlier = findEarlier(decision, holds);
  const mine = own(decision.item.position.calls, tool)?.find(({ args }) => sameArguments(args, call.args));
  if (earlier && mine) decision.emit({ type: "call_reused", ...call, result: mine.result });
  else if (earlier) holdBack(decision, call, earlier);
  if (earlier) return undefined;
  decision.emit({ type: "call_admitted", ...call, irreversible: true, proxied: true });
  changeHolds(decision, { ...call, holds }, "open");
  const admitted = decision.item.calls.open[callKey(call)];
  return admitted && makeCall(decision, admitted, commandJob(decision, prepared));
}

function makeCall(decision: Decision, call: OpenCall, command?: CommandJob): CheckFailure | undefined {
  const answer = decision.ask(jobId(call), { ...jobOf(decision, call), command });
  const rejection = settle(
    decision,
    call,
    "problem" in answer ? { result: null, outcome: "unknown", error: answer.problem } : answer.value,
  );
  if (!rejection) return undefined;
  // A server that is out of reach or overloaded has not said no, so the step's `else` is not for that.
  const kind =
    (rejection.why === "error" && !isOutage(rejection.reason)) || rejection.why === "expect" ? "false" : "error";
  return { kind, code: "step", cause: `${call.tool}: ${rejection.reason}`, else: rejection.else };
}

function jobId({ id, seq }: OpenCall): string {
  return `${id} ${seq}`;
}

function jobOf({ item }: Decision, { id, tool, args, irreversible }: OpenCall): Job & { kind: "call" } {
  return { kind: "call", id, tool, args, context: item.holder ?? undefined, irreversible };
}
