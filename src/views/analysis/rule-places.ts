import { type Check, labelOf } from "../../procedure/checks.js";
import type { Path } from "../../procedure/document.js";
import type { Expression } from "../../procedure/expression/index.js";
import { once } from "../../procedure/family.js";
import type { Procedure } from "../../procedure/model.js";
import type { ToolPattern } from "../../procedure/tools.js";
import type { Rule } from "../../protocol/analysis.js";

/** The rules that refusals name by id: their words, and their places in the file. */

export interface PlacedRule extends Rule {
  /** The same in another revision, where its id may differ. */
  identity: string;
  check?: Check;
  /** What it evaluates, if it is no check. */
  expressions: Expression[];
  /** What gets past it, where the procedure's author wrote it in order to refuse something. */
  guards?: { tool: ToolPattern; result?: true } | { from: string; on: string; to: string };
}

const EXCERPT_MAX = 15;

export const rulesOf = once((procedure) => new Map([...allRules(procedure)].map((rule) => [rule.id, rule])));

/** An id that the file lacks is one of Pawl's own rules. */
export function ruleOf(procedure: Procedure, id: string): PlacedRule {
  return rulesOf(procedure).get(id) ?? { id, label: id, identity: id, expressions: [] };
}

/** The id under which a refusal that names no rule is counted. */
export function ownRule(code = "refused"): string {
  return `Pawl's own rule: ${code.replace("_", " ")}`;
}

export function shown({ id, label, file, line }: Rule): Rule {
  return { id, label, file, line };
}

/** Its line, and those that are indented under it. */
export function excerptOf({ file }: Procedure, { line }: Rule): string[] {
  if (line === undefined) return [];
  const [first = "", ...rest] = file.text.split(/\r?\n/).slice(line - 1, line - 1 + EXCERPT_MAX);
  const indent = first.search(/\S/);
  const end = rest.findIndex((text) => text.search(/\S/) <= indent);
  return [first, ...(end < 0 ? rest : rest.slice(0, end))].map((text) => text.slice(indent));
}

function* allRules({ contracts, states, file, syntax }: Procedure): Generator<PlacedRule> {
  const rule = (path: Path, owner: string, text: string, more?: Partial<PlacedRule>): PlacedRule => {
    const label = `${owner}: ${text.replace(/\s+/g, " ").trim()}`;
    const { line } = file.locate(path, "key");
    const identity = JSON.stringify([syntax.name, label, more?.check?.if?.source]);
    return { id: path.join("."), label, file: file.name, line, identity, expressions: [], ...more };
  };
  const checks = (all: Check[], owner: string, guards?: PlacedRule["guards"]): PlacedRule[] =>
    all.map((check) =>
      rule(check.path, owner, labelOf(check), { check, guards: check.kind === "approval" ? undefined : guards }),
    );
  yield rule(["limits"], "each item", "limits");
  for (const { tool, bind, require, expect, error, calls } of contracts) {
    const at = (key: string): Path => ["tools", tool.text, key];
    const bound = `bind ${[...bind.keys()].join(", ")}`;
    if (bind.size > 0) yield rule(at("bind"), tool.text, bound, { expressions: [...bind.values()], guards: { tool } });
    if (calls !== undefined) yield rule(at("limits"), tool.text, `at most ${calls} calls`, { guards: { tool } });
    if (error) yield rule(at("error"), tool.text, `error ${error.source}`, { expressions: [error] });
    yield rule(at("irreversible"), tool.text, "irreversible");
    yield rule(at("once"), tool.text, "once");
    yield* checks(require, tool.text, { tool });
    yield* checks(expect, `the result of ${tool.text}`, { tool, result: true });
  }
  for (const { name, next } of states.values()) {
    yield rule(["states", name, "allow"], name, "the tools that it allows");
    yield rule(["states", name, "next"], name, "its ways out");
    yield rule(["states", name, "limits"], name, "limits");
    for (const i of [syntax.states[name]?.enter ?? []].flat().keys())
      yield rule(["states", name, "enter", i], name, `step ${i + 1} on entry`);
    for (const { path, on, to, submit, require } of next) {
      // A transition that fires by itself refuses nothing.
      const guards = on === undefined ? undefined : { from: name, on, to };
      if (submit) yield rule([...path, "submit"], `${name} → ${to}`, "its data fits a schema", { guards });
      yield* checks(require, `${name} → ${to}`, guards);
    }
  }
}
