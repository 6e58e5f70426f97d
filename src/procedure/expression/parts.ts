import type { ASTNode } from "@marcbachmann/cel-js";
import { Compiler, childrenOf, type Expression, ExpressionError, treeOf } from "./index.js";

/** The parts of expressions that have a value of their own, for showing a person what a guard saw. */

export interface Part extends Expression {
  /** The same, but that a list or a map gives only its size, in a list of one. */
  measured: Expression;
}

const PARTS_MAX = 24;

/** In reading order, each after what holds it. A `let` is followed by its own parts. */
export function partsOf(
  expressions: readonly Expression[],
  lets: ReadonlyMap<string, Expression>,
  servers: readonly string[],
): Part[] {
  const compiler = new Compiler([...lets.keys()], servers);
  for (const [name, { source }] of lets) compiler.compile(source, name);
  const parts = new Map<string, Part>();

  /** A part that reads a macro's variable has no value by itself, and one that reads nothing has no news. */
  const add = (source: string): boolean => {
    try {
      const part = compiler.compile(source);
      const measured = compiler.compile(`[${source}].map(v, type(v) == list || type(v) == map ? [size(v)] : v)[0]`);
      if (part.references.length > 0) parts.set(source, { ...part, measured });
      return true;
    } catch (error) {
      if (error instanceof ExpressionError) return false;
      throw error;
    }
  };
  const visit = (node: ASTNode): void => {
    const source = balanced(node).replace(/\s*\n\s*/g, " ");
    if (node.op === "value" || parts.has(source) || parts.size >= PARTS_MAX) return;
    const stands = add(source);
    const defined = node.op === "id" && lets.get(node.args);
    if (defined) visit(treeOf(defined));
    // What `has` asks for may be absent, and the record that a field is read from may be huge.
    if (node.op === "call" && node.args[0] === "has") return;
    if (stands && node.op === "." && !readsLet(node)) return;
    for (const inner of childrenOf(node)) visit(inner);
  };
  const readsLet = (node: ASTNode): boolean =>
    node.op === "." ? readsLet(node.args[0]) : node.op === "id" && lets.has(node.args);
  for (const expression of expressions) visit(treeOf(expression));
  return [...parts.values()];
}

/** A node's range leaves out the brackets around its first and last operands. */
function balanced({ input, start, end }: ASTNode): string {
  const text = input.slice(start, end);
  let [depth, lowest] = [0, 0];
  for (const [mark] of text.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g, "").matchAll(/[()]/g)) {
    depth += mark === "(" ? 1 : -1;
    lowest = Math.min(lowest, depth);
  }
  return "(".repeat(-lowest) + text + ")".repeat(depth - lowest);
}
