import { load } from "../load/prepare.js";
import { CHECK_KINDS } from "../procedure/checks.js";
import type { Procedure } from "../procedure/model.js";
import { resolveParams } from "../procedure/params.js";
import { groupBy } from "../protocol/json.js";
import { type Replayed, replay as replayTrace } from "../replay/index.js";
import { readTraces } from "../replay/read.js";
import { table } from "../views/terminal/table.js";
import { counted, oneLine } from "../views/terminal/text.js";
import { itemsToCheck } from "./check.js";
import { type Printing, print, type Subcommand, warn } from "./common.js";
import { PARAM } from "./flags.js";
import { procedureFile } from "./procedure-file.js";

const REASON_MAX = 200;

export const subcommand: Subcommand = {
  flags: (command) => command.option("--items <file>", "the items that the conversations were about").option(...PARAM),
  action: replay,
};

async function replay(
  named: string,
  paths: string[],
  flags: Printing & { items?: string; param?: string[] },
): Promise<number> {
  const loaded = load({ procedure: { file: procedureFile(named) }, workspace: process.cwd() });
  const { procedure } = loaded;
  const params = resolveParams(procedure.params, flags.param ?? []);
  // A replay runs nothing, and today's output of an `items` command says little of the past.
  const read = await itemsToCheck(loaded, { items: flags.items, live: false });
  if (typeof read === "string") warn(`${read}. The items are taken from the calls instead.`);
  const items = typeof read === "string" ? undefined : read;
  const traces = await readTraces(paths, warn);
  const results = traces.map((trace) => replayTrace({ procedure, params, items }, trace, Date.now()));
  for (const { trace, unread } of results)
    for (const { what, count } of unread) warn(`${trace}: not read: ${what}${count > 1 ? ` (${count} times)` : ""}`);
  print(flags, results, report(procedure, results));
  if (results.some(({ refusals }) => refusals.length > 0)) return 1;
  return results.some(({ unread }) => unread.length > 0) ? 2 : 0;
}

function report(procedure: Procedure, results: readonly Replayed[]): string {
  const flagged = results.filter(({ refusals }) => refusals.length > 0);
  const lines = flagged.flatMap(({ trace, refusals }) => [
    trace,
    ...refusals.map(({ tool, item, reason }) =>
      oneLine(`${tool}${procedure.items && item ? ` for ${item}` : ""}: ${reason}`, REASON_MAX).replace(/^/, "  "),
    ),
  ]);
  const refused = flagged.flatMap(({ trace, refusals }) => refusals.map(({ rule }) => ({ trace, rule })));
  const rows = [...groupBy(refused, ({ rule }) => rule)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([rule, refusals]) => [
      String(refusals.length),
      String(new Set(refusals.map(({ trace }) => trace)).size),
      rule ?? "(outside the procedure)",
      rule === null ? "" : placeOf(procedure, rule),
    ]);
  if (rows.length > 0) lines.push("", table([["refusals", "conversations", "rule", ""], ...rows]), "");
  const calls = results.reduce((sum, result) => sum + result.calls, 0);
  lines.push(
    `${flagged.length} of ${counted(results.length, "conversation")} would have met a refusal: ${refused.length} in all, over ${counted(calls, "call")}.`,
  );
  const partial = results.filter(({ unread }) => unread.length > 0).length;
  if (partial > 0)
    lines.push(
      `${counted(partial, "conversation")} could not be read in full, so there may be more. The warnings say why.`,
    );
  const unrun = [...new Set(procedure.checks.map(({ kind }) => kind))].filter(
    (kind) => CHECK_KINDS[kind].needs !== "evidence",
  );
  if (unrun.length > 0)
    lines.push(`These kinds of check can't be run on the past, and were taken to hold: ${unrun.join(", ")}.`);
  return lines.join("\n");
}

/** A rule's path has dots in it, and so may the name of a tool or a state. */
function placeOf({ syntax, file }: Procedure, rule: string): string {
  const owners = [
    ...Object.keys(syntax.tools ?? {}).map((name) => ["tools", name]),
    ...Object.keys(syntax.states).map((name) => ["states", name]),
  ];
  const [owner = []] = owners
    .filter((path) => rule.startsWith(`${path.join(".")}.`))
    .sort((a, b) => b.join().length - a.join().length);
  const at = file.locate([...owner, ...rule.slice(owner.join(".").length).split(".").filter(Boolean)], "key");
  return `${at.file}:${at.line}`;
}
