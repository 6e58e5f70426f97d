import { InputError } from "../protocol/errors.js";
import { asReleased } from "../protocol/event-versions.js";
import { stringify } from "../protocol/exact-json.js";
import { STORE_LOG } from "../protocol/store-events.js";
import { logLine, storeLogLine, verdict } from "../views/terminal/log.js";
import { connect, type Printing, print, runMeant, type Subcommand } from "./common.js";

export interface LogFlags extends Printing {
  item?: string;
  verify?: boolean;
  store?: boolean;
  head?: string;
}

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--item <key>", "only this item's")
      .option("--store", "the state folder's own log: users, cleared records and pruned runs")
      .option("--verify", "check the hash chain, and name the first event that was altered")
      .option("--head <hash>", "also check that the chain holds this hash, which was kept earlier"),
  action: log,
};

async function log(name: string | undefined, flags: LogFlags): Promise<number> {
  if (flags.store && (name ?? flags.item) !== undefined) throw new InputError("--store goes with no run and no --item");
  if (flags.verify || flags.head !== undefined) return verify(flags.store ? STORE_LOG.id : name, flags);
  const operator = connect();
  if (flags.store) {
    const events = await operator.call("storeLog", {});
    print(flags, events, events.map(storeLogLine).join("\n") || "Nothing has been logged yet.");
    return 0;
  }
  const run = await runMeant(operator, name);
  // Written a page at a time, since a long run's log doesn't fit in memory.
  let separator = "[\n";
  for await (const page of operator.log(run, flags.item)) {
    const lines = page.flatMap((entry) => {
      if (!flags.json) return logLine(entry)?.concat("\n") ?? [];
      const line = separator + stringify({ seq: entry.seq, item: entry.item, ...asReleased(entry.event) });
      separator = ",\n";
      return line;
    });
    await new Promise((written) => process.stdout.write(lines.join(""), written));
  }
  if (flags.json) console.log(separator === ",\n" ? "\n]" : "[]");
  return 0;
}

async function verify(run: string | undefined, flags: LogFlags): Promise<number> {
  const head = flags.head?.trim().toLowerCase();
  if (flags.item !== undefined) throw new InputError("--verify checks a whole run, so it can't go with --item");
  if (head !== undefined && !/^[0-9a-f]{64}$/.test(head))
    throw new InputError("--head takes the 64 hex digits that `pawl log --verify` or a report gave");
  const operator = connect();
  const found = await operator.page("verify", { run: await runMeant(operator, run), head });
  print(flags, found, verdict(found, head !== undefined));
  return found.ok ? 0 : 1;
}
