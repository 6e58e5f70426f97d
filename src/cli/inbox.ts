import type { InboxEntry } from "../protocol/operator.js";
import { describeWait } from "../views/terminal/remedies.js";
import { connect, type Printing, print, type Subcommand } from "./common.js";

export const subcommand: Subcommand = { action: inbox };

async function inbox(run: string | undefined, flags: Printing): Promise<void> {
  const entries = await connect().call("inbox", { run });
  const text = entries.map((entry) => describeWait(entry).join("\n")).join("\n\n");
  print(flags, entries.map(printed), text || "Nothing waits for a person.");
}

/** The fields that are a public contract. */
export function printed({
  id,
  run,
  key,
  kind,
  text,
  action,
  approval,
}: InboxEntry): Omit<InboxEntry, "workspace" | "number"> {
  return { id, run, key, kind, text, action, approval };
}
