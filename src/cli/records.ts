import { InputError } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import type { LedgerRecord } from "../protocol/operator.js";
import { table } from "../views/terminal/table.js";
import { moment, oneLine } from "../views/terminal/text.js";
import { connect, connectAsPerson, type Printing, person, print, type Subcommand } from "./common.js";
import { wholeNumber } from "./flag-values.js";
import { choosing } from "./flags.js";

type Flags = Printing & { name?: string; item?: string; run?: string; limit: number };

export const subcommand: Subcommand = {
  flags: (command) =>
    choosing(command, ["list", "clear"])
      .option("--name <name>", "only those of this tool or quota")
      .option("--item <key>", "only this item's")
      .option("--run <run>", "only this run's")
      .option("--limit <n>", "how many to list, the latest first", wholeNumber(1, 100_000), 100),
  action: (action, id, words, flags) => (action === "clear" ? clear(id, words, flags) : list(flags)),
};

async function list(flags: Flags): Promise<void> {
  const { name, item: key, run, limit } = flags;
  const records = await connect().call("records", { name, key, run, limit });
  const head = ["id", "when (UTC)", "kind", "name", "values", "status or amount", "run", "item"];
  const more =
    records.length === limit ? "\nThere may be more: raise --limit, or narrow it with --name, --item or --run." : "";
  print(
    flags,
    records,
    records.length > 0 ? table([head, ...records.map(rowOf)]) + more : "There are no such records.",
  );
}

async function clear(id: string | undefined, words: string[], flags: Printing): Promise<void> {
  const reason = words.join(" ").trim();
  if (id === undefined || !reason)
    throw new InputError("give the record's id and a reason, which is logged: pawl records clear ID REASON");
  const record = await connectAsPerson().call("clearRecord", { id, reason, by: person() });
  const effect = record.kind === "once" ? "That call may now run again." : `Its ${record.amount} no longer counts.`;
  print(flags, record, `Cleared the record of ${oneLine(record.name)} from run ${record.run}. ${effect}`);
}

function rowOf({ id, at, kind, name, values, status, amount, run, key }: LedgerRecord): string[] {
  const shown = values ? oneLine(values.map((value) => stringify(value)).join(", "), 60) : "(erased)";
  return [id, moment(at), kind, name, shown, status ?? amount ?? "", run, key ?? "(pruned)"];
}
