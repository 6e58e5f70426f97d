import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import { messageOf } from "../../protocol/errors.js";
import { LongNumber } from "../../protocol/exact-json.js";
import type { Json } from "../../protocol/json.js";
import { charged, isOverspent, STEPS_MAX, startMeter, stepsTaken } from "./cost.js";
import { computed } from "./defer.js";
import { HELPERS, OPERATORS } from "./functions.js";
import { ARITHMETIC, order } from "./long.js";
import { isRemembered, recall, remember } from "./per-call.js";
import { ExpressionError, type Reference, rewrite } from "./rewrite.js";
import { type Facts, type Program, Scope } from "./scope.js";
import { asMap, fromCel, MissingEvidence } from "./values.js";

export { ExpressionError, MACROS, type Reference } from "./rewrite.js";
export type { AcceptedCall, Facts } from "./scope.js";

export type Evaluation<T = Json> = { ok: true; value: T } | { ok: false; missing: boolean; problem: string };

export interface Expression {
  source: string;
  references: Reference[];
  evaluate(facts: Facts): Evaluation;
}

/** The names that no `let` may have. `changes` came later than the first release, so a `let` may hide it. */
export const BUILT_IN_NAMES = [
  "item",
  "params",
  "now",
  "got",
  "calls",
  "ran",
  "data",
  "args",
  "result",
  "children",
  "winner",
  "needs",
  "output",
];

const LENGTH_MAX = 50_000;

const parser = new Environment({ unlistedVariablesAreDyn: true, homogeneousAggregateLiterals: false });
const standard = [...new Set(parser.getDefinitions().functions.map(({ name }) => name))];
// Rewriting makes an expression several times larger, so only the user's own text is held to the parser's limits.
const limits = { maxAstNodes: 2_000_000, maxDepth: 2_000 };
const runtime = new Environment({ homogeneousAggregateLiterals: false, limits })
  .registerType("Scope", Scope)
  .registerVariable("_s", "Scope")
  .registerFunction("_name(Scope, string): dyn", (scope: Scope, name: string) => scope.name(name))
  .registerFunction("_holds(Scope, string, string): dyn", (scope: Scope, kind: string, key: string) =>
    scope.holds(kind, key),
  )
  .registerFunction("_evidence(Scope, string, string): dyn", (scope: Scope, kind: string, key: string) =>
    scope.evidence(kind, key),
  )
  .registerFunction("_cost(dyn): dyn", (value: unknown) => {
    charged(asMap(value) ?? value);
    return value;
  })
  .registerFunction("_text(dyn): dyn", (value: unknown) => (typeof value === "string" ? charged(value) : value))
  .registerFunction("_remembered(dyn, string): bool", isRemembered)
  .registerFunction("_recall(dyn, string): dyn", recall)
  .registerFunction("_steps(): double", stepsTaken)
  .registerFunction("_remember(dyn, string, double, dyn): dyn", remember)
  .registerFunction("_apply(string, dyn): dyn", (name: string, args: unknown[]) =>
    (HELPERS[name]?.run ?? OPERATORS[name])?.(...args),
  );

runtime
  .registerType("long", LongNumber)
  .registerOperator("-long: dyn", (value: LongNumber) => ARITHMETIC["-"](0, value));
for (const [left, right] of [
  ["long", "long"],
  ["long", "double"],
  ["double", "long"],
]) {
  const signs = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };
  for (const [operator, holding] of Object.entries(signs))
    runtime.registerOperator(`${left} ${operator} ${right}`, (a, b) => holding.includes(Math.sign(order(a, b))));
  for (const operator of ["+", "-", "*"] as const)
    runtime.registerOperator(`${left} ${operator} ${right}: dyn`, ARITHMETIC[operator]);
}

/** The tree of an expression that has compiled, as it was written. */
export function treeOf({ source }: Expression): ASTNode {
  return parser.parse(source).ast;
}

export function childrenOf(node: ASTNode): ASTNode[] {
  const nested = node.op === "value" ? [] : [node.args as unknown].flat(2);
  return nested.filter((arg): arg is ASTNode => typeof arg === "object" && arg !== null && "op" in arg);
}

/** Compiles the expressions of one procedure, which share its `let` names. */
export class Compiler {
  private readonly lets = new Map<string, Program>();
  private readonly letSources: Record<string, string> = {};
  private readonly names: string[];

  constructor(
    letNames: readonly string[],
    private readonly servers: readonly string[],
  ) {
    this.names = [...new Set([...BUILT_IN_NAMES, "changes", ...letNames])];
  }

  /** Throws an ExpressionError. With `letName`, other expressions read the value under that name. */
  compile(source: string, letName?: string): Expression {
    if (source.length > LENGTH_MAX)
      throw new ExpressionError(`it is longer than ${LENGTH_MAX} characters`, "name its parts under let", 0);
    try {
      const rewritten = rewrite(parser.parse(source).ast, { names: this.names, servers: this.servers, standard });
      const parsed = runtime.parse(rewritten.source);
      const { error } = parsed.check();
      if (error) throw new ExpressionError(error.summary, "check the types of the operands and arguments", 0);
      const program: Program = (scope) => parsed({ _s: scope });
      if (letName) this.lets.set(letName, program);
      if (letName) this.letSources[letName] = source;
      const evaluate = (facts: Facts): Evaluation => {
        const outcome = computed(
          facts,
          () => run(program, new Scope(facts, this.lets)),
          () => ({ kind: "expression", source, lets: this.letSources, servers: this.servers }),
        );
        return "value" in outcome ? outcome.value : { ok: false, missing: false, problem: outcome.problem };
      };
      return { source, references: rewritten.references, evaluate };
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      throw new ExpressionError(
        error.summary,
        "write a CEL expression: ==, &&, || and !, with text in quotes",
        error.range?.start ?? 0,
      );
    }
  }
}

function run(program: Program, scope: Scope): Evaluation {
  let outcome: Evaluation;
  startMeter();
  try {
    outcome = { ok: true, value: fromCel(program(scope)) };
  } catch (error) {
    const problem = error instanceof Error && "summary" in error ? String(error.summary) : messageOf(error);
    outcome = { ok: false, missing: error instanceof MissingEvidence, problem: inPlainWords(problem) };
  }
  // CEL lets `||`, `all` and `exists` swallow an error, and this one must not be swallowed.
  if (isOverspent())
    return { ok: false, missing: false, problem: `it is too costly: it takes over ${STEPS_MAX} steps` };
  return outcome;
}

function inPlainWords(problem: string): string {
  return problem
    .replace(/^no such overload: (.*)/, "cannot compute $1")
    .replace(/dyn<(\w+)>/g, "$1")
    .replace(/\bdouble\b(?!\()/g, "number");
}
