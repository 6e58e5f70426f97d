import { type Finding, Findings, formatFinding } from "../lint/findings.js";
import { type Checked, checkProcedure } from "../lint/index.js";
import { findModelFree } from "../lint/lookups.js";
import { findMisquotes, unenforced } from "../lint/quotes.js";
import { itemsOf, type Loaded, load, readText } from "../load/prepare.js";
import { ProcedureError } from "../procedure/diagnostics.js";
import { family } from "../procedure/family.js";
import { resolveParams } from "../procedure/params.js";
import { InputError } from "../protocol/errors.js";
import type { Item } from "../protocol/items.js";
import { counted } from "../views/terminal/text.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { wholeNumber } from "./flag-values.js";
import { PARAM } from "./flags.js";
import { procedureFile } from "./procedure-file.js";

export interface CheckFlags extends Printing {
  items?: string;
  param?: string[];
  live?: boolean;
  servers?: string;
  sop?: string;
  strict?: boolean;
  bound?: number;
}

type Examined = Partial<Checked> & { findings: Finding[]; hints?: Finding[]; unenforced?: string[] };

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--items <file>", "the items, in place of the procedure's own")
      .option(...PARAM)
      .option("--live", "start the servers, and hold the procedure against their tools")
      .option("--servers <file>", "do that with the servers of this .mcp.json, and start none of the procedure's")
      .option("--sop <file>", "hold each rule's quote against this written procedure")
      .option("--strict", "exit 1 on a warning too")
      .option("--bound <moves>", "how far to search each file; 50000 by default", wholeNumber(1)),
  action: check,
};

async function check(named: string | undefined, flags: CheckFlags): Promise<number> {
  const examined = await examine(procedureFile(named), flags);
  const { value, lines } = printable(examined, flags.sop);
  print(flags, value, lines.join("\n"));
  return examined.findings.some(({ severity }) => flags.strict || severity === "error") ? 1 : 0;
}

export function printable(
  { findings, hints = [], explored, ...more }: Examined,
  sop?: string,
): { value: object; lines: string[] } {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const extent =
    explored &&
    ` Explored ${counted(explored.positions, "position")} in ${counted(explored.moves, "move")}${explored.complete ? ", which is all of them" : ", which is not all"}.`;
  const lines = [
    ...[...findings, ...hints].map(formatFinding),
    ...(more.unenforced?.length
      ? [`Nothing enforces these sentences of ${sop}:`, ...more.unenforced.map((text) => `  - ${text}`)]
      : []),
    `${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}.${extent ?? ""}`,
  ];
  const flat = ({ at, ...finding }: Finding): object => ({ ...finding, ...at });
  return { value: { findings: findings.map(flat), hints: hints.map(flat), explored, ...more }, lines };
}

export async function examine(file: string, flags: CheckFlags): Promise<Examined> {
  const written = flags.sop === undefined ? undefined : readText(flags.sop, flags.sop);
  let loaded: Loaded;
  try {
    loaded = load({ procedure: { file }, workspace: process.cwd() });
  } catch (error) {
    if (!(error instanceof ProcedureError)) throw error;
    const faults = error.diagnostics.toSorted((a, b) => a.at.line - b.at.line || a.at.column - b.at.column);
    return { findings: faults.map((fault) => ({ severity: "error", ...fault })) };
  }
  const { procedure, pinned } = loaded;
  const hasApi = Object.values(procedure.servers).some(({ openapi }) => openapi !== undefined);
  const live = hasApi || flags.live || flags.servers !== undefined ? await import("../lint/live.js") : undefined;
  const catalog = await (flags.servers !== undefined
    ? live?.catalogIn(flags.servers, process.env)
    : flags.live
      ? live?.catalogOf(procedure.servers, pinned.directory, process.env)
      : live?.catalogOnDisk(procedure.servers, pinned.directory));
  const items = await itemsToCheck(loaded, flags);
  const checked = checkProcedure(procedure, {
    items: typeof items === "string" ? undefined : items,
    params: resolveParams(procedure.params, flags.param ?? [], false),
    bound: flags.bound,
    served: catalog && [...catalog.keys()],
    more(findings) {
      if (catalog) live?.findUnknownTools(findings, catalog);
      if (written !== undefined) findMisquotes(findings, written);
      if (typeof items === "string" && findings.procedure === procedure)
        findings.add("warning", "no-items", ["items", "from"], {
          message: `columns were not checked: ${items}`,
          fix: "mend that, or pass --items FILE",
        });
    },
  });
  const hints = family(procedure).flatMap((member) => {
    const findings = new Findings(member);
    findModelFree(findings, catalog);
    return findings.all;
  });
  return { ...checked, hints, ...(written !== undefined && { unenforced: unenforced(family(procedure), written) }) };
}

/** The items, or why they can't be read. Without `--live` a check runs nothing, so not an `items` command either. */
export async function itemsToCheck(
  { procedure, pinned }: Loaded,
  { items, live }: CheckFlags,
): Promise<Item[] | string | undefined> {
  const from = items ?? procedure.items?.from;
  if (from === undefined || (typeof from === "object" && "command" in from && !live)) return undefined;
  return itemsOf(procedure, { items, env: process.env }, pinned).catch((error) => {
    if (items !== undefined || !(error instanceof InputError)) throw error;
    return error.message;
  });
}
