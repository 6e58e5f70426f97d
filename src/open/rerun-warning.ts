import type { Operator } from "../client/operator.js";
import { listed } from "../engine/messages/clip.js";
import type { Prepared } from "../load/prepare.js";
import { family } from "../procedure/family.js";
import { oneLine } from "../views/terminal/text.js";

const PAGE = 5000;
const KEYS_SHOWN = 20;
const RUNS_SHOWN = 5;

/** What to tell a user whose new run would repeat an earlier run's irreversible work, if it would. */
export async function rerunWarning(
  operator: Operator,
  { procedure, definition, items }: Prepared,
  upTo: number | null,
): Promise<string | undefined> {
  if (!family(procedure).some(({ contracts }) => contracts.some(({ irreversible }) => irreversible))) return undefined;
  const due = items.slice(0, upTo ?? undefined).map(({ key }) => key);
  const byRun = new Map<string, string[]>();
  for (let from = 0; from < due.length; from += PAGE) {
    const page = await operator.call("earlierEffects", {
      definition,
      keys: due.slice(from, from + PAGE),
    });
    for (const { run, keys } of page) byRun.set(run, (byRun.get(run) ?? []).concat(keys));
  }
  const [latest] = byRun.keys();
  if (latest === undefined) return undefined;
  const lines = [...byRun].slice(0, RUNS_SHOWN).map(([run, keys]) => `  ${run}: ${oneLine(listed(keys, KEYS_SHOWN))}`);
  return [
    "an earlier run has already made irreversible calls for these items, and a new run makes them again:",
    ...lines,
    ...(byRun.size > RUNS_SHOWN ? [`  and ${byRun.size - RUNS_SHOWN} more runs`] : []),
    `To do only what is left, use: pawl resume ${latest}`,
  ].join("\n");
}
