import { expressionsOf } from "../procedure/checks.js";
import { isIrreversible } from "../procedure/family.js";
import { type Allow, allows, type Contract, type Procedure, readsOf } from "../procedure/model.js";
import { bareName } from "../procedure/tools.js";
import { isBuiltIn } from "../protocol/tools.js";
import type { Findings } from "./findings.js";
import { asked, isGlob, spellings, toolsIn } from "./tools.js";

/** Rules that restrain less than they seem to. */

/** Patterns under which the agent can run a program of its own. */
const ANY_PROGRAM =
  /^(\*|(ba|z|da)?sh( -c)? \*|(node|ruby|perl)( -e)? \*|python[\d.]*( -c)? \*|(env|xargs|eval|npx) \*)$/;

export function findUnbound(findings: Findings): void {
  const { procedure } = findings;
  if (!procedure.items && procedure.columns.length === 0) return;
  const needed = toolsIn(asked(procedure)).map(bareName);
  const tied = procedure.contracts.filter((contract) => tiesToItem(procedure, contract));
  const named = new Map<string, string>();
  for (const state of procedure.states.values()) {
    const listed = state.allow.map(({ tool }) => tool.text);
    // What a glob lets in is known only where something else names it.
    const within = [...needed, ...procedure.contracts.map(({ tool }) => tool.text)].filter(
      (text) => !isGlob(text) && spellings(procedure, text).some((tool) => allows(state, tool)),
    );
    for (const text of [...within, ...listed])
      if (text !== "*" && !isBuiltIn(text) && !named.has(text)) named.set(text, state.name);
  }
  const loose = [...named].filter(([text]) => {
    const tools = spellings(procedure, text);
    const matters =
      tied.length === 0 || needed.includes(bareName(text)) || tools.some((tool) => isIrreversible(procedure, tool));
    return matters && !tied.some(({ tool }) => tools.some(tool.matches));
  });
  const [first] = loose;
  if (!first) return;
  const column = procedure.items?.key ?? procedure.columns[0]?.name ?? "value";
  const own = procedure.syntax.states[first[1]]?.allow;
  findings.add("warning", "unbound-call", own ? ["states", first[1], "allow"] : ["allow"], {
    message: `nothing binds ${loose.map(([text]) => text).join(", ")} to the item, so a call made for another item would count for this one`,
    fix: `under tools, give each a bind such as { ${column}: item.${column} }`,
  });
}

function tiesToItem(procedure: Procedure, { bind, require, expect }: Contract): boolean {
  const sources = (expressions: Parameters<typeof readsOf>[1]): string[] =>
    readsOf(procedure, expressions).map(({ name }) => name);
  if (sources([...bind.values()]).some((name) => ["item", "got", "calls", "ran"].includes(name))) return true;
  return [...require, ...expect].some(
    (check) =>
      check.kind === "grounded" ||
      (check.kind === "called" && check.same.length > 0) ||
      sources(expressionsOf(check)).includes("item"),
  );
}

export function findOpenShells(findings: Findings): void {
  const { states, syntax, contracts } = findings.procedure;
  const entries = (allow: Allow[], tool: string): Allow[] => allow.filter((entry) => entry.tool.matches(tool));
  const editsSomewhere = [...states.values()].some((state) => allows(state, "edit"));
  const ruled = (tool: string): boolean =>
    contracts.some((contract) => contract.tool.matches(tool) && contract.require.length + contract.bind.size > 0);
  for (const { name, allow, next } of states.values()) {
    const open = entries(allow, "shell").some(
      ({ only }) =>
        !only ||
        only.some((rule) => rule !== "readonly" && rule.length === 1 && ANY_PROGRAM.test(String(rule[0]).trim())),
    );
    const edits = entries(allow, "edit");
    const restricted = edits.length > 0 ? edits.every(({ only }) => only) || ruled("edit") : editsSomewhere;
    const caught =
      next.length > 0 &&
      next.every(
        ({ require, to }) =>
          states.get(to)?.end === "failed" || require.some(({ kind }) => kind === "unchanged" || kind === "changes"),
      );
    if (!open || !restricted || caught || ruled("shell")) continue;
    findings.add("warning", "open-shell", syntax.states[name]?.allow ? ["states", name, "allow"] : ["allow"], {
      message: `state "${name}" restricts edits, and its unrestricted shell can write any file`,
      fix: 'narrow the shell, as in { shell: [readonly, "npm test *"] }, or require "changes" on the way out',
      steps: ["shell: sed -i … FILE"],
    });
  }
}
