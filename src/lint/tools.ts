import type { Check } from "../procedure/checks.js";
import type { Path } from "../procedure/document.js";
import { once } from "../procedure/family.js";
import { allows, callsOnEntry, contractsFor, type Procedure, writtenSteps } from "../procedure/model.js";
import type { AllowSyntax } from "../procedure/syntax.js";
import { alternatives, bareName, type ToolPattern, toolPattern } from "../procedure/tools.js";
import { groupBy } from "../protocol/json.js";
import { isBuiltIn } from "../protocol/tools.js";
import { demands, logicOf, mentions, type Need, partsOf, TRUE } from "./logic.js";

/** Which tools there may be, going by the procedure alone. */

export function isGlob(text: string): boolean {
  return /[*?{]/.test(text);
}

/** The tools in the states' `allow`, as they are written. */
export function allowedIn({ states }: Procedure): string[] {
  return [...states.values()].flatMap(({ allow }) => allow.map(({ tool }) => tool.text));
}

export function enterCalls({ states }: Procedure): string[] {
  return [...states.values()].flatMap(callsOnEntry);
}

/** The evidence without which a check can't hold, where it applies. */
export function demandsOf(procedure: Procedure, check: Check): Need[] {
  if (check.kind === "called") return check.tools.map(({ text }): Need => `tool:${text}`);
  return check.kind === "that" ? demands(logicOf(procedure, check.expression), TRUE) : [];
}

export function toolsIn(needs: readonly Need[]): string[] {
  return needs.map(partsOf).flatMap(({ kind, name }) => (kind === "tool" ? name : []));
}

/** The evidence whose presence some expression or check turns on. */
export function asked(procedure: Procedure): Need[] {
  const read = procedure.expressions.flatMap(({ expression }) => mentions(logicOf(procedure, expression)));
  return [...new Set([...read, ...procedure.checks.flatMap((check) => demandsOf(procedure, check))])];
}

/** Every full name that a tool written as `text` may have, with a made-up name for each way to match a glob. */
export function spellings(procedure: Procedure, text: string): string[] {
  const choices = alternatives(text);
  if (choices[0] !== text) return [...new Set(choices.flatMap((choice) => spellings(procedure, choice)))];
  const patterns = patternsOf(procedure);
  const instance = (glob: string): string => glob.replace(/[*?]/g, "x");
  const mixed = isGlob(text)
    ? patterns.flatMap((other) => [
        bareName(other),
        other,
        text.replace("*", instance(bareName(other))),
        other.replace("*", instance(bareName(text))),
      ])
    : [];
  const names = [text, ...mixed].map(instance);
  const servers = patterns.filter((other) => other.includes(".")).map((other) => instance(other.split(".")[0] ?? ""));
  const qualified = names.flatMap((name) =>
    name.includes(".") || isBuiltIn(name) ? [] : servers.map((server) => `${server}.${name}`),
  );
  return [...new Set([...names, ...qualified])].filter(toolPattern(text).matches);
}

/** Whether anything in the procedure could make a call that `text` matches. */
export function isCallable(procedure: Procedure, text: string): boolean {
  const made = enterCalls(procedure).map(toolPattern);
  return spellings(procedure, text).some(
    (tool) =>
      made.some(({ matches }) => matches(tool)) || [...procedure.states.values()].some((state) => allows(state, tool)),
  );
}

/**
 * The tools worth calling, in groups that no guard can tell apart. A group is called as one move, so that twenty
 * lookups under one `called` are not explored in every order.
 */
export function toolGroups(procedure: Procedure): string[][] {
  const states = [...procedure.states.values()];
  const guarded = procedure.contracts.map(({ tool }) => tool.text);
  const tools = new Set([...toolsIn(asked(procedure)), ...guarded].flatMap((text) => spellings(procedure, text)));
  const together = procedure.checks.map((check) => toolsIn(demandsOf(procedure, check)).map(toolPattern));
  const apart = toolsIn(undemanded(procedure)).map(toolPattern);
  const allowed = [...tools].filter((tool) => states.some((state) => allows(state, tool)));
  const groups = groupBy(allowed, (tool) => {
    const matched = (patterns: ToolPattern[]): boolean => patterns.some(({ matches }) => matches(tool));
    const places = states.map((state) => allows(state, tool));
    const contracts = contractsFor(procedure, tool).map((contract) => procedure.contracts.indexOf(contract));
    return JSON.stringify([places, contracts, together.map(matched), matched(apart) && tool]);
  });
  return [...groups.values()];
}

/** What guards ask about without demanding it, as on one side of an `||`. */
function undemanded(procedure: Procedure): Need[] {
  return procedure.checks.flatMap((check) => {
    const demanded = demandsOf(procedure, check);
    const read = check.kind === "that" ? mentions(logicOf(procedure, check.expression)) : [];
    const conditions = check.if ? mentions(logicOf(procedure, check.if)) : [];
    return [...conditions, ...read.filter((need) => !demanded.includes(need))];
  });
}

/** Every way in which the procedure writes a tool. */
export const patternsOf = once((procedure) => {
  const guarded = procedure.contracts.map(({ tool }) => tool.text);
  const written = [...allowedIn(procedure), ...guarded, ...enterCalls(procedure), ...toolsIn(asked(procedure))];
  return [...new Set(written.flatMap(alternatives))];
});

/** Each tool that the procedure names, with its place. */
export function mentioned(procedure: Procedure): Array<[tool: string, path: Path]> {
  const { syntax, contracts, checks, expressions } = procedure;
  const found: Array<[string, Path]> = contracts.map(({ tool }) => [tool.text, ["tools", tool.text]]);
  const noteAllowed = (path: Path, allow: AllowSyntax = []): void => {
    for (const [i, entry] of allow.entries()) if (typeof entry === "string") found.push([entry, [...path, "allow", i]]);
  };
  noteAllowed([], syntax.allow);
  for (const [name, { allow }] of Object.entries(syntax.states)) {
    noteAllowed(["states", name], allow);
    for (const { call, path } of writtenSteps(procedure, name)) if (call) found.push([call, [...path, "call"]]);
  }
  for (const check of checks)
    for (const { text } of check.kind === "called" ? check.tools : []) found.push([text, [...check.path, "called"]]);
  for (const { expression, path } of expressions)
    for (const { name, field } of expression.references)
      if (field && (name === "got" || name === "calls")) found.push([field, path]);
  return found;
}
