import { resolve } from "node:path";
import { InputError } from "../protocol/errors.js";
import { keptList, restoredText } from "../views/terminal/kept.js";
import { connect, connectAsPerson, type Printing, person, print, runMeant, type Subcommand } from "./common.js";

export interface RestoreFlags extends Printing {
  run?: string;
  list?: boolean;
  copy?: string;
  to?: string;
}

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--run <run>", "by default, this workspace's latest")
      .option("--list", "only list the copies")
      .option("--copy <id>", "by default, the item's latest")
      .option("--to <folder>", "write the files there, and leave the workspace alone"),
  action: restore,
};

/** Gets back what a rollback took out, a merge left behind, or a discarded attempt had made. */
async function restore(key: string | undefined, flags: RestoreFlags): Promise<void> {
  const listing = flags.list || key === undefined;
  if (listing && (flags.copy !== undefined || flags.to !== undefined))
    throw new InputError("--copy and --to go with an item's key, and not with --list");
  const operator = listing ? connect() : connectAsPerson();
  const run = await runMeant(operator, flags.run);
  if (listing) {
    const copies = await operator.call("kept", { run, key });
    return print(flags, copies, keptList(copies, run));
  }
  const to = flags.to === undefined ? undefined : resolve(flags.to);
  const restored = await operator.call("restore", { run, key, copy: flags.copy, to, by: person() });
  print(flags, restored, restoredText(restored, run));
}
