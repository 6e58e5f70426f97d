import { delegationOf, isIrreversible } from "../procedure/family.js";
import { allows, callsOnEntry, type Procedure, stateOf } from "../procedure/model.js";
import { alternatives, bareName } from "../procedure/tools.js";
import { closest } from "../protocol/suggest.js";
import type { Site } from "./abstract.js";
import { type Exploration, stepsTo } from "./explore.js";
import type { Findings, Said } from "./findings.js";
import { type Need, needOf, partsOf } from "./logic.js";
import { allowedIn, demandsOf, isCallable, isGlob, patternsOf, spellings } from "./tools.js";

/** Evidence that is needed where it can't be had. */

export function findMissingEvidence(findings: Findings, exploration: Exploration): void {
  const { procedure } = findings;
  const reported = new Set<Need>();
  const report = (site: Site, need: Need): void => {
    const { kind, name } = partsOf(need);
    const sources = sourcesOf(procedure, need);
    // What was done irreversibly outlives a retry, so an earlier state may rightly ask about it.
    const admitted = (tool: string): boolean =>
      exploration.places.some(({ moves }) => moves.some((move) => move.admitted.includes(tool)));
    if (
      kind === "tool" &&
      spellings(procedure, name).some((tool) => isIrreversible(procedure, tool) && admitted(tool)) &&
      site.path[0] === "states" &&
      hasOtherWay(site)
    )
      return;
    const place = exploration.places.find(({ item }) => item.position.state === site.state);
    // An earlier transition has always fired first, so this one is dead, and is reported as that.
    if (site.path[2] === "next" && sources.includes(site.state) && hasOtherWay(site)) return;
    const doubtful =
      !site.vital ||
      (kind === "tool" && isGlob(name) && patternsOf(procedure).some((other) => other !== name && isGlob(other)));
    const [code, said] =
      sources.length > 0
        ? ["evidence-too-early", tooEarly(site, need, sources)]
        : [kind === "tool" ? "tool-not-allowed" : "no-such-evidence", never(procedure, need, site.state)];
    findings.add(doubtful ? "warning" : "error", code, site.path, {
      ...said,
      aim: site.offset,
      steps: place && stepsTo(place),
    });
    reported.add(need);
  };
  const hasOtherWay = ({ state }: Site): boolean =>
    stateOf(procedure, state).next.some(({ id }) => exploration.taken.has(id));

  if (exploration.complete) {
    const unmet = exploration.sites.filter(({ met }) => !met);
    const vital = unmet.filter((site) => site.vital);
    // Behind a guard that never holds, much else goes unmet.
    for (const site of vital.length > 0 ? vital : unmet)
      for (const need of site.lacks) if (!isBlocked(need, site)) report(site, need);
  }
  /** Whether it is lacking only because the tool's own contract never holds, which is reported there. */
  function isBlocked(need: Need, site: Site): boolean {
    const { kind, name } = partsOf(need);
    const blocked = exploration.sites
      .filter(({ met, path }) => !met && path[0] === "tools")
      .flatMap(({ path }) => alternatives(String(path[1])));
    return kind === "tool" && site.path[0] !== "tools" && blocked.some((tool) => bareName(tool) === bareName(name));
  }

  // These need no exploring, so they are found past the bound too, and behind another fault.
  for (const { name: state, next } of procedure.states.values()) {
    for (const check of next.flatMap(({ require }) => require)) {
      const site = { path: [...check.path, check.kind], offset: 0, met: false, lacks: [], state };
      const vital = !exploration.complete && !check.if && exploration.entered.has(state);
      for (const need of demandsOf(procedure, check))
        if (!reported.has(need) && sourcesOf(procedure, need).length === 0) report({ ...site, vital }, need);
    }
  }
  for (const { expression, path, offset } of procedure.expressions) {
    for (const reference of expression.references) {
      const need = needOf(reference);
      if (!need || reported.has(need) || sourcesOf(procedure, need).length > 0) continue;
      const code = need.startsWith("tool:") ? "tool-not-allowed" : "no-such-evidence";
      findings.add("warning", code, path, { ...never(procedure, need), aim: offset + reference.offset });
    }
  }
}

/** The states in which this evidence can come about. */
function sourcesOf(procedure: Procedure, need: Need): string[] {
  const { kind, name } = partsOf(need);
  if (kind === "tool" && !isCallable(procedure, name)) return [];
  const names = kind === "tool" ? spellings(procedure, name) : [];
  const inContract = procedure.contracts.some(({ require, expect }) =>
    [...require, ...expect].some((check) => check.kind === "command" && check.command.as === name),
  );
  const states = [...procedure.states.values()].filter((state) => {
    const { enter, next } = state;
    if (kind === "children") return delegationOf(state);
    if (kind === "data") return next.some(({ on }) => on === name);
    if (kind === "ran")
      return (
        (inContract && !state.end) ||
        [...enter, ...next.flatMap(({ require }) => require)].some(
          (part) => part.kind === "command" && part.command.as === name,
        )
      );
    return names.some((tool) => allows(state, tool) || callsOnEntry(state).map(bareName).includes(bareName(tool)));
  });
  return states.map((state) => state.name);
}

function describe(need: Need): string {
  const { kind, name } = partsOf(need);
  if (kind === "tool") return `a result of ${name}`;
  return kind === "children" ? "the outcomes of child items" : `${kind}.${name}`;
}

function tooEarly({ state, since }: Site, need: Need, sources: string[]): Said {
  const when = since === undefined ? "" : ` since "${since}" was entered`;
  return {
    message: `in state "${state}" this needs ${describe(need)}${when}, and no path has that by then`,
    fix: `it comes about only in ${sources.map((name) => `"${name}"`).join(" or ")}: move this to after it, or get it earlier`,
  };
}

function never(procedure: Procedure, need: Need, state?: string): Said {
  const { kind, name } = partsOf(need);
  const head = `${state === undefined ? "" : `in state "${state}" `}this needs ${describe(need)}`;
  const states = [...procedure.states.values()];
  const steps = [...states.flatMap(({ enter }) => enter), ...procedure.checks];
  const known: Record<string, [cause: string, fix: string, names: string[]]> = {
    tool: ["no state allows that tool", `add ${name} to a state's allow`, allowedIn(procedure)],
    ran: [
      "no command is kept under that name",
      `give a command "as: ${name}"`,
      steps.flatMap((step) => (step.kind === "command" && step.command.as) || []),
    ],
    data: [
      "no transition has that name",
      `give a transition "on: ${name}"`,
      states.flatMap(({ next }) => next.flatMap(({ on }) => on ?? [])),
    ],
  };
  const [cause, fix, names] = known[kind] ?? [
    "no state hands out work",
    'give an earlier state "each" or "best_of"',
    [],
  ];
  const guess = closest(name, names);
  return {
    message: `${head}, and ${cause}`,
    fix: guess === undefined ? fix : `did you mean "${guess}"? If not, ${fix}`,
  };
}
