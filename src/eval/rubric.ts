import type { Check } from "../procedure/checks.js";
import type { Expression, Facts } from "../procedure/expression/index.js";
import { delegationOf } from "../procedure/family.js";
import { contractsFor, type Procedure, type State, stateOf } from "../procedure/model.js";
import { bareName } from "../procedure/tools.js";
import { InputError } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";

/** What faithful work on one item is, read from a procedure. Every condition is scored by the same one. */
export interface Rubric {
  /** The tools that settle an item. */
  decisions: string[];
  /** The calls that every way to a decision needs first, and whose results it rests on. */
  lookups: string[];
  /** Those that it needs first and whose arguments its contract reads, such as a recorded analysis. */
  records: string[];
  /** The other calls that every way to the end needs. */
  others: string[];
}

/** Stands for a call of any decision tool. No tool has this name. */
const DECIDED = "";

export function rubricOf(procedure: Procedure): Rubric {
  const states = [...procedure.states.values()];
  if (states.some(delegationOf))
    throw new InputError("eval can't score a procedure that uses each or best_of. Evaluate the child procedure.");
  if (procedure.commit)
    throw new InputError("eval would commit each trial to your repository. Take `commit` out for it.");
  const decisions = decisionTools(procedure, states);
  const decides = (checks: readonly Check[]): boolean =>
    [...called(checks), ...toolsRead(conditionsOf(checks))].some((tool) => decisions.includes(bareName(tool)));
  const sure = surelyCalled(procedure, (checks) => [...called(checks), ...(decides(checks) ? [DECIDED] : [])]);
  const atEnd = common(
    states.flatMap(({ name, end }) => (end === "done" && sure.has(name) ? [sure.get(name) ?? []] : [])),
  );
  if (!atEnd.includes(DECIDED)) {
    const tools = decisions.length > 0 ? ` This one can end without a call of ${decisions.join(" or ")}.` : "";
    throw new InputError(
      `eval scores procedures in which the agent settles every item with a tool call, which a transition needs and \`output\` reads.${tools}`,
    );
  }
  const contracted = decisions.map((tool) => contractsOf(procedure, tool).flatMap(({ require }) => require));
  const deciding = states.filter(({ name, next }) => sure.has(name) && next.some(({ require }) => decides(require)));
  const step = (tool: string): boolean => tool !== DECIDED && !decisions.includes(bareName(tool));
  const before = [
    ...new Set([...common(deciding.map(({ name }) => sure.get(name) ?? [])), ...common(contracted.map(called))]),
  ].filter(step);
  const argued = conditionsOf(contracted.flat()).filter(({ source }) => /\.args\b/.test(source));
  const records = before.filter((tool) => toolsRead(argued, ["calls"]).includes(bareName(tool)));
  return {
    decisions,
    lookups: before.filter((tool) => !records.includes(tool)),
    records,
    others: atEnd.filter((tool) => step(tool) && !before.includes(tool)),
  };
}

export function stepsOf({ lookups, records, others }: Rubric): string[] {
  return [...lookups, ...records, ...others];
}

/** The contracts that a bare name may fall under, on whichever server it is. */
export function contractsOf(procedure: Procedure, tool: string): Procedure["contracts"] {
  const names = tool.includes(".")
    ? [tool]
    : [tool, ...Object.keys(procedure.servers).map((name) => `${name}.${tool}`)];
  return [...new Set(names.flatMap((name) => contractsFor(procedure, name)))];
}

export function bareFacts(item: JsonObject, params: JsonObject): Facts {
  return { item, params, now: Date.now(), calls: {}, ran: {}, data: {} };
}

/** Those that `output` reads. An irreversible one comes before any other. */
function decisionTools(procedure: Procedure, states: readonly State[]): string[] {
  const needed = [...new Set(states.flatMap(({ next }) => next.flatMap(({ require }) => called(require))))];
  const irreversible = (tool: string): boolean =>
    contractsOf(procedure, tool).some((contract) => contract.irreversible);
  const outputs = [...procedure.output.values()];
  const choices = [
    toolsRead(outputs).filter(irreversible),
    needed.filter((tool) => irreversible(tool) && !/[*?]/.test(tool)).map(bareName),
    toolsRead(outputs, ["calls"]),
  ];
  return choices.find((tools) => tools.length > 0) ?? [];
}

/** For each state that can be reached, the tools that have been called on every way into it, its own steps included. */
function surelyCalled(procedure: Procedure, gained: (checks: readonly Check[]) => string[]): Map<string, string[]> {
  const sure = new Map<string, string[]>();
  const queue = [{ name: procedure.start, tools: [] as string[] }];
  for (const { name, tools } of queue) {
    const { enter, next } = stateOf(procedure, name);
    const arriving = [...tools, ...enter.flatMap((step) => (step.kind === "call" ? step.tool : []))];
    const known = sure.get(name);
    const kept = common(known ? [known, arriving] : [arriving]);
    if (kept.length === known?.length) continue;
    sure.set(name, kept);
    queue.push(...next.map(({ to, require }) => ({ name: to, tools: [...kept, ...gained(require)] })));
  }
  return sure;
}

function called(checks: readonly Check[]): string[] {
  return checks.flatMap((check) => (check.kind === "called" && !check.if ? check.tools.map(({ text }) => text) : []));
}

function conditionsOf(checks: readonly Check[]): Expression[] {
  return checks.flatMap((check) => (check.kind === "that" ? check.expression : []));
}

function toolsRead(expressions: readonly Expression[], through = ["calls", "got"]): string[] {
  const references = expressions.flatMap((expression) => expression.references);
  return [
    ...new Set(references.flatMap(({ name, field }) => (field && through.includes(name) ? bareName(field) : []))),
  ];
}

function common(lists: readonly string[][]): string[] {
  return [...new Set(lists[0])].filter((value) => lists.every((list) => list.includes(value)));
}
