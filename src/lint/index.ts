import { columnFaults } from "../load/prepare.js";
import { ProcedureError } from "../procedure/diagnostics.js";
import { family } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import type { Item } from "../protocol/items.js";
import type { JsonObject } from "../protocol/json.js";
import { findIdleContracts } from "./contracts.js";
import { findMissingEvidence } from "./evidence.js";
import { findHiddenExits } from "./exit-codes.js";
import { type Exploration, explore } from "./explore.js";
import { type Finding, Findings } from "./findings.js";
import { findOpenShells, findUnbound } from "./loopholes.js";
import { findClaims, findShortcuts } from "./shortcuts.js";
import { findCycles, findDeadEnds } from "./structure.js";
import { findTypeErrors } from "./types.js";

/** Moves that are tried in each file: by `pawl check`, and before a run, which must start at once. */
const BOUND = 50_000;
const BOUND_BEFORE_RUN = 1_000;

export interface CheckOptions {
  /** Without them, columns are not checked. */
  items?: readonly Item[];
  params?: JsonObject;
  bound?: number;
  /** The full names of the servers' tools, if they have been asked. */
  served?: readonly string[];
  /** Further searches, for each file. */
  more?: (findings: Findings) => void;
}

export interface Checked {
  findings: Finding[];
  explored: { positions: number; moves: number; bound: number; complete: boolean };
}

/** Finds what is wrong with a procedure that compiles, and with those that it hands work to. */
export function checkProcedure(root: Procedure, options: CheckOptions = {}): Checked {
  const { bound = BOUND } = options;
  const explored = { positions: 0, moves: 0, bound, complete: true };
  const all = family(root).flatMap((procedure) => {
    const { findings, exploration } = findFaults(procedure, procedure === root ? options : {}, bound);
    const complete = findShortcuts(findings, exploration) && exploration.complete;
    findClaims(findings, exploration);
    if (procedure === root) findUnbound(findings);
    findOpenShells(findings);
    options.more?.(findings);
    findIdleRules(findings, options.served);
    if (!complete) {
      findings.add("warning", "bound", ["states"], {
        message: exploration.complete
          ? "there are too many routes to compare them all, so a shortcut may be missed"
          : `the search stopped at its bound of ${bound} moves, so faults may be missed`,
        fix: `${exploration.complete ? "" : "raise --bound, or "}hand part of the work to a child procedure`,
        aim: "key",
      });
    }
    explored.positions += exploration.places.length - 1;
    explored.moves += exploration.moves;
    explored.complete &&= complete;
    return findings.all.toSorted((a, b) => a.at.line - b.at.line || a.at.column - b.at.column);
  });
  return { findings: all, explored };
}

/** Throws a ProcedureError if the procedure is certain to break a run. */
export function demandSound(root: Procedure, items: readonly Item[] | undefined, params: JsonObject): void {
  const errors = family(root)
    .flatMap(
      (procedure) => findFaults(procedure, procedure === root ? { items, params } : {}, BOUND_BEFORE_RUN).findings.all,
    )
    .filter(({ severity }) => severity === "error");
  if (errors.length > 0) throw new ProcedureError(errors);
}

/** Rules that hold nothing back. A run would pass them in silence, so its start warns of them too. */
export function idleRules(root: Procedure, served?: readonly string[]): Finding[] {
  return family(root).flatMap((procedure) => findIdleRules(new Findings(procedure), served).all);
}

function findIdleRules(findings: Findings, served?: readonly string[]): Findings {
  findIdleContracts(findings, served);
  findHiddenExits(findings);
  return findings;
}

/** The searches that can find an error. */
function findFaults(
  procedure: Procedure,
  { items, params = procedure.params }: CheckOptions,
  bound: number,
): { findings: Findings; exploration: Exploration } {
  const findings = new Findings(procedure);
  const exploration = explore(procedure, bound);
  findMissingEvidence(findings, exploration);
  findCycles(findings, exploration);
  findDeadEnds(findings, exploration);
  findTypeErrors(findings, items ?? [], params);
  for (const fault of items ? columnFaults(procedure, items) : []) findings.keep({ ...fault, severity: "error" });
  return { findings, exploration };
}
