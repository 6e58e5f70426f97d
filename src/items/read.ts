import { readFile } from "node:fs/promises";
import { extname, resolve } from "node:path";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import type { Item, ItemsSpec } from "../protocol/items.js";
import { asText, isObject, type Json } from "../protocol/json.js";
import type { Intake } from "../protocol/operator.js";
import { fieldNames, findColumn, requireColumn } from "./columns.js";
import { commandOutput } from "./command.js";
import { convertColumn } from "./convert.js";
import { decodeText } from "./decode.js";
import { problem, quote, type Table } from "./table.js";
import { jsonLinesTable, jsonTable, linesTable, outputTable, valuesTable } from "./values.js";

export interface Place {
  /** What file paths and globs are relative to. */
  baseDir: string;
  /** Where a command runs, and what a matched path is given relative to. */
  workspace: string;
  env: NodeJS.ProcessEnv;
}

export interface Demands {
  mayBeEmpty?: boolean;
  /** The fields that every item must have. */
  required?: readonly string[];
}

/**
 * Reads a run's items, in input order. Bad or ambiguous input throws an InputError.
 * `wanted` lists the fields of `item` that the procedure reads: a column that matches one, ignoring case, spaces and
 * punctuation, takes that spelling. One that matches no column is no error, since `has(item.x)` may ask for it.
 */
export async function readItems(
  spec: ItemsSpec,
  place: Place,
  wanted: readonly string[] = [],
  demands: Demands = {},
): Promise<Item[]> {
  const hints = [...(spec.key === undefined ? [] : [spec.key]), ...Object.keys(spec.types ?? {}), ...wanted];
  return itemsIn(await readTable(spec, place, hints), spec, wanted, demands);
}

/** Items that a program has sent, read as a JSON file of them would be. */
export function itemsOfValues(source: string, values: readonly Json[], { spec, wanted, required }: Intake): Item[] {
  return itemsIn(jsonTable(source, stringify(values)), spec, wanted, { mayBeEmpty: true, required });
}

function itemsIn(table: Table, spec: Omit<ItemsSpec, "from">, wanted: readonly string[], demands: Demands): Item[] {
  if (table.rows.length === 0 && demands.mayBeEmpty) return [];
  if (table.rows.length === 0) throw new InputError(`${table.source} gave no items; a run needs at least one`);
  const keys = readKeys(table, spec.key === undefined ? 0 : requireColumn(table, spec.key, "items.key"));
  const typed = new Map<number, Json[]>();
  for (const [name, type] of Object.entries(spec.types ?? {})) {
    // Items that join a run need only the columns that it reads, and those are demanded below.
    if (demands.required && findColumn(table, name) === undefined) continue;
    const index = requireColumn(table, name, "items.types");
    typed.set(index, convertColumn(table, index, type, spec));
  }
  const names = fieldNames(table, wanted);
  return keys.map((key, row) => {
    const fields = names.flatMap((spellings, index) => {
      const value = typed.has(index) ? typed.get(index)?.[row] : untyped(table, row, index);
      return value === undefined ? [] : spellings.map((name) => [name, value] as const);
    });
    const { at = "", cells = [] } = table.rows[row] ?? {};
    const lacking = demands.required?.find((name) => cells[names.findIndex((all) => all.includes(name))] === undefined);
    if (lacking !== undefined)
      throw problem(table.source, at, `it has no ${quote(lacking)}, which the procedure reads`, "add it");
    return { key, data: Object.fromEntries(fields) };
  });
}

function untyped({ kind, rows }: Table, row: number, index: number): Json | undefined {
  const cell = rows[row]?.cells[index];
  return kind === "sheet" ? asText(cell ?? "") : cell;
}

function readKeys({ source, columns, rows }: Table, index: number): string[] {
  const column = quote(columns[index] ?? "");
  const id = columns.find((name, at) => at !== index && name.toLowerCase() === "id");
  const example = id === undefined ? "" : `, such as ${quote(id)}`;
  const otherKey = columns.length > 1 ? `, or name another column with items.key or --key${example}` : "";
  const seen = new Map<string, string>();
  for (const { at, cells } of rows) {
    const cell = cells[index] ?? "";
    const key = asText(cell);
    if (isObject(cell) || Array.isArray(cell)) {
      throw problem(source, at, `the key ${column} is ${quote(cell)}`, `make it text or a number${otherKey}`);
    }
    if (key.trim() === "") throw problem(source, at, `the key ${column} is blank`, `fill it in${otherKey}`);
    if (key.includes("\0") || !key.isWellFormed())
      throw problem(source, at, `the key ${quote(key)} is not valid text`, `correct it${otherKey}`);
    const earlier = seen.get(key);
    if (earlier !== undefined) {
      throw problem(
        source,
        `${earlier} and ${at}`,
        `the key ${column} is ${quote(key)} twice`,
        `remove one${otherKey}`,
      );
    }
    seen.set(key, at);
  }
  return [...seen.keys()];
}

/** Readers that need a library are imported on demand, so that a run pays only for the format it uses. */
async function readTable({ from, sheet }: ItemsSpec, place: Place, hints: readonly string[]): Promise<Table> {
  if (typeof from === "string") return readFileTable(from, place.baseDir, sheet, hints);
  if ("command" in from) {
    const source = `the command ${quote([from.command].flat().join(" "))}`;
    const output = await commandOutput(source, from.command, place.workspace, place.env);
    return outputTable(source, decodeText(output, `the output of ${source}`));
  }
  const { matchFiles } = await import("./glob.js");
  const paths = await matchFiles([from.glob].flat(), place.baseDir, place.workspace);
  const entries = paths.map((value) => ({ at: value, value }));
  return valuesTable(`the glob ${quote(from.glob)} in ${place.baseDir}`, entries);
}

async function readFileTable(
  file: string,
  baseDir: string,
  sheet: string | undefined,
  hints: readonly string[],
): Promise<Table> {
  const path = resolve(baseDir, file);
  const bytes = await readFile(path).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT") throw new InputError(`${file} does not exist; looked for ${path}`);
    if (codeOf(error) === "EISDIR") throw new InputError(`${file} is a folder; use a glob to make its files the items`);
    throw new InputError(`${file} can't be read: ${messageOf(error)}`);
  });
  switch (extname(file).toLowerCase()) {
    case ".xlsx":
    case ".xlsm":
      return (await import("./xlsx.js")).xlsxTable(file, bytes, sheet, hints);
    case ".xls":
    case ".ods":
    case ".numbers":
      throw new InputError(`${file} is in a spreadsheet format that Pawl doesn't read; save it as xlsx or CSV`);
    case ".csv":
    case ".tsv":
      return (await import("./csv.js")).csvTable(file, decodeText(bytes, file), hints);
    case ".json":
      return jsonTable(file, decodeText(bytes, file));
    case ".jsonl":
    case ".ndjson":
      return jsonLinesTable(file, decodeText(bytes, file));
    case ".md":
    case ".markdown": {
      const text = decodeText(bytes, file);
      return (await import("./checklist.js")).checklistTable(file, text) ?? linesTable(file, text);
    }
    case ".xml": {
      const text = decodeText(bytes, file);
      return (await import("./junit.js")).junitTable(file, text) ?? linesTable(file, text);
    }
    default:
      return linesTable(file, decodeText(bytes, file));
  }
}
