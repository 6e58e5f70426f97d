import { type Check, expressionsOf } from "../../procedure/checks.js";
import { type Command, readsOf, type State, stateOf, type Transition } from "../../procedure/model.js";
import type { FinalCheck, FinalCommand } from "../../protocol/events.js";
import { own, valueAt } from "../../protocol/json.js";
import { truth } from "../checks/checker.js";
import { commandFailure, prepareCommand, runCommand, runPrepared } from "../checks/command.js";
import { firstFailure } from "../checks/evaluate.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import type { Exit } from "./state.js";

/** The checks that an attempt passed on its way to `done`, which must also hold once its files are merged. */

type NamedStep = { index: number; command: Command };

/**
 * The checks of the transition by which each state was last left. Where files were edited afterwards, only the commands'
 * exit codes count: what they named with `as` may be a measure from before the work, which must not be taken again.
 */
export function finalChecks(decision: Decision): FinalCheck[] {
  const checks = exitsOf(decision).flatMap(({ state, exit, transition, steps }): FinalCheck[] => {
    const commands = commandsOf(decision, exit, transition, steps);
    const back = { state: state.name, step: steps[0]?.index ?? state.enter.length };
    if (exit.edits !== decision.item.files.edits) return commands.map((command) => ({ ...back, command }));
    return commands.length > 0 ? [{ ...back, transition: transition.id }] : [];
  });
  if (checks.length > 0 || decision.item.childGroup?.kind !== "each") return checks;
  return decision.item.childGroup.children.flatMap(({ checks = [] }) =>
    checks.filter(({ fails }) => !fails).map((command) => ({ command: { ...command, stale: true } })),
  );
}

/** The final checks in a form that the item's parent can run, when it is the parent that merges the files. */
export function finalCommands(decision: Decision): FinalCommand[] {
  const commands = exitsOf(decision).flatMap(({ exit, transition, steps }) =>
    commandsOf(decision, exit, transition, steps),
  );
  return commands.length > 0
    ? commands
    : finalChecks(decision).flatMap((check) => ("command" in check ? check.command : []));
}

/** Runs a final check on the files as they are. Answers are kept apart by `scope`, since the same command has run before. */
export function recheck(decision: Decision, check: FinalCheck, scope: string): CheckFailure | undefined {
  decision.scope = scope;
  const failed = "command" in check ? runFinalCommand(decision, check.command) : retake(decision, check.transition);
  decision.scope = "";
  return failed;
}

function runFinalCommand(decision: Decision, command: FinalCommand): CheckFailure | undefined {
  return commandFailure(runPrepared(decision, command, JSON.stringify([command.run, command.env])), command.fails);
}

function retake(decision: Decision, id: string): CheckFailure | undefined {
  const { transition, steps = [] } = exitsOf(decision).find((exit) => exit.transition.id === id) ?? {};
  for (const { index, command } of steps) {
    const outcome = runCommand(decision, command, decision.facts(), `${id} ${index}`);
    if ("cause" in outcome) return outcome;
  }
  const checks = transition?.require.filter(
    (check) => check.kind === "command" || namesRead(decision, check).length > 0,
  );
  // With a result, a check doesn't wait for open calls. The merge has waited for them already.
  return firstFailure(decision, checks ?? [], { result: null });
}

function exitsOf(decision: Decision): Array<{ state: State; exit: Exit; transition: Transition; steps: NamedStep[] }> {
  return decision.item.files.exits.flatMap((exit) => {
    const state = stateOf(decision.procedure, exit.from);
    const transition = state.next.find(({ id, on, to }) =>
      exit.via ? id === exit.via : on === exit.on && to === exit.to,
    );
    if (!transition) return [];
    const names = exit.untouched ? transition.require.flatMap((check) => namesRead(decision, check)) : [];
    const steps = state.enter.flatMap((step, index) =>
      step.kind === "command" && names.some((name) => step.command.as && (name ?? step.command.as) === step.command.as)
        ? { index, command: step.command }
        : [],
    );
    return { state, exit, transition, steps };
  });
}

/** The commands whose outcome a `that` reads. Undefined stands for any of them. */
function namesRead(decision: Decision, check: Check): Array<string | undefined> {
  if (check.kind !== "that") return [];
  return readsOf(decision.procedure, expressionsOf(check)).flatMap(({ name, field }) =>
    name === "ran" ? [field] : [],
  );
}

function commandsOf(
  decision: Decision,
  exit: Exit,
  transition: Transition,
  steps: readonly NamedStep[],
): FinalCommand[] {
  const facts = decision.facts();
  const stale = exit.edits !== decision.item.files.edits;
  const entering = steps.map(({ command }) => ({
    command,
    fails: valueAt(own(decision.item.commands.ran, command.as ?? "") ?? {}, "exit") !== 0,
  }));
  const checking = transition.require.flatMap((check) =>
    check.kind === "command" && (!check.if || truth(check.if, facts) === true) ? check : [],
  );
  return [...entering, ...checking].flatMap(({ command, fails }) => {
    const prepared = prepareCommand(decision, command, facts);
    // A command that had to fail before later edits showed the fault that those edits mend.
    return "cause" in prepared || (stale && fails) ? [] : { ...prepared, fails, stale };
  });
}
