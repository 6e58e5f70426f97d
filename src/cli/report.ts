import { extname } from "node:path";
import type { Operator } from "../client/operator.js";
import { InputError } from "../protocol/errors.js";
import type { PageReply, ReportHead } from "../protocol/page.js";
import { VERSION } from "../protocol/version.js";
import { verdict } from "../views/terminal/log.js";
import { checkWritable, writeOutput } from "../views/terminal/output.js";
import { loadRenderer } from "../views/terminal/render.js";
import { itemReport } from "../views/whole-evidence.js";
import { type Printing, print, runMeant } from "./common.js";

/** `pawl ui --export`. */

/** Of each status, so that the summary of any run prints in few pages. */
const LISTED_MAX = 250;

export async function exportReport(
  operator: Operator,
  name: string | undefined,
  file: string,
  flags: Printing,
): Promise<number> {
  if (!/^\.html?$/i.test(extname(file))) throw new InputError(`--export ${file}: name a file that ends in .html`);
  checkWritable("--export", file);
  const verification = await operator.page("verify", { run: await runMeant(operator, name) });
  const { run, ok, seq } = verification;
  if (!ok) {
    print(flags, { ...verification, file: null }, `${verdict(verification, false)}\nNo report was written.`);
    return 1;
  }
  const renderer = await loadRenderer();
  const { opening, closing } = renderer.report({
    verification,
    overview: await operator.page("overview", { run }),
    procedure: await operator.page("procedure", { run }),
    people: await operator.page("people", { run, seq }),
    outcomes: await outcomesOf(operator, run, seq),
    exportedAt: Date.now(),
    version: VERSION,
  });
  // A page at a time, since a long run's report doesn't fit in memory.
  async function* parts(): AsyncGenerator<string> {
    yield opening;
    for (let from: number | null = 0; from !== null; ) {
      const { items, next }: PageReply<"itemReports"> = await operator.page("itemReports", { run, from, seq });
      for (const item of items) yield* itemReport(operator, renderer, run, item);
      from = next;
    }
    yield closing;
  }
  await writeOutput(file, parts());
  print(
    flags,
    { ...verification, file },
    `Wrote the report of run ${run} to ${file}.\n${verdict(verification, false)}`,
  );
  return 0;
}

async function outcomesOf(operator: Operator, run: string, seq: number): Promise<ReportHead["outcomes"]> {
  const byStatus: ReportHead["outcomes"] = {};
  for (let from: number | null = 0; from !== null; ) {
    const { results, next }: PageReply<"outcomes"> = await operator.page("outcomes", { run, from, seq });
    for (const result of results) {
      const group = byStatus[result.status] ?? { count: 0, first: [] };
      byStatus[result.status] = group;
      if (group.count++ < LISTED_MAX) group.first.push(result);
    }
    from = next;
  }
  return byStatus;
}
