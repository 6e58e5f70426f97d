import { isNumber, LongNumber } from "../protocol/exact-json.js";
import type { ColumnType, ItemsSpec } from "../protocol/items.js";
import { asText, type Json, parseJson } from "../protocol/json.js";
import { readDate } from "./dates.js";
import { readNumber } from "./numbers.js";
import { problem, quote, type Table } from "./table.js";
import { parseItemJson } from "./values.js";

/** A kind of value that is written in two ways, and the setting that chooses between them. */
interface Notation {
  setting: "decimal" | "dates";
  styles: readonly [string, string];
  read: (text: string, style: string) => Json | undefined;
}

const NUMBERS: Notation = { setting: "decimal", styles: [".", ","], read: readNumber };
const DATES: Notation = { setting: "dates", styles: ["dmy", "mdy"], read: readDate };

const EXPECTED: Record<Exclude<ColumnType, "string">, string> = {
  number: "a number such as 1234.5, with no unit",
  integer: "a whole number such as 1234, with no unit",
  boolean: "true, false, yes, no, 1 or 0",
  date: "a date such as 2025-01-31 or 2025-01-31T09:30:00Z",
  json: "valid JSON",
};

/** The values of one column as `type`, one for each row. */
export function convertColumn(table: Table, index: number, type: ColumnType, spec: Omit<ItemsSpec, "from">): Json[] {
  const notation = type === "date" ? DATES : NUMBERS;
  const shown = ["number", "integer", "date"].includes(type) ? stylesShown(table, index, notation) : [];
  const chosen = spec[notation.setting];

  return table.rows.map(({ at, cells }) => {
    const cell = cells[index] ?? null;
    if (cell === null || (typeof cell === "string" && cell.trim() === "")) return null;
    if (type === "string") return asText(cell);
    const refuse = (what: string, fix: string): never => {
      throw problem(table.source, at, `${quote(cell)} in column ${quote(table.columns[index] ?? "")} ${what}`, fix);
    };
    const invalid = (): never => refuse(`is not of type ${type}`, `write ${EXPECTED[type]}, or leave it empty`);
    const settle = (): Json => {
      const [first, second] = readings(cell, notation);
      if (first === undefined || second === undefined || asText(first) === asText(second))
        return first ?? second ?? invalid();
      const style = shown.length === 1 ? shown[0] : chosen;
      const doubt = `could be ${first} or ${second}`;
      const setting = `items.${notation.setting}`;
      if (style === undefined) refuse(doubt, `set ${setting} to ${notation.styles.map(quote).join(" or ")}`);
      if (chosen !== undefined && chosen !== style) {
        refuse(doubt, `other cells use "${style}" but ${setting} is "${chosen}", so correct one or the other`);
      }
      return style === notation.styles[0] ? first : second;
    };

    switch (type) {
      case "number":
      case "integer": {
        const number = isNumber(cell) ? cell : settle();
        const whole = number instanceof LongNumber ? number.isInteger : Number.isInteger(number);
        if (type === "integer" && !whole) return invalid();
        // A spreadsheet keeps a long id as a double, and writes it as 1.23457E+18. Its last digits are lost already.
        const shortened = /e/i.test(asText(cell)) ? type === "integer" : typeof cell === "number";
        const rounded = shortened && Math.abs(Number(number)) > Number.MAX_SAFE_INTEGER;
        return rounded ? refuse("is too large to hold exactly", "give the column the type string") : number;
      }
      case "date":
        return settle();
      case "boolean":
        if (/^(true|yes|t|y|1)$/i.test(asText(cell).trim())) return true;
        return /^(false|no|f|n|0)$/i.test(asText(cell).trim()) ? false : invalid();
      case "json":
        if (typeof cell !== "string") return cell;
        return parseJson(cell) === undefined ? invalid() : parseItemJson(cell);
      default:
        throw new Error(`unhandled column type: ${type satisfies never}`);
    }
  });
}

/** The styles that some cell of the column can only be read in: `2,5` settles what `1,250` means. */
function stylesShown({ rows }: Table, index: number, notation: Notation): string[] {
  const all = rows.map(({ cells }) => readings(cells[index], notation));
  return notation.styles.filter((_, at) => all.some((pair) => pair[at] !== undefined && pair[1 - at] === undefined));
}

function readings(cell: Json | undefined, { styles, read }: Notation): (Json | undefined)[] {
  if (typeof cell !== "string") return [];
  // Spreadsheets write no-break spaces and input methods write full-width digits. All of NFKC would turn 10² into 102.
  const text = cell.replace(/[\s\uff01-\uff5e]/g, (character) => character.normalize("NFKC")).trim();
  return styles.map((style) => read(text, style));
}
