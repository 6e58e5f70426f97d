import { hash } from "node:crypto";
import type { ASTNode } from "@marcbachmann/cel-js";
import { messageOf } from "../../protocol/errors.js";
import { numberOf } from "../../protocol/exact-json.js";
import { suggest } from "../../protocol/suggest.js";
import { HELPERS, regex } from "./functions.js";

/** A fault in an expression's text, at an offset into it. */
export class ExpressionError extends Error {
  constructor(
    message: string,
    readonly fix: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** A name that an expression reads, with its field where that is written out: `got.get_order`, `item.id`. */
export interface Reference {
  name: string;
  field?: string;
  /** Whether `has()` asks for it, so that its absence is expected. */
  tested: boolean;
  offset: number;
}

export interface Vocabulary {
  names: readonly string[];
  servers: readonly string[];
  /** The CEL library's own functions and methods. */
  standard: readonly string[];
}

const EVIDENCE = ["got", "calls", "ran", "data"];
const CALL_VALUES = ["result", "args"];
const DEPTH_MAX = 250;
export const MACROS = ["all", "exists", "exists_one", "map", "filter"];
const CONVERSIONS = ["string", "double", "int", "type"];
const TYPES = ["bool", "string", "double", "list", "map", "null_type"];
/** Standard methods that take whole numbers, and the first argument that is one. */
const WHOLE_FROM: Record<string, number> = { substring: 0, indexOf: 1, lastIndexOf: 1, split: 1 };

/**
 * Turns a parsed expression into CEL that has one number type and reads every name through the scope `_s`.
 * The library can't have its operators replaced, so those that differ become calls.
 */
export function rewrite(root: ASTNode, vocabulary: Vocabulary): { source: string; references: Reference[] } {
  const references: Reference[] = [];
  /** Each variable of a macro that is read, by its place among those in scope. */
  const localsRead: number[] = [];
  const quote = JSON.stringify;
  const apply = (name: string, ...args: string[]): string => `_apply(${quote(name)}, [${args.join(", ")}])`;

  let depth = 0;

  function emit(node: ASTNode, locals: readonly string[]): string {
    if (++depth > DEPTH_MAX)
      throw new ExpressionError(`it nests more than ${DEPTH_MAX} deep`, "name its parts under let", node.start);
    const text = spell(node, locals);
    depth--;
    return text;
  }

  function spell(node: ASTNode, locals: readonly string[]): string {
    const child = (inner: ASTNode): string => emit(inner, locals);
    switch (node.op) {
      case "value":
        return literal(node);
      case "id":
        return name(node, locals);
      case ".":
      case "[]":
        return access(node, locals, false);
      case "call":
        return call(node, node.args[0], undefined, node.args[1], locals);
      case "rcall":
        return call(node, node.args[0], node.args[1], node.args[2], locals);
      case "list":
        return `dyn([${node.args.map(child).join(", ")}])`;
      case "map":
        return `dyn({${node.args.map(([key, value]) => `${child(key)}: ${child(value)}`).join(", ")}})`;
      case "?:":
        return `(${child(node.args[0])} ? dyn(${child(node.args[1])}) : dyn(${child(node.args[2])}))`;
      case "!_":
      case "-_":
        return `(${node.op[0]}${child(node.args)})`;
      case "==":
      case "!=":
      case "/":
      case "%":
      case "in":
        return apply(node.op, ...node.args.map(child));
      case "+":
        return `_cost(${child(node.args[0])} + ${child(node.args[1])})`;
      case ".?":
      case "[?]":
        throw new ExpressionError("optional access is not supported", "test the field with has()", node.start);
      default:
        return `(${child(node.args[0])} ${node.op} ${child(node.args[1])})`;
    }
  }

  function name(node: ASTNode & { op: "id" }, locals: readonly string[]): string {
    const id = node.args;
    if (locals.includes(id)) {
      localsRead.push(locals.lastIndexOf(id));
      return id;
    }
    if (vocabulary.names.includes(id)) {
      references.push({ name: id, tested: false, offset: node.start });
      return `_name(_s, ${quote(id)})`;
    }
    if (id === "int") return "double";
    if (TYPES.includes(id)) return id;
    const fix = `${suggest(id, [...locals, ...vocabulary.names])} (text needs quotes inside the expression: "'${id}'")`;
    throw new ExpressionError(`unknown name "${id}"`, fix, node.start);
  }

  function access(node: ASTNode & { op: "." | "[]" }, locals: readonly string[], tested: boolean): string {
    let base = node.args[0];
    let field = fieldOf(node);
    const isRoot = (candidate: ASTNode, names: readonly string[]): candidate is ASTNode & { op: "id" } =>
      candidate.op === "id" && names.includes(candidate.args) && !locals.includes(candidate.args);
    // `got.shop.get_order` names one tool.
    if (
      field &&
      base.op === "." &&
      isRoot(base.args[0], ["got", "calls"]) &&
      vocabulary.servers.includes(base.args[1])
    ) {
      field = `${base.args[1]}.${field}`;
      base = base.args[0];
    }
    const key = node.op === "[]" && field === undefined ? emit(node.args[1], locals) : quote(field);
    if (!isRoot(base, vocabulary.names)) return apply(tested ? "has" : "at", emit(base, locals), key);
    references.push({ name: base.args, field, tested, offset: base.start });
    if (EVIDENCE.includes(base.args)) return `${tested ? "_holds" : "_evidence"}(_s, ${quote(base.args)}, ${key})`;
    return apply(tested ? "has" : "at", `_name(_s, ${quote(base.args)})`, key);
  }

  /** A body that reads a call's values, and nothing from outside, is evaluated once for each call. See per-call.ts. */
  function macroBody(node: ASTNode, variable: string, locals: readonly string[]): string {
    const [namesBefore, localsBefore] = [references.length, localsRead.length];
    const body = emit(node, [...locals, variable]);
    const closed = references.length === namesBefore && localsRead.slice(localsBefore).every((i) => i >= locals.length);
    const readsCall = CALL_VALUES.some((field) => body.includes(apply("at", variable, quote(field))));
    if (!closed || !readsCall) return body;
    const id = quote(hash("sha256", `${variable} ${body}`, "base64url"));
    const args = `dyn(${variable}), ${id}`;
    // The meter is read first, in whatever order the library evaluates arguments.
    const evaluate = `[_steps()].map(_before, _remember(${args}, _before, dyn(${body})))[0]`;
    return `(_remembered(${args}) ? _recall(${args}) : ${evaluate})`;
  }

  function call(
    node: ASTNode,
    id: string,
    receiver: ASTNode | undefined,
    args: ASTNode[],
    locals: readonly string[],
  ): string {
    const [first, ...rest] = args;
    if (id === "has" && (first?.op === "." || first?.op === "[]")) return access(first, locals, true);
    if (receiver && MACROS.includes(id) && first?.op === "id") {
      const path = id === "map" && rest.length === 1 && rest[0] && pathFrom(first.args, rest[0]);
      // Taking one field of every row is most of what a guard over many pages does, and the library is slow at it.
      if (path && !CALL_VALUES.includes(path[0] ?? ""))
        return apply("pluck", emit(receiver, locals), ...path.map((field) => quote(field)));
      const body = rest.map((arg) => macroBody(arg, first.args, locals));
      return `dyn(_cost(${emit(receiver, locals)}).${id}(${first.args}, ${body.join(", ")}))`;
    }
    const values = args.map((arg) => emit(arg, locals));
    const subject = receiver && emit(receiver, locals);
    const helper = Object.hasOwn(HELPERS, id) ? HELPERS[id] : undefined;
    if (helper) {
      const all = subject ? [subject, ...values] : values;
      const [min, max] = helper.arity;
      if (all.length < min || all.length > max) {
        throw new ExpressionError(
          `${id}() got ${all.length} arguments`,
          `give it ${min === max ? min : `${min} to ${max}`}`,
          node.start,
        );
      }
      if (id === "matches") checkPattern(args.at(-1));
      return apply(id, ...all);
    }
    if (!vocabulary.standard.includes(id)) {
      const known = [...Object.keys(HELPERS), ...vocabulary.standard, ...MACROS];
      throw new ExpressionError(`unknown function "${id}"`, suggest(id, [...new Set(known)]), node.start);
    }
    if (CONVERSIONS.includes(id) && !subject && values.length === 1) return apply(id, ...values);
    if (id === "duration") return `duration(${apply("hours", ...values)})`;
    const typed = values.map((value, i) => (i >= (WHOLE_FROM[id] ?? Infinity) ? `int(${value})` : value));
    return apply("number", `${subject ? `_text(${subject}).` : ""}${id}(${typed.join(", ")})`);
  }

  return { source: emit(root, []), references };
}

function literal(node: ASTNode & { op: "value" }): string {
  const value = node.args;
  const written = node.input.slice(node.start, node.end);
  if (typeof value !== "bigint" && typeof value !== "number") return `(${written})`;
  const exact =
    typeof value === "bigint" ? numberOf(String(value)) : /^[1-9]\d*\.\d+$/.test(written) ? numberOf(written) : value;
  return typeof exact === "number" ? exact.toExponential() : `_apply("long", ["${exact}"])`;
}

function fieldOf(node: ASTNode & { op: "." | "[]" }): string | undefined {
  if (node.op === ".") return node.args[1];
  const index = node.args[1];
  return index.op === "value" && typeof index.args === "string" ? index.args : undefined;
}

/** The fields that lead from a variable to `node`, if that is all that it is. */
function pathFrom(variable: string, node: ASTNode): string[] | undefined {
  if (node.op === "id") return node.args === variable ? [] : undefined;
  if (node.op !== "." && node.op !== "[]") return undefined;
  const [field, path] = [fieldOf(node), pathFrom(variable, node.args[0])];
  return field === undefined || !path ? undefined : [...path, field];
}

function checkPattern(node: ASTNode | undefined): void {
  if (node?.op !== "value" || typeof node.args !== "string") return;
  try {
    regex(node.args);
  } catch (error) {
    throw new ExpressionError(
      messageOf(error),
      "use RE2 syntax, which has no look-around or back-references",
      node.start,
    );
  }
}
