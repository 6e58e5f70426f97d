import { connect, type Printing, print, runMeant, type Subcommand } from "./common.js";
import { wholeNumber } from "./flag-values.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--run <run>", "by default, this workspace's latest")
      .option("--attempt <n>", "by default, the item's latest", wholeNumber(1)),
  action: diff,
};

async function diff(key: string, flags: Printing & { run?: string; attempt?: number }): Promise<void> {
  const operator = connect();
  const run = await runMeant(operator, flags.run);
  const { attempt, patch } = await operator.call("diff", { run, key, attempt: flags.attempt });
  const bytes = Buffer.from(patch, "base64");
  if (flags.json) print(flags, { run, key, attempt, patch: bytes.toString() }, "");
  else if (bytes.length > 0) process.stdout.write(bytes);
  else console.error(`Attempt ${attempt} changed nothing.${attempt > 1 ? " --attempt N shows an earlier one." : ""}`);
}
