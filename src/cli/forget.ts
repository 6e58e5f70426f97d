import { listed } from "../engine/messages/clip.js";
import { InputError } from "../protocol/errors.js";
import { counted, oneLine } from "../views/terminal/text.js";
import { connectAsPerson, type Printing, person, print, type Subcommand } from "./common.js";
import { duration } from "./flag-values.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--before <age>", "in place of a key: every item that ended longer ago than this", duration(0))
      .option("--run <run>", "by default, every run of this workspace"),
  action: forget,
};

async function forget(key: string | undefined, flags: Printing & { before?: number; run?: string }): Promise<void> {
  const { before, run } = flags;
  if ((key === undefined) === (before === undefined))
    throw new InputError("give either the key of an item or --before AGE");
  const operator = connectAsPerson();
  const latest = await operator.call("latest", { folder: process.cwd() });
  // An erasure can't be taken back, so it never falls to another folder's runs.
  if (run === undefined && !latest?.here)
    throw new InputError("this folder has no run. Name one with --run; `pawl runs` lists them.");
  const outcome = await operator.call("forget", { run, workspace: latest?.workspace, key, before, by: person() });
  const { erased, elsewhere, reused, checkpoints } = outcome;
  const named = (items: typeof reused): string =>
    oneLine(listed(items.map((item) => `${item.key} in run ${item.run}`)));
  const lines = [
    ...erased.map(
      ({ run, count }) => `Erased ${key === undefined ? counted(count, "item") : oneLine(key)} in run ${run}.`,
    ),
    erased.length === 0 && "No item ended that long ago.",
    elsewhere.length > 0 && `These runs have that key too, and were left as they are: ${listed(elsewhere)}`,
    reused.length > 0 && `These items repeated one of its calls, and keep their copy of that: ${named(reused)}`,
    checkpoints.length > 0 &&
      `These failed or unfinished items keep their checkpoints, which have the workspace's files as they were: ${named(checkpoints)}`,
  ];
  print(flags, outcome, lines.filter(Boolean).join("\n"));
}
