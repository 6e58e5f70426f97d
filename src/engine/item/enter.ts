import type { EnterStep } from "../../procedure/model.js";
import { PAWL } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import { runCommand } from "../checks/command.js";
import { hashFiles } from "../checks/unchanged.js";
import type { Decision } from "./decision.js";
import { delegate } from "./delegate.js";
import { type CheckFailure, failureOf } from "./failure.js";
import { needsWorktree, noteResumption, openWorktree, rollBack, takeCheckpoint } from "./files.js";
import { failAttempt, proceed } from "./flow.js";
import { admit, fullName } from "./gate.js";
import { needsBaseline, takeBaseline } from "./look.js";
import { closeWorktree } from "./merge.js";
import { isUncheckable } from "./observed.js";
import { alreadyDone } from "./repeats.js";
import { settle } from "./results.js";
import { callKey, hasEnded, hasIrreversibleOpen, type OpenCall, stepId } from "./state.js";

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
    conclude(decision, call.visit === decision.item.position.visit ? failed : undefined);
  }
  decision.entering = false;
}

function conclude(decision: Decision, failed: CheckFailure | undefined, inStep = true): void {
  const { position, status } = decision.item;
  const { open } = decision.item.calls;
  // An irreversible call with an unknown outcome is for a person to settle, not a failure.
  const unknown = Object.values(open).some((call) => call.agent === PAWL && call.irreversible);
  if (failed && !unknown && !hasEnded(status))
    failAttempt(
      decision,
      failed.code,
      inStep ? `a step on entering "${position.state}" failed: ${failed.cause}` : failed.cause,
    );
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
      return runCall(decision, step, id);
    case "command": {
      const outcome = runCommand(decision, step.command, decision.facts(), id);
      return done("cause" in outcome ? outcome : undefined);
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
function runCall(decision: Decision, step: EnterStep & { kind: "call" }, first: string): CheckFailure | undefined {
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
  const args: JsonObject = {};
  for (const [name, expression] of step.args) {
    const result = expression.evaluate(decision.facts());
    if (!result.ok) return failureOf(result, expression.source);
    args[name] = result.value;
  }
  const call = { agent: PAWL, id, tool: fullName(decision.config, step.tool), args, proxied: true };
  if (alreadyDone(decision.item, call)) {
    decision.emit({ type: "step_done" });
    return undefined;
  }
  const outcome = admit(decision, call);
  const admitted = decision.item.calls.open[key];
  return typeof outcome === "object" ? outcome : admitted && makeCall(decision, admitted);
}

function makeCall(decision: Decision, call: OpenCall): CheckFailure | undefined {
  const { id, tool, args, irreversible } = call;
  const answer = decision.ask(jobId(call), {
    kind: "call",
    id,
    tool,
    args,
    context: decision.item.holder ?? undefined,
    irreversible,
  });
  const rejection = settle(
    decision,
    call,
    "problem" in answer ? { result: null, outcome: "unknown", error: answer.problem } : answer.value,
  );
  return rejection && { kind: "false", code: "step", cause: `${call.tool}: ${rejection.reason}` };
}

function jobId({ id, seq }: OpenCall): string {
  return `${id} ${seq}`;
}
