import type { Location } from "../procedure/diagnostics.js";
import type { Path } from "../procedure/document.js";
import { fallbacksOf } from "../procedure/fallbacks.js";
import { family } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import { play } from "./play.js";
import type { readScenarios } from "./syntax.js";

export interface Tested {
  scenarios: Array<{ name: string; passed: boolean; problem?: string } & Location>;
  /** A check is covered once it has been seen both to hold and to fail. */
  coverage: Record<"states" | "transitions" | "checks", { covered: number; total: number }>;
  uncovered: Array<Location & { message: string }>;
}

/** The file of scenarios that belongs to a procedure. */
export function scenariosFile(procedure: string): string {
  return procedure.replace(/(\.[^./\\]+)?$/, ".test.yaml");
}

export function testProcedure(root: Procedure, suites: ReadonlyArray<ReturnType<typeof readScenarios>>): Tested {
  const seen = new Map(family(root).map((procedure) => [procedure, new Set<string>()]));
  const scenarios = suites.flatMap(({ file, scenarios }) =>
    scenarios.map((scenario, i) => {
      const { failure, entered } = play(root, scenario, (procedure, id, held) =>
        seen.get(procedure)?.add(`${id} ${held}`),
      );
      for (const [procedure, state] of entered) seen.get(procedure)?.add(`state ${state}`);
      const at = file.locate(["scenarios", i, ...(failure?.path ?? [])]);
      return { name: scenario.name, passed: !failure, problem: failure?.problem, ...at };
    }),
  );
  const coverage = {
    states: { covered: 0, total: 0 },
    transitions: { covered: 0, total: 0 },
    checks: { covered: 0, total: 0 },
  };
  const uncovered: Tested["uncovered"] = [];
  for (const [procedure, marks] of seen) {
    const count = (kind: keyof typeof coverage, path: Path, gap: string | false): void => {
      coverage[kind].total++;
      if (gap) uncovered.push({ ...procedure.file.locate(path, kind === "states" ? "key" : 0), message: gap });
      else coverage[kind].covered++;
    };
    for (const { name, next } of procedure.states.values()) {
      count("states", ["states", name], !marks.has(`state ${name}`) && `state "${name}" is never entered`);
      for (const { id, path, to } of next)
        count(
          "transitions",
          path,
          !marks.has(`${id} true`) && `the transition from "${name}" to "${to}" is never taken`,
        );
    }
    const fallbacks = [...procedure.states.values()].flatMap((state) => fallbacksOf(procedure, state));
    for (const { id, path, to } of new Map(fallbacks.map((arrow) => [arrow.id, arrow])).values())
      count("transitions", path, !marks.has(`${id} true`) && `this else, to "${to}", is never taken`);
    for (const { id, path, kind } of procedure.checks) {
      const [held, failed] = [marks.has(`${id} true`), marks.has(`${id} false`)];
      count(
        "checks",
        path,
        !(held && failed) && `this "${kind}" check ${held ? "never fails" : failed ? "never holds" : "is never tried"}`,
      );
    }
  }
  return { scenarios, coverage, uncovered };
}
