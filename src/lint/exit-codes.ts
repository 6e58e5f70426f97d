import type { Check } from "../procedure/checks.js";
import { type Command, type Procedure, readsOf, writtenSteps } from "../procedure/model.js";
import { hiddenExit } from "../procedure/shell/exit-code.js";
import { templateText } from "../procedure/template.js";
import type { Findings } from "./findings.js";

/** Commands that are relied on for their exit code, and give another's. */
export function findHiddenExits(findings: Findings): void {
  const { procedure } = findings;
  const checks = procedure.checks.flatMap((check) => {
    if (check.kind !== "command" || isRunForOutput(procedure, check.command)) return [];
    const { run } = check.command;
    return { path: check.path, command: typeof run === "string" ? run : run.map(templateText) };
  });
  const steps = [...procedure.states.keys()].flatMap((state) => writtenSteps(procedure, state));
  for (const { path, command } of [...checks, ...steps.filter(({ as }) => readsExit(procedure, as))]) {
    if (command === undefined) continue;
    const hidden = hiddenExit(typeof command === "string" ? command : command.map(String));
    if (hidden) findings.add("warning", "hidden-exit", [...path, "command"], hidden);
  }
}

/** Whether a later check judges what the command printed, and nothing asks how it ended. */
function isRunForOutput(procedure: Procedure, { as }: Command): boolean {
  const judges = (check: Check): boolean =>
    check.kind === "that" &&
    readsOf(procedure, [check.expression]).some(({ name, field }) => name === "ran" && field === as);
  return as !== undefined && procedure.checks.some(judges) && !readsExit(procedure, as);
}

function readsExit({ expressions }: Procedure, as: string | undefined): boolean {
  return as !== undefined && expressions.some(({ expression }) => expression.source.includes(`ran.${as}.exit`));
}
