import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Operator } from "../client/operator.js";
import type { Saved, Why } from "../protocol/analysis.js";
import { InputError } from "../protocol/errors.js";
import { whyText } from "../views/terminal/analysis.js";
import { oneLine, typed } from "../views/terminal/text.js";
import { connect, type Printing, print, runMeant, type Subcommand } from "./common.js";
import { wholeNumber } from "./flag-values.js";
import { DEFAULT_FILE } from "./procedure-file.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--run <run>", "by default, this workspace's latest")
      .option("--seq <n>", "the refusal's event; by default, the item's latest refusal", wholeNumber(1))
      .option("--save", "add the attempt, up to that refusal, to the procedure's scenarios"),
  action: why,
};

async function why(key: string, flags: Printing & { run?: string; seq?: number; save?: boolean }): Promise<void> {
  const operator = connect();
  const run = await runMeant(operator, flags.run);
  const found = await operator.page("why", { run, key, seq: flags.seq });
  if (flags.save) await save(operator, run, found, flags);
  else print(flags, found, whyText(run, found));
}

async function save(operator: Operator, run: string, { key, seq, cause }: Why, flags: Printing): Promise<void> {
  const { sources, source, workspace } = await operator.call("definition", { run });
  const [procedure = join(workspace, DEFAULT_FILE)] = sources;
  if (sources.length === 0 && !existsSync(procedure))
    throw new InputError(
      "this run was started with --do, so it has no file for scenarios to stand beside. Give `pawl init` the same flags, and try again.",
    );
  const { saveScenario } = await import("../scenarios/save.js");
  const scenario = await operator.page("scenario", { run, key, seq });
  const saved: Saved = saveScenario(procedure, source, scenario, `In run ${run}: ${oneLine(cause, 300)}`);
  const lines = [
    `${saved.added ? "Added to" : "It is already in"} ${saved.file}: ${oneLine(saved.name)}`,
    saved.problem === undefined
      ? "If that step should go through, take out its `refused` or `rejected`, and edit the procedure until this passes:"
      : `It does not pass under the run's procedure: ${oneLine(saved.problem)}`,
    `  pawl test ${typed(procedure)}`,
  ];
  print(flags, saved, lines.join("\n"));
}
