import type { ASTNode } from "@marcbachmann/cel-js";
import { childrenOf, type Expression, MACROS, type Reference, treeOf } from "../procedure/expression/index.js";
import type { Procedure } from "../procedure/model.js";

/** What can be said of an expression when all that is known is which evidence exists, and not what it says. */

/** `tool:NAME`, `ran:NAME`, `data:NAME` or `children:`. */
export type Need = `${"tool" | "ran" | "data" | "children"}:${string}`;

/** Sets of these bits are what an expression may come to. A value that is not a boolean counts as either. */
export const [TRUE, FALSE, MISSING] = [1, 2, 4];
export const EITHER = TRUE | FALSE;

export type Logic =
  | { op: "known"; outcomes: number }
  | { op: "need" | "has"; need: Need }
  /** `all` reads each part, and then may come to anything. */
  | { op: "and" | "or" | "not" | "if" | "all"; parts: Logic[] };

const ANY: Logic = { op: "known", outcomes: EITHER };
const COMPARED_WITH_NONE: Record<string, (count: number) => boolean> = {
  ">": (count) => count < 0,
  ">=": (count) => count <= 0,
  "<": (count) => count > 0,
  "<=": (count) => count >= 0,
  "==": (count) => count === 0,
  "!=": (count) => count !== 0,
};
const known = new WeakMap<Expression, Logic>();

export function logicOf(procedure: Procedure, expression: Expression): Logic {
  const logic = known.get(expression) ?? translate(procedure, expression);
  known.set(expression, logic);
  return logic;
}

export function outcomes(root: Logic, exists: (need: Need) => boolean, memo = new Map<Logic, number>()): number {
  if (root.op === "known") return root.outcomes;
  if ("need" in root) {
    if (root.op === "need") return exists(root.need) ? EITHER : MISSING;
    // Any edit may void a command's outcome.
    return !exists(root.need) ? FALSE : root.need.startsWith("ran:") ? EITHER : TRUE;
  }
  const outcomesOf = (part: Logic): number => outcomes(part, exists, memo);
  const result = memo.get(root) ?? combine(root.op, root.parts.map(outcomesOf));
  memo.set(root, result);
  return result;
}

/** All the evidence that it asks about. */
export function mentions(root: Logic): Need[] {
  const nodes = new Set([root]);
  for (const node of nodes) for (const part of "parts" in node ? node.parts : []) nodes.add(part);
  return [...new Set([...nodes].flatMap((node) => ("need" in node ? node.need : [])))];
}

/** The evidence without which it can't come to `wanted`, whatever else there is. */
export function demands(root: Logic, wanted: number): Need[] {
  const all = mentions(root);
  const lacks = (need: Need): boolean => !(outcomes(root, (other) => other !== need) & wanted);
  return all.filter((need) => lacks(need) && (outcomes(root, () => true) & wanted) !== 0);
}

export function partsOf(need: Need): { kind: string; name: string } {
  const colon = need.indexOf(":");
  return { kind: need.slice(0, colon), name: need.slice(colon + 1) };
}

function combine(op: "and" | "or" | "not" | "if" | "all", parts: number[]): number {
  const [a = 0, b = 0, c = 0] = parts;
  const not = (set: number): number => (set & MISSING) | (set & TRUE && FALSE) | (set & FALSE && TRUE);
  switch (op) {
    case "not":
      return not(a);
    case "and":
      // As in CEL, a side that is false settles it even if the other is missing.
      return (a & b & TRUE) | ((a | b) & FALSE) | (a !== FALSE && b !== FALSE ? (a | b) & MISSING : 0);
    case "or":
      return not(combine("and", [not(a), not(b)]));
    case "if":
      return (a & MISSING) | (a & TRUE && b) | (a & FALSE && c);
    case "all":
      return parts.includes(MISSING) ? MISSING : parts.reduce((set, part) => set | (part & MISSING), EITHER);
  }
}

function translate(procedure: Procedure, expression: Expression): Logic {
  /** The name at the root of `got.x` or `calls.shop.x`. */
  const referenceOf = (node: ASTNode): Reference | undefined =>
    node.op === "." || node.op === "[]"
      ? referenceOf(node.args[0])
      : expression.references.find(({ offset }) => node.op === "id" && offset === node.start);
  /** The tool whose calls a list is made from, so that it is empty without them. */
  const sourceOf = (node: ASTNode | undefined): Need | undefined => {
    if (node?.op === "rcall") return ["map", "filter"].includes(node.args[0]) ? sourceOf(node.args[1]) : undefined;
    const { name, field } = (node && referenceOf(node)) ?? {};
    const direct = node?.op === "." && field?.endsWith(node.args[1]);
    return name === "calls" && direct ? `tool:${field}` : undefined;
  };
  const subjectOf = (node: ASTNode, name: string): ASTNode | undefined => {
    if (node.op === "call" && node.args[0] === name) return node.args[1][0];
    return node.op === "rcall" && node.args[0] === name ? node.args[1] : undefined;
  };
  const unlessEmpty = (need: Need, otherwise: boolean): Logic => ({
    op: "if",
    parts: [{ op: "has", need }, ANY, { op: "known", outcomes: otherwise ? TRUE : FALSE }],
  });

  function walk(node: ASTNode): Logic {
    const op = ({ "&&": "and", "||": "or", "!_": "not", "?:": "if" } as const)[node.op as string];
    if (op) return { op, parts: childrenOf(node).map(walk) };
    if (node.op === "value") return node.args === true ? { op: "known", outcomes: TRUE } : ANY;
    if (node.op === "id") return named(referenceOf(node));
    const tested = subjectOf(node, "has");
    if (tested && referenceOf(tested)?.tested) {
      const need = needOf(referenceOf(tested));
      if (need) return { op: "has", need };
    }
    const [latest, searched] = [sourceOf(subjectOf(node, "last")), sourceOf(subjectOf(node, "exists"))];
    if (latest) return { op: "need", need: latest };
    if (searched) return unlessEmpty(searched, false);
    const children = childrenOf(node);
    const [left, right] = children;
    const [counted, compare] = [left && sourceOf(subjectOf(left, "size")), COMPARED_WITH_NONE[node.op]];
    if (counted && compare && right?.op === "value") return unlessEmpty(counted, compare(Number(right.args)));
    // A macro's body is not read at all when its list is empty.
    const read = node.op === "rcall" && MACROS.includes(node.args[0]) ? [node.args[1]] : children;
    const parts = read.map(walk).filter((part) => part.op !== "known");
    return parts.length > 0 ? { op: "all", parts } : ANY;
  }

  function named(reference: Reference | undefined): Logic {
    const through = reference && procedure.lets.get(reference.name);
    if (through) return logicOf(procedure, through);
    const need = reference?.name === "calls" ? undefined : needOf(reference);
    return need ? { op: "need", need } : ANY;
  }

  return walk(treeOf(expression));
}

export function needOf(reference: Reference | undefined): Need | undefined {
  const { name, field } = reference ?? {};
  if (name === "children" || name === "winner") return reference?.tested ? undefined : "children:";
  if (field === undefined) return undefined;
  if (name === "got" || name === "calls") return `tool:${field}`;
  return name === "ran" || name === "data" ? `${name}:${field}` : undefined;
}
