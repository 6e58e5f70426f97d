import { extname } from "node:path";
import { InputError } from "../../protocol/errors.js";
import { stringify } from "../../protocol/exact-json.js";
import { asText, own } from "../../protocol/json.js";
import type { Result } from "../../protocol/operator.js";
import { checkWritable, writeOutput } from "./output.js";
import { table } from "./table.js";
import { oneLine } from "./text.js";

const OWN_COLUMNS = ["key", "status", "reason"];
const OPTIONAL_COLUMNS = ["commit", "branch", "files", "flaky", "revision"] as const;
const CELL_MAX = 60;

const FORMATS: Record<string, (results: readonly Result[]) => string | Promise<string>> = {
  ".csv": (results) => delimited(results, ","),
  ".tsv": (results) => delimited(results, "\t"),
  ".json": (results) => `${stringify(results, 2)}\n`,
  ".jsonl": (results) => results.map((result) => `${stringify(result)}\n`).join(""),
};

export function resultsTable(results: readonly Result[]): string {
  const rows = rowsOf(results, true);
  const last = (rows[0]?.length ?? 0) - 1;
  return table(rows.map((row) => row.map((cell, i) => (i === 0 || i === last ? cell : oneLine(cell, CELL_MAX)))));
}

/** Throws if results could not be written there, so that a long run doesn't find out at its end. */
export function checkOutput(path: string): void {
  if (!own(FORMATS, extname(path).toLowerCase()))
    throw new InputError(`--out ${path}: name a file that ends in ${Object.keys(FORMATS).join(", ")}`);
  checkWritable("--out", path);
}

export async function writeResults(path: string, results: readonly Result[]): Promise<void> {
  checkOutput(path);
  await writeOutput(path, (await own(FORMATS, extname(path).toLowerCase())?.(results)) ?? "");
}

/** A `brief` table has short commits, and names a branch only where items differ in it. */
function rowsOf(results: readonly Result[], brief = false): string[][] {
  const outputs = [...new Set(results.flatMap(({ output }) => Object.keys(output ?? {})))];
  const branches = new Set(results.flatMap(({ branch }) => branch ?? []));
  const optional = OPTIONAL_COLUMNS.filter((name) =>
    name === "branch" && brief
      ? branches.size > 1
      : results.some((result) => (brief ? result[name] : result[name] !== undefined)),
  );
  const taken: string[] = [...OWN_COLUMNS, ...optional];
  const cell = (result: Result, name: (typeof OPTIONAL_COLUMNS)[number]): string =>
    name === "commit" && brief ? (result.commit?.slice(0, 12) ?? "") : [result[name] ?? ""].flat().join(", ");
  return [
    [
      "key",
      "status",
      ...outputs.map((name) => (taken.includes(name) ? `output.${name}` : name)),
      ...optional,
      "reason",
    ],
    ...results.map((result) => [
      result.key,
      result.status,
      ...outputs.map((name) => asText(result.output?.[name] ?? "")),
      ...optional.map((name) => cell(result, name)),
      result.reason ?? "",
    ]),
  ];
}

async function delimited(results: readonly Result[], delimiter: string): Promise<string> {
  const { default: Papa } = await import("papaparse");
  // A model wrote some of these cells, and a spreadsheet would run one that looks like a formula.
  const escapeFormulae = /^(?!-(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r\n])/i;
  return `${Papa.unparse(rowsOf(results), { delimiter, newline: "\n", escapeFormulae })}\n`;
}
