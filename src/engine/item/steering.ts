import type { Check } from "../../procedure/checks.js";
import { everStops, isIrreversible } from "../../procedure/family.js";
import { boundArguments, contractsFor, type Procedure } from "../../procedure/model.js";
import type { Steering, ToolSteering } from "../../protocol/agent.js";
import type { JsonObject } from "../../protocol/json.js";
import { isBuiltIn, isPawlTool } from "../../protocol/tools.js";
import { checkOne } from "../checks/evaluate.js";
import type { Decision } from "./decision.js";
import { fullName } from "./gate.js";
import { slotFailure } from "./repeats.js";

/** What could be admitted next. It goes by the order of things, and tries no value against a guard. */

/** Refusals that the same call would meet again, as long as the evidence is the same. */
const LASTING = ["that", "grounded", "repeat"];

/** `names` are tools as the agent's model is offered them. */
export function steeringOf(decision: Decision, names: readonly string[]): Steering {
  const { state, config } = decision;
  const ways = state.next.filter(({ on, require }) => on !== undefined && !isPremature(decision, require));
  const transitions = ways.flatMap(({ on = "", submit }) => (on === "stop" ? [] : { on, submit: submit?.json }));
  const tools = names.map((name): [string, ToolSteering] => {
    if (!isPawlTool(name)) return [name, toolSteering(decision, name)];
    const open = name === "pawl_advance" ? transitions.length > 0 : name !== "pawl_status";
    return [name, { open, bound: [], fixed: {} }];
  });
  // With no move to make, a stop is the way to the limit that says what follows.
  const canMove = transitions.length > 0 || tools.some(([name, { open }]) => open && !isPawlTool(name));
  const mayStop = state.mayStop || ways.some(({ on }) => on === "stop") || !canMove;
  const mustCall = !mayStop && (everStops(config.procedure) ? "now" : "always");
  return { tools: Object.fromEntries(tools), transitions, mustCall };
}

function toolSteering(decision: Decision, name: string): ToolSteering {
  const { config, procedure, state, item } = decision;
  const spelled = config.catalog.find((full) => full.replace(".", "__") === name);
  const tool = isBuiltIn(name) ? name : (spelled ?? fullName(config, name));
  const contracts = contractsFor(procedure, tool);
  const fixed: JsonObject = {};
  let known = true;
  for (const [argument, expression] of boundArguments(procedure, tool)) {
    const result = expression.evaluate(decision.facts());
    if (result.ok) fixed[argument] = result.value;
    else known &&= !result.missing;
  }
  const guards = contracts.flatMap(({ require }) => require);
  const open =
    known &&
    state.allow.some((entry) => entry.tool.matches(tool)) &&
    !(item.origin?.speculative && isIrreversible(procedure, tool)) &&
    !slotFailure(item, contracts) &&
    !isPremature(decision, guards);
  const { tried, code = "" } = item.inState.refused.at(-1) ?? {};
  const refused = tried && "tool" in tried && tried.tool === tool && LASTING.includes(code) ? tried.args : undefined;
  return { open, bound: boundEverywhere(config.procedure, tool), fixed, ...(refused && { refused }) };
}

/** Whether a call that must come first has not been made. A check with `else` makes even an early try a way on. */
function isPremature(decision: Decision, checks: readonly Check[]): boolean {
  if (checks.some((check) => check.else !== undefined)) return false;
  return checks.some((check) => check.kind === "called" && !check.if && checkOne(decision, { ...check, same: [] }));
}

function boundEverywhere({ library }: Procedure, tool: string): string[] {
  const [first, ...others] = [...library.values()]
    .filter(({ states }) => [...states.values()].some(({ allow }) => allow.some((entry) => entry.tool.matches(tool))))
    .map((member) => boundArguments(member, tool));
  return [...(first?.keys() ?? [])].filter((argument) => others.every((bound) => bound.has(argument)));
}
