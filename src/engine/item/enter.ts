import type { EnterStep } from "../../procedure/model.js";
import type { JsonObject } from "../../protocol/json.js";
import { type Fault, faultOf } from "./fault.js";
import { failAttempt, proceed } from "./flow.js";
import { admit, alreadyDone, fullName } from "./gate.js";
import { settle } from "./results.js";
import { hashFiles, runCommand } from "./slow-checks.js";
import { callKey, PAWL } from "./state.js";
import type { Turn } from "./turn.js";

/** Carries out the `enter` steps that are due, through as many states as that leads to. */
export function runEnterSteps(turn: Turn): void {
  turn.entering = true;
  while (turn.item.status === "active") {
    const { steps, position } = turn.item;
    const step = turn.state.enter[steps];
    if (!step) break;
    const fault = runStep(turn, step, `enter ${position.visit}.${steps}`);
    // An irreversible call with an unknown outcome is for a person to settle, not a failure.
    const unknown = Object.values(turn.item.open).some((call) => call.agent === PAWL && call.irreversible);
    if (fault && !unknown) failAttempt(turn, `a step on entering "${position.state}" failed: ${fault.cause}`);
    proceed(turn);
  }
  turn.entering = false;
}

function runStep(turn: Turn, step: EnterStep, id: string): Pick<Fault, "cause"> | undefined {
  if (step.kind === "call") return runCall(turn, step, id);
  if (step.kind === "command") {
    const outcome = runCommand(turn, step.command, turn.facts(), id);
    if ("cause" in outcome) return outcome;
  } else {
    const snapshot = hashFiles(turn, step.check, turn.facts(), id);
    if ("cause" in snapshot) return snapshot;
    turn.emit({ type: "snapshot_taken", check: step.check.id, files: snapshot.files });
  }
  turn.emit({ type: "step_done" });
  return undefined;
}

/** An accepted result completes the step. */
function runCall(turn: Turn, step: EnterStep & { kind: "call" }, id: string): Pick<Fault, "cause"> | undefined {
  const key = callKey({ agent: PAWL, id });
  if (!turn.item.open[key]) {
    const args: JsonObject = {};
    for (const [name, expression] of step.args) {
      const result = expression.evaluate(turn.facts());
      if (!result.ok) return faultOf(result, expression.source);
      args[name] = result.value;
    }
    const call = { agent: PAWL, id, tool: fullName(turn.setting, step.tool), args, fronted: true };
    if (turn.item.position.calls[call.tool]?.[0]?.irreversible && alreadyDone(turn, call)) {
      turn.emit({ type: "step_done" });
      return undefined;
    }
    const outcome = admit(turn, call);
    if (typeof outcome === "object") return outcome;
  }
  const call = turn.item.open[key];
  if (!call) return undefined;
  const answer = turn.ask(`${id} ${call.seq}`, { kind: "call", tool: call.tool, args: call.args });
  const objection = settle(
    turn,
    call,
    "problem" in answer ? { result: null, outcome: "unknown", error: answer.problem } : answer.value,
  );
  return objection && { cause: `${call.tool}: ${objection.reason}` };
}
