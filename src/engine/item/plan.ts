import type { Facts } from "../../procedure/expression/index.js";
import { delegationOf } from "../../procedure/family.js";
import { type Delegation, stateOf } from "../../procedure/model.js";
import type { PlannedChild } from "../../protocol/events.js";
import { isNumber } from "../../protocol/exact-json.js";
import { isObject, type Json, type JsonObject, own } from "../../protocol/json.js";
import { factsFor, type Subject } from "../checks/checker.js";
import { listed, quoted } from "../messages/clip.js";
import type { Decision } from "./decision.js";
import { type CheckFailure, failureOf } from "./failure.js";
import { keptKey } from "./state.js";

/** Turns a state's `each` or `best_of` into children, or says what is wrong with the plan. */

const CHILDREN_MAX = 10_000;
const CANDIDATES_MAX = 100;

export function planOf(
  decision: Decision,
  state: string,
  step: Delegation,
  facts: Facts,
): PlannedChild[] | CheckFailure {
  const extra: JsonObject = {};
  for (const [name, expression] of step.with) {
    const result = expression.evaluate(facts);
    if (!result.ok) return failureOf(result, expression.source);
    extra[name] = result.value;
  }
  const expression = step.kind === "each" ? step.of : step.n;
  const result = expression.evaluate(facts);
  if (!result.ok) return failureOf(result, expression.source);
  const { value } = result;
  if (step.kind === "best_of") {
    if (typeof value !== "number" || !Number.isInteger(value) || value < 1 || value > CANDIDATES_MAX) {
      return bad(`n is ${quoted(value)}, and must be a whole number from 1 to ${CANDIDATES_MAX}`);
    }
    return Array.from({ length: value }, (_, i) => ({
      key: String(i + 1),
      data: { ...facts.item, candidate: i + 1, ...extra },
      needs: [],
    }));
  }
  if (!Array.isArray(value)) return bad(`\`${expression.source}\` is ${quoted(value)}, not a list`);
  if (value.length > CHILDREN_MAX) return bad(`it has ${value.length} tasks, and may have ${CHILDREN_MAX}`);
  const children: PlannedChild[] = [];
  for (const [index, element] of value.entries()) {
    const child = childOf(step, element, index);
    if (typeof child === "string") return bad(child);
    children.push({ ...child, data: { ...child.data, ...extra } });
  }
  const problem = orderProblem(children, (key) => own(decision.item.kept, keptKey(state, key)) !== undefined);
  return problem ? bad(problem) : children;
}

/** A plan is judged at the transition that leads to it, while the agent can still mend it. */
export function planFailure(decision: Decision, to: string, subject: Subject): CheckFailure | undefined {
  const state = stateOf(decision.procedure, to);
  const step = delegationOf(state);
  // These steps may yet make the list, or unmake it.
  if (
    !step ||
    decision.config.observe ||
    state.enter.some(({ kind }) => kind === "command" || kind === "call" || kind === "rollback")
  )
    return undefined;
  const plan = planOf(decision, to, step, factsFor(decision, subject));
  return "cause" in plan ? plan : undefined;
}

function bad(problem: string): CheckFailure {
  return { kind: "error", code: "plan", cause: `the plan can't be run: ${problem}`, next: "send a corrected plan" };
}

function childOf(step: Delegation & { kind: "each" }, element: Json, index: number): PlannedChild | string {
  const data = isObject(element) ? element : { value: element };
  const usual = isObject(element) ? (element.key ?? element.id) : Array.isArray(element) ? undefined : element;
  const key = step.key === undefined ? (usual ?? index + 1) : own(data, step.key);
  const isKey = (candidate: unknown): boolean =>
    isNumber(candidate) ||
    (typeof candidate === "string" && /^[^\0]*\S[^\0]*$/.test(candidate) && candidate.isWellFormed());
  if (!isKey(key)) return `task ${index + 1} has no usable ${step.key ?? "key"}: ${quoted(element)}`;
  const needs = [(step.needs === undefined ? undefined : own(data, step.needs)) ?? []].flat();
  if (!needs.every(isKey)) return `the ${step.needs} of task ${quoted(String(key))} must be a list of keys`;
  return { key: String(key), data, needs: [...new Set(needs.map(String))] };
}

function orderProblem(children: readonly PlannedChild[], isDone: (key: string) => boolean): string | undefined {
  const byKey = new Map<string, PlannedChild>();
  for (const child of children) {
    if (byKey.has(child.key)) return `two tasks have the key ${quoted(child.key)}`;
    byKey.set(child.key, child);
  }
  const unmet = new Map<string, number>();
  const dependants = new Map<string, string[]>(children.map(({ key }) => [key, []]));
  for (const { key, needs } of children) {
    const unknown = needs.find((need) => !byKey.has(need) && !isDone(need));
    if (unknown !== undefined)
      return `task ${quoted(key)} has the unknown dependency ${quoted(unknown)} (the tasks are ${listed([...byKey.keys()])})`;
    unmet.set(key, needs.filter((need) => dependants.get(need)?.push(key)).length);
  }
  // Tasks are taken away as their needs are met. What can't be taken away lies on a cycle, or behind one.
  const free = [...unmet.keys()].filter((key) => unmet.get(key) === 0);
  for (const key of free) {
    unmet.delete(key);
    for (const dependant of dependants.get(key) ?? []) {
      unmet.set(dependant, (unmet.get(dependant) ?? 0) - 1);
      if (unmet.get(dependant) === 0) free.push(dependant);
    }
  }
  const path: string[] = [];
  let [key] = unmet.keys();
  for (; key !== undefined && !path.includes(key); key = byKey.get(key)?.needs.find((need) => unmet.has(need)))
    path.push(key);
  return key === undefined
    ? undefined
    : `its dependencies form a cycle: ${[...path.slice(path.indexOf(key)), key].join(" needs ")}`;
}
