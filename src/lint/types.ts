import type { ASTNode } from "@marcbachmann/cel-js";
import { expressionsOf } from "../procedure/checks.js";
import { childrenOf, type Expression, treeOf } from "../procedure/expression/index.js";
import { isNumber } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import { isObject, type Json, type JsonObject, objectOf, own } from "../protocol/json.js";
import { suggest } from "../protocol/suggest.js";
import type { Findings } from "./findings.js";

/** Type errors that are certain, going by the items, the params and the schemas in the file. Types are JSON Schemas. */

type Type = JsonObject & { type?: Json };

const of = (type: string, more: JsonObject = {}): Type => ({ type, ...more });
const closed = (properties: JsonObject): Type => of("object", { properties, additionalProperties: false });
const [TEXT, NUMBER, BOOLEAN, UNKNOWN] = [of("string"), of("number"), of("boolean"), {} as Type];
const OUTCOME = closed({ exit: NUMBER, stdout: TEXT, stderr: TEXT, json: UNKNOWN });
const RETURNS: Record<string, Type> = Object.fromEntries([
  ...["size", "sum", "count", "abs", "round", "double", "int"].map((name) => [name, NUMBER]),
  ...["has", "near", "matches", "contains", "startsWith", "endsWith", "all", "exists", "exists_one"].map((name) => [
    name,
    BOOLEAN,
  ]),
  ...["string", "trim", "lowerAscii", "upperAscii", "substring", "join"].map((name) => [name, TEXT]),
  ["timestamp", of("timestamp")],
]);
const WORDS: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  timestamp: "a timestamp",
};
const CONVERT = "convert one side with double(), string() or timestamp(), or give the column a type under items.types";

export function findTypeErrors(findings: Findings, items: readonly Item[], params: JsonObject): void {
  const { procedure } = findings;
  const roots: Record<string, Type> = {
    item: of("object", {
      properties: Object.fromEntries(procedure.columns.map(({ name }) => [name, columnType(items, name)])),
    }),
    params: of("object", {
      properties: Object.fromEntries(Object.entries(params).map(([name, value]) => [name, typeOf(value)])),
    }),
    now: of("timestamp"),
    data: of("object", { properties: submitted(findings) }),
  };
  const types = new Map<Expression, Type>();

  function infer(expression: Expression): Type {
    const known = types.get(expression);
    if (known) return known;
    const { path = [], offset = 0 } = procedure.expressions.find((entry) => entry.expression === expression) ?? {};
    const report = (node: ASTNode, message: string, fix: string): void => {
      // An expression that asks for a type may be ready for either.
      if (!/\btype\(/.test(expression.source))
        findings.add("error", "type-error", path, { message, fix, aim: offset + node.start });
    };
    const text = (node: ASTNode): string => `\`${expression.source.slice(node.start, node.end).trim()}\``;
    const demand = (node: ASTNode, type: Type, wanted: string): void => {
      const kind = kindOf(type);
      if (kind && kind !== wanted)
        report(
          node,
          `${text(node)} is ${WORDS[kind]}, where ${WORDS[wanted]} is needed`,
          wanted === "boolean" ? "compare it with something, or give the column a type under items.types" : CONVERT,
        );
    };

    function walk(node: ASTNode): Type {
      if (node.op === "value") return typeOf(typeof node.args === "bigint" ? 0 : (node.args as Json));
      if (node.op === "id") {
        const { name = "" } = expression.references.find((reference) => reference.offset === node.start) ?? {};
        const through = procedure.lets.get(name);
        if (through) return infer(through);
        return ["ran", "got", "calls"].includes(name) ? { root: name } : (own(roots, name) ?? UNKNOWN);
      }
      if (node.op === "call" && node.args[0] === "has") return BOOLEAN;
      const children = childrenOf(node);
      const parts = children.map(walk);
      const [a = UNKNOWN, b = UNKNOWN, c = UNKNOWN] = parts;
      const each = (wanted: string): Type => {
        for (const [i, child] of children.entries()) demand(child, parts[i] ?? UNKNOWN, wanted);
        return of(wanted);
      };
      const kinds = [kindOf(a), kindOf(b)];
      const clash = kinds.includes("string") && (kinds.includes("number") || kinds.includes("timestamp"));
      switch (node.op) {
        case ".":
          return field(node, a, node.args[1]);
        case "call":
        case "rcall":
          if (node.args[0] === "last" && isObject(a.items)) return a.items;
          return ["abs", "round", "near"].includes(node.args[0])
            ? each("number") && (RETURNS[node.args[0]] ?? UNKNOWN)
            : (own(RETURNS, node.args[0]) ?? UNKNOWN);
        case "&&":
        case "||":
        case "!_":
          return each("boolean");
        case "*":
        case "/":
        case "%":
          return each("number");
        case "?:":
          demand(node.args[0], a, "boolean");
          return kindOf(b) === kindOf(c) && !isObject(b.properties) ? { type: b.type ?? null } : UNKNOWN;
        case "+":
        case "-":
          if (clash)
            report(node, `${text(node)} mixes ${WORDS[kinds[0] ?? ""]} with ${WORDS[kinds[1] ?? ""]}`, CONVERT);
          return kinds[0] === kinds[1] && (kinds[0] === "number" || kinds[0] === "string") ? of(kinds[0]) : UNKNOWN;
        case "==":
        case "!=":
        case "<":
        case "<=":
        case ">":
        case ">=":
          if (clash)
            report(node, `${text(node)} compares ${WORDS[kinds[0] ?? ""]} with ${WORDS[kinds[1] ?? ""]}`, CONVERT);
          else if (kinds.includes("string") && kinds.includes("boolean"))
            findings.add("warning", "type-error", path, {
              message: `${text(node)} compares text with true or false, and they are never equal`,
              fix: "give the column a type under items.types, or put the word in quotes",
              aim: offset + node.start,
            });
          return BOOLEAN;
        default:
          return node.op === "in" ? BOOLEAN : node.op === "list" ? of("array") : UNKNOWN;
      }
    }

    function field(node: ASTNode, base: Type, name: string): Type {
      if (base.root === "ran") return OUTCOME;
      if (base.root === "got") return resultType(findings, name);
      if (base.root === "calls")
        return name in procedure.servers || procedure.library.size > 1
          ? UNKNOWN
          : of("array", { items: closed({ args: UNKNOWN, result: UNKNOWN, seq: NUMBER }) });
      const properties = objectOf(base.properties);
      const type = own(properties, name);
      const kind = kindOf(base);
      if (kind && kind !== "object")
        report(
          node,
          `${text(node)} reads a field of ${WORDS[kind]}`,
          kind === "array"
            ? "take one element first, as with last()"
            : "remove the field, or give the column the type json under items.types",
        );
      else if (type === undefined && base.additionalProperties === false && !base.patternProperties)
        report(node, `${text(node)} reads a field that is never there`, suggest(name, Object.keys(properties)));
      return isObject(type) ? type : UNKNOWN;
    }

    const tree = treeOf(expression);
    const type = walk(tree);
    if (conditions.has(expression)) demand(tree, type, "boolean");
    types.set(expression, type);
    return type;
  }

  const conditions = new Set([
    ...procedure.checks.flatMap((check) => (check.kind === "that" ? expressionsOf(check) : (check.if ?? []))),
    ...procedure.contracts.flatMap(({ error }) => error ?? []),
  ]);
  for (const { expression } of procedure.expressions) infer(expression);
}

function kindOf({ type }: Type): string | undefined {
  return type === "integer" ? "number" : typeof type === "string" && type in WORDS ? type : undefined;
}

function typeOf(value: Json | undefined): Type {
  if (value === null || value === undefined) return UNKNOWN;
  return of(Array.isArray(value) ? "array" : isNumber(value) ? "number" : typeof value);
}

function columnType(items: readonly Item[], name: string): Type {
  const first = typeOf(items[0] && own(items[0].data, name));
  return items.every(({ data }) => typeOf(own(data, name)).type === first.type) ? first : UNKNOWN;
}

/** What each `data.NAME` holds, where only one transition can have set it. */
function submitted({ procedure }: Findings): JsonObject {
  const all = [...procedure.states.values()].flatMap(({ next }) => next);
  const sole = all.filter(({ on }) => all.filter((other) => other.on === on).length === 1);
  return {
    ...Object.fromEntries(sole.map(({ on, submit }) => [on, submit?.json ?? UNKNOWN])),
    stop: closed({ text: TEXT }),
  };
}

/** Only results that fit a contract's schema become evidence. */
function resultType({ procedure }: Findings, tool: string): Type {
  const checks = procedure.contracts.filter((contract) => contract.tool.text === tool).flatMap(({ expect }) => expect);
  const check = checks.find(({ kind, if: condition }) => kind === "schema" && !condition);
  return check?.kind === "schema" ? check.schema.json : UNKNOWN;
}
