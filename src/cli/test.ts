import { existsSync } from "node:fs";
import { load, readText } from "../load/prepare.js";
import type { Location } from "../procedure/diagnostics.js";
import { scenariosFile, testProcedure } from "../scenarios/index.js";
import { readScenarios } from "../scenarios/syntax.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { procedureFile } from "./procedure-file.js";

export const subcommand: Subcommand = {
  flags: (command) => command.option("--strict", "exit 1 unless every state, transition and check is covered"),
  action: test,
};

function test(named: string | undefined, more: string[], flags: Printing & { strict?: boolean }): number {
  // A file of scenarios leads to its procedure, as well as the other way round.
  const file = procedureFile(named?.replace(/\.test(\.yaml)$/, "$1"));
  const { procedure } = load({ procedure: { file }, workspace: process.cwd() });
  const files = more.length > 0 ? more : [scenariosFile(file)].filter((path) => existsSync(path));
  const tested = testProcedure(
    procedure,
    files.map((path) => readScenarios(path, readText(path, path))),
  );
  const { scenarios, coverage, uncovered } = tested;
  const failed = scenarios.filter(({ passed }) => !passed);
  const place = ({ file, line, column }: Location): string => `${file}:${line}:${column}`;
  const covered = Object.entries(coverage).map(([kind, { covered, total }]) => `${covered} of ${total} ${kind}`);
  const lines = [
    ...scenarios.map((scenario) =>
      scenario.passed
        ? `ok      ${scenario.name}`
        : `FAILED  ${scenario.name}\n        ${place(scenario)}: ${scenario.problem}`,
    ),
    ...(failed.length === 0 ? uncovered.map((gap) => `${place(gap)}: ${gap.message}`) : []),
    `${scenarios.length - failed.length} passed, ${failed.length} failed. Covered: ${covered.join(", ")}.`,
  ];
  const none = `There are no scenarios for ${file}. Write them in ${files[0] ?? scenariosFile(file)}.`;
  print(flags, tested, scenarios.length > 0 ? lines.join("\n") : none);
  return scenarios.length === 0 || failed.length > 0 || (flags.strict && uncovered.length > 0) ? 1 : 0;
}
