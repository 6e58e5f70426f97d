import { counted } from "../views/terminal/text.js";
import { connectAsPerson, type Printing, person, print, type Subcommand } from "./common.js";
import { duration } from "./flag-values.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .requiredOption("--before <age>", "those in which nothing has happened for this long, such as 90d", duration(0))
      .option("--dry-run", "only list them"),
  action: prune,
};

async function prune(flags: Printing & { before: number; dryRun?: boolean }): Promise<void> {
  const { before, dryRun } = flags;
  const { pruned } = await connectAsPerson().call("prune", { before, dryRun, by: person() });
  const head = `${dryRun ? "It would remove" : "Removed"} ${counted(pruned.length, "finished run")}, with the files that Pawl kept for them:`;
  print(flags, { pruned }, pruned.length > 0 ? [head, ...pruned].join("\n  ") : "No finished run is that old.");
}
