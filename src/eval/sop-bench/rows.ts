import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { decodeText } from "../../items/decode.js";
import { InputError } from "../../protocol/errors.js";

/** A task's files. Its tables are as pandas writes them, with one header row and perhaps an index that has no name. */

export type Row = Record<string, string>;

export const INPUTS = "test_set_without_outputs.csv";
export const LABELS = "test_set_with_outputs.csv";

export function readFile(folder: string, name: string): string {
  const path = join(folder, name);
  if (!existsSync(path)) throw new InputError(`${folder} is not a SOP-Bench task folder: it has no ${name}`);
  return decodeText(readFileSync(path), path).replace(/\r\n?/g, "\n");
}

/** The rows of one of the two tables, which must have `columns`. */
export function readRows(folder: string, file: string, columns: readonly string[]): Row[] {
  const path = join(folder, file);
  const { data, errors, meta } = Papa.parse<Row>(readFile(folder, file), { header: true, skipEmptyLines: "greedy" });
  const [error] = errors.filter(({ type }) => type !== "Delimiter");
  if (error) throw new InputError(`${path}, row ${(error.row ?? 0) + 1}: ${error.message}`);
  const absent = columns.find((column) => !meta.fields?.includes(column));
  if (absent) throw new InputError(`${path} has no column ${absent}`);
  if (data.length === 0) throw new InputError(`${path} has no rows`);
  return data;
}
