import type { Check } from "../procedure/checks.js";
import type { Facts } from "../procedure/expression/index.js";
import { fallbacksOf } from "../procedure/fallbacks.js";
import { readsOf, type State, stateOf } from "../procedure/model.js";
import { type ToolPattern, toolPattern } from "../procedure/tools.js";
import type { Subject } from "./subject.js";
import type { RawCall } from "./trace.js";

/** Whether an item's calls and their results lead to an end by a branch that needs no decision. */

/** `tried` includes the calls that failed. With `trusting`, a condition that can't be evaluated is taken to hold. */
export function endsUndecided(subject: Subject, tried: readonly RawCall[], facts: Facts, trusting: boolean): boolean {
  const { procedure, answers } = subject;
  const callsOf = ({ matches }: ToolPattern): RawCall[] => tried.filter(({ tool }) => matches(tool));
  const made = (tool: ToolPattern): boolean => callsOf(tool).some(({ failed }) => !failed);
  /** Undefined where these calls can't tell. */
  const holds = (check: Check, given = facts): boolean | undefined => {
    const applies = check.if?.evaluate(given);
    if (applies?.ok && applies.value !== true) return true;
    if (check.kind === "called") return check.tools.every(made);
    const outcome = check.kind === "that" ? check.expression.evaluate(given) : undefined;
    if (outcome?.ok) return outcome.value === true;
    // Evidence that the agent could have fetched is no matter for trust.
    return outcome && check.kind === "that" && readsCalls(subject, check) ? false : undefined;
  };
  const said = (on: string | undefined): boolean =>
    on === undefined || !answers.some((answer) => answer.on === on) || Object.hasOwn(facts.data, on);

  const onward = (state: State): string[] => {
    for (const step of state.enter) {
      if (step.kind !== "call" || made(toolPattern(step.tool))) continue;
      return step.else && callsOf(toolPattern(step.tool)).length > 0 ? [step.else.state] : [];
    }
    const ways: string[] = [];
    for (const { on, to, require } of state.next.filter((way) => said(way.on))) {
      const failed = require.find((check) => !(holds(check) ?? trusting));
      if (!failed) ways.push(to);
      else if (failed.else !== undefined && failed.kind === "that" && failed.expression.evaluate(facts).ok)
        ways.push(failed.else);
      if (!failed && on === undefined && require.every((check) => holds(check))) break;
    }
    const turnedDown = procedure.contracts.flatMap(({ tool, expect }) =>
      expect.filter((check) =>
        callsOf(tool).some(({ args, result }) => holds(check, { ...facts, args, result }) === false),
      ),
    );
    const diverted = fallbacksOf(procedure, state).filter(({ check }) => check && turnedDown.includes(check));
    return [...ways, ...diverted.map(({ to }) => to)];
  };

  const reached = new Set([procedure.start]);
  for (const name of reached) {
    const state = stateOf(procedure, name);
    if (state.end || state.mayStop === "done") return true;
    for (const next of onward(state)) reached.add(next);
  }
  return false;
}

function readsCalls({ procedure }: Subject, { expression }: Check & { kind: "that" }): boolean {
  return readsOf(procedure, [expression]).some(({ name }) => ["got", "calls", "data"].includes(name));
}
