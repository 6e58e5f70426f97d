import { reachableFrom } from "../lint/structure.js";
import type { Check } from "../procedure/checks.js";
import type { Expression, Facts } from "../procedure/expression/index.js";
import { fallbacksOf } from "../procedure/fallbacks.js";
import { family, procedureOf } from "../procedure/family.js";
import {
  contractsFor,
  type EnterStep,
  type Procedure,
  readsOf,
  type State,
  stateOf,
  type Transition,
  withLets,
} from "../procedure/model.js";
import { bareName } from "../procedure/tools.js";
import { InputError } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import {
  type Answer,
  answerName,
  FINISH,
  FINISH_ANSWER,
  isReadByOutput,
  OUTPUTS,
  outputNeedsPawl,
  outputsAnswer,
  transitionAnswers,
} from "./answers.js";

/** What faithful work on one item is, read from a procedure. Every condition is scored by the same one. */
export interface Rubric {
  /** The tools that settle an item. Some may be those of `answers.ts`. */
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
  if (procedure.commit)
    throw new InputError("eval would commit each trial to your repository. Take `commit` out for it.");
  const byPawl = outputNeedsPawl(procedure);
  const tools = byPawl ? [] : decisionTools(procedure, states);
  const named = byPawl || tools.length > 0 ? [] : decisionTransitions(procedure, states);
  const decisions = byPawl ? [OUTPUTS] : [...tools, ...new Set(named.map(({ on = "" }) => answerName(on)))];
  const decides = (transition: Transition): boolean =>
    named.includes(transition) ||
    [...called(transition.require), ...toolsRead(conditionsOf(transition.require))].some((tool) =>
      tools.includes(bareName(tool)),
    );
  const sure = surelyCalled(procedure, (way) => [...called(way.require), ...(decides(way) ? [DECIDED] : [])]);
  const atEnd = calledByEnd(procedure, sure);
  const contracted = tools.map((tool) => contractsOf(procedure, tool).flatMap(({ require }) => require));
  const deciding = states.flatMap(({ name, next }) =>
    next
      .filter((way) => sure.has(name) && decides(way))
      .map((way) => [...(sure.get(name) ?? []), ...(named.includes(way) ? called(way.require) : [])]),
  );
  const step = (tool: string): boolean => tool !== DECIDED && !decisions.includes(bareName(tool));
  const first = deciding.length > 0 ? [...common(deciding), ...common(contracted.map(called))] : atEnd;
  const before = [...new Set(first)].filter(step);
  const argued = conditionsOf(contracted.flat()).filter(readsArguments);
  const records = before.filter((tool) => toolsRead(argued, ["calls"]).includes(bareName(tool)));
  // What is done irreversibly rests on the result, and not the result on it.
  const lookups = before.filter((tool) => !records.includes(tool) && !(byPawl && isIrreversible(procedure, tool)));
  const quiet = !byPawl && !atEnd.includes(DECIDED);
  return {
    decisions: quiet ? [...decisions, FINISH] : decisions,
    lookups,
    records,
    others: atEnd.filter((tool) => step(tool) && !lookups.includes(tool) && !records.includes(tool)),
  };
}

/** The tools that stand for what the agent would have said to Pawl. A procedure whose tools say it all needs none. */
export function answersOf(procedure: Procedure, { decisions }: Rubric): Answer[] {
  if (decisions.includes(OUTPUTS)) return [outputsAnswer(procedure)];
  const all = transitionAnswers(procedure);
  if (decisions.includes(FINISH)) return [...all, FINISH_ANSWER];
  const read = readsOf(procedure, [...procedure.output.values()]).some(({ name }) => name === "data");
  return read ? all : [];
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
  const irreversible = (tool: string): boolean => isIrreversible(procedure, tool);
  const outputs = withLets(procedure, [...procedure.output.values()]);
  const argued = toolsRead(outputs.filter(readsArguments), ["calls"]);
  const counted = toolsRead(outputs, ["calls"]);
  const choices = [
    toolsRead(outputs).filter(irreversible),
    needed.filter((tool) => irreversible(tool) && !/[*?]/.test(tool)).map(bareName),
    argued,
    // Several that every item needs are lookups, and no choice.
    counted.length === 1 || counted.some((tool) => !needed.includes(tool)) ? counted : [],
  ];
  const submits = states.some(({ next }) => next.some((way) => isReadByOutput(procedure, way)));
  return choices.slice(0, submits ? 3 : 4).find((tools) => tools.length > 0) ?? [];
}

/** The named transitions of the last states that have one which `output` reads. */
function decisionTransitions(procedure: Procedure, states: readonly State[]): Transition[] {
  const deciding = states.filter(({ next }) => next.some((way) => isReadByOutput(procedure, way)));
  const leads = (from: string, to: string): boolean => reachableFrom(procedure, from, false).has(to);
  const last = deciding.filter(({ name }) =>
    deciding.every((other) => !leads(name, other.name) || leads(other.name, name)),
  );
  const answers = transitionAnswers(procedure).map(({ on }) => on);
  return last.flatMap(({ name, next }) =>
    next.filter((way) => answers.includes(way.on) && (isReadByOutput(procedure, way) || !leads(way.to, name))),
  );
}

function isIrreversible(procedure: Procedure, tool: string): boolean {
  return contractsOf(procedure, tool).some((contract) => contract.irreversible);
}

/** For each state that can be reached, the tools that have been called on every way into it, its own steps included. */
function surelyCalled(procedure: Procedure, gained: (transition: Transition) => string[]): Map<string, string[]> {
  const sure = new Map<string, string[]>();
  const queue = [{ name: procedure.start, tools: [] as string[] }];
  for (const { name, tools } of queue) {
    const state = stateOf(procedure, name);
    const arriving = [...tools, ...state.enter.flatMap((step) => calledOnEntry(procedure, step))];
    const known = sure.get(name);
    const kept = common(known ? [known, arriving] : [arriving]);
    if (kept.length === known?.length) continue;
    sure.set(name, kept);
    queue.push(...state.next.map((way) => ({ name: way.to, tools: [...kept, ...gained(way)] })));
    queue.push(...fallbacksOf(procedure, state).map(({ to }) => ({ name: to, tools })));
  }
  return sure;
}

/** A plan may have no tasks, but a `best_of` has an attempt. */
function calledOnEntry(procedure: Procedure, step: EnterStep): string[] {
  if (step.kind === "call") return [step.tool];
  if (step.kind !== "best_of") return [];
  const child = procedureOf(procedure, step.procedure);
  if (family(child).includes(procedure)) return [];
  return calledByEnd(
    child,
    surelyCalled(child, ({ require }) => called(require)),
  );
}

function calledByEnd({ states }: Procedure, sure: ReadonlyMap<string, string[]>): string[] {
  const ends = [...states.values()].filter(
    ({ name, end, mayStop }) => (end === "done" || mayStop === "done") && sure.has(name),
  );
  return common(ends.map(({ name }) => sure.get(name) ?? []));
}

function readsArguments({ source }: Expression): boolean {
  return /\.args\b/.test(source);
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
