import { readItems } from "../items/read.js";
import { counted } from "../views/terminal/text.js";
import { connectAsPerson, type Printing, person, print, runMeant, type Subcommand } from "./common.js";

export const subcommand: Subcommand = {
  flags: (command) => command.requiredOption("--items <file>", "the items: a table, JSON, or one on each line"),
  action: add,
};

async function add(name: string | undefined, flags: Printing & { items: string }): Promise<void> {
  const operator = connectAsPerson();
  const { run, spec, wanted, required } = await operator.call("intake", { run: await runMeant(operator, name) });
  const place = { baseDir: process.cwd(), workspace: process.cwd(), env: process.env };
  const items = await readItems({ ...spec, from: flags.items }, place, wanted, { mayBeEmpty: true, required });
  const { added, known } = await operator.call("add", { run, items, by: person() });
  // A feeder may not ask how the run stands.
  const stopped = added > 0 && !operator.token && (await operator.call("status", { run })).status === "incomplete";
  const lines = [
    `Added ${counted(added, "item")} to run ${run}.`,
    known > 0 && `It had ${known} of the keys already, and those items are as they were.`,
    stopped && `To carry on: pawl resume ${run}`,
  ];
  print(flags, { added, known }, lines.filter(Boolean).join(" "));
}
