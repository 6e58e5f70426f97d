import { logLine } from "../report/log.js";
import { connect, type Printing } from "./common.js";

export async function log(name: string | undefined, flags: Printing & { item?: string }): Promise<number> {
  const operator = connect();
  const { run } = await operator.call("status", { run: name });
  // Written a page at a time, since a long run's log doesn't fit in memory.
  let separator = "[\n";
  for await (const page of operator.log(run, flags.item)) {
    const lines = page.flatMap((entry) => {
      if (!flags.json) return logLine(entry)?.concat("\n") ?? [];
      const line = separator + JSON.stringify({ seq: entry.seq, item: entry.item, ...entry.event });
      separator = ",\n";
      return line;
    });
    await new Promise((written) => process.stdout.write(lines.join(""), written));
  }
  if (flags.json) console.log(separator === ",\n" ? "\n]" : "[]");
  return 0;
}
