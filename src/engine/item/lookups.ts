import { isIrreversible } from "../../procedure/family.js";
import { boundArguments, contractsFor, type EnterStep, readsOf } from "../../procedure/model.js";
import { toolPattern } from "../../procedure/tools.js";
import type { Decision } from "./decision.js";
import { fullName } from "./gate.js";

/** Which of the calls that Pawl makes on entry can go together. */

export type CallStep = EnterStep & { kind: "call" };

/** Servers seldom like more at once. */
const TOGETHER_MAX = 8;

/** The steps after the one that is due which need not wait for it, or for each other. */
export function lookupsBeside(decision: Decision): CallStep[] {
  const group: CallStep[] = [];
  for (const step of decision.state.enter.slice(decision.item.inState.steps)) {
    if (step.kind !== "call" || !isLookup(decision, step) || group.length === TOGETHER_MAX) break;
    if (group.length > 0 && waitsFor(decision, step, group)) break;
    group.push(step);
    if (step.else) break;
  }
  return group.slice(1);
}

/** A call that spells out its arguments may be one of a sequence, unless its server says that it only reads. */
function isLookup({ config, procedure }: Decision, step: CallStep): boolean {
  const tool = fullName(config, step.tool);
  const remembers = config.procedure.servers[tool.split(".")[0] ?? ""]?.session === "context";
  if (!config.readsOnly || isIrreversible(procedure, tool)) return false;
  return config.readsOnly(tool) || (!remembers && step.args.size === 0 && boundArguments(procedure, tool).size > 0);
}

function waitsFor({ config, procedure }: Decision, step: CallStep, earlier: readonly CallStep[]): boolean {
  const contracts = contractsFor(procedure, fullName(config, step.tool));
  if (contracts.some(({ require }) => require.length > 0)) return true;
  const expressions = [...step.args.values(), ...contracts.flatMap(({ bind }) => [...bind.values()])];
  return readsOf(procedure, expressions).some(
    ({ name, field }) =>
      (name === "got" || name === "calls") &&
      earlier.some(({ tool }) => field === undefined || toolPattern(field).matches(fullName(config, tool))),
  );
}
