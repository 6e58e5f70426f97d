import { InputError } from "../protocol/errors.js";
import { suggest } from "../protocol/suggest.js";
import { quote, type Table } from "./table.js";

/** `" Refund ID "` gives `refund_id`. */
function plainName(header: string): string {
  const words = header.normalize("NFKC").match(/[\p{L}\p{M}\p{N}]+/gu);
  return words ? words.join("_").toLowerCase() : header;
}

/** Equal for names that differ only in case, spaces and punctuation. */
export function fold(name: string): string {
  return plainName(name).replaceAll("_", "");
}

/** The index of the column that `name` means. An exact spelling wins over a loose one. */
export function findColumn({ source, columns }: Table, name: string): number | undefined {
  if (columns.includes(name)) return columns.indexOf(name);
  const [match, rival] = columns.filter((column) => fold(column) === fold(name));
  if (match === undefined) return undefined;
  if (rival === undefined) return columns.indexOf(match);
  throw new InputError(
    `${source}: ${quote(name)} could mean column ${quote(match)} or ${quote(rival)}; spell it exactly as one of them`,
  );
}

/** The index of the column that a setting such as `items.key` names. */
export function requireColumn(table: Table, name: string, setting: string): number {
  const index = findColumn(table, name);
  if (index !== undefined) return index;
  const fix = suggest(table.kind === "sheet" ? plainName(name) : name, defaultNames(table));
  throw new InputError(`${table.source}: ${setting} names ${quote(name)}, which is not a column; ${fix}`, "no-column");
}

/** For each column, its names in `item`: every spelling that the procedure uses for it, or else its default name. */
export function fieldNames(table: Table, wanted: readonly string[]): string[][] {
  const found = wanted.map((name) => findColumn(table, name));
  return defaultNames(table).map((name, index) => {
    const spellings = wanted.filter((_, at) => found[at] === index);
    return spellings.length > 0 ? spellings : [name];
  });
}

function defaultNames({ kind, columns }: Table): string[] {
  if (kind === "values") return columns;
  const names = columns.map(plainName);
  // "Margin $" and "Margin %" would overwrite each other, so both keep their own spelling.
  return columns.map((column) => {
    const name = plainName(column);
    return names.indexOf(name) === names.lastIndexOf(name) ? name : column;
  });
}
