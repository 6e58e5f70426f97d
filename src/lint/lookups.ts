import { isIrreversible } from "../procedure/family.js";
import { boundArguments, contractsFor, type Procedure, type State } from "../procedure/model.js";
import { bareName, toolPattern } from "../procedure/tools.js";
import { partsOf } from "../protocol/arguments.js";
import { isBuiltIn } from "../protocol/tools.js";
import type { Findings } from "./findings.js";
import type { Catalog } from "./live.js";
import { isGlob, spellings } from "./tools.js";

/** States whose calls Pawl could make itself, with no model request. */

export function findModelFree(findings: Findings, catalog?: Catalog): void {
  const { procedure } = findings;
  if (Object.keys(procedure.servers).length === 0) return;
  for (const state of procedure.states.values()) {
    const tools = dueIn(state);
    if (tools.length === 0 || !tools.every((tool) => isSettled(procedure, tool, catalog))) continue;
    const unless = catalog ? "" : ", if they take no other arguments";
    findings.add("hint", "needs-no-model", ["states", state.name], {
      message: `state "${state.name}" needs no model: bind settles the arguments of ${tools.join(" and ")}${unless}`,
      fix: `have Pawl make the calls, with enter: [${tools.map((tool) => `{ call: ${tool} }`).join(", ")}]`,
      aim: "key",
    });
  }
}

/** The calls that every way out of the state needs, if nothing else is asked of the agent there. */
function dueIn({ next, mayStop, enter }: State): string[] {
  const checks = next.flatMap(({ require }) => require);
  if (mayStop || next.some(({ on }) => on !== undefined) || checks.some((check) => check.if)) return [];
  const [first = [], ...others] = next.map(({ require }) =>
    require.flatMap((check) => (check.kind === "called" ? check.tools.map(({ text }) => text) : [])),
  );
  const due = [...new Set(first)].filter((tool) => !enter.some((step) => step.kind === "call" && step.tool === tool));
  return others.flat().every((tool) => first.includes(tool)) ? due : [];
}

function isSettled(procedure: Procedure, tool: string, catalog?: Catalog): boolean {
  if (isBuiltIn(tool) || isGlob(tool)) return false;
  const names = catalog ? [...catalog.keys()].filter(toolPattern(tool).matches) : spellings(procedure, tool);
  return names.some((name) => {
    const bound = boundArguments(procedure, name);
    if (isIrreversible(procedure, name)) return false;
    if (catalog) return Object.keys(partsOf(catalog.get(name)?.inputSchema).properties).every((key) => bound.has(key));
    const guarded = contractsFor(procedure, name).some(({ require, expect }) => require.length + expect.length > 0);
    // An expression that reads the list of its calls wants their arguments, or several of them.
    const listed = procedure.expressions.some(({ expression }) =>
      expression.references.some(({ name, field = "" }) => name === "calls" && bareName(field) === bareName(tool)),
    );
    return bound.size > 0 && !guarded && !listed;
  });
}
