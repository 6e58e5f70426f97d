import { Option } from "commander";
import { ITEM_STATUSES } from "../protocol/events.js";
import { resultsTable, writeResults } from "../views/terminal/results.js";
import { exitCodeOf } from "../views/terminal/status.js";
import { allResults, connect, type Printing, print, runMeant, type Subcommand } from "./common.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--out <file>", "write them as .csv, .tsv, .json or .jsonl")
      .addOption(new Option("--status <status>", "only the items with this status").choices(ITEM_STATUSES)),
  action: results,
};

async function results(run: string | undefined, flags: Printing & { out?: string; status?: string }): Promise<number> {
  const operator = connect();
  const status = await operator.call("status", { run: await runMeant(operator, run) });
  const rows = (await allResults(operator, status.run)).filter((row) => row.status === (flags.status ?? row.status));
  if (flags.out) await writeResults(flags.out, rows);
  print(
    flags,
    rows,
    flags.out ? `Wrote ${rows.length} results to ${flags.out}.` : flags.json ? "" : resultsTable(rows),
  );
  return exitCodeOf(status);
}
