import Papa from "papaparse";
import { countHints, gridTable } from "./grid.js";
import { problem, type Table } from "./table.js";

/** A tie goes to the earlier one: commas turn up inside cells far more often than tabs or semicolons do. */
const SEPARATORS = ["\t", ";", ",", "|"];
/** No decoded text holds this, so splitting on it gives one column. */
const NO_SEPARATOR = "\0";
const SAMPLE_ROWS = 200;

export function csvTable(source: string, saved: string, hints: readonly string[]): Table {
  const whole = saved.replace(/\r*\n|\r/g, "\n");
  const declared = /^"?sep=([^\n"])[^\n]*/i.exec(whole);
  // The line end stays, so that row numbers still match the file.
  const text = whole.slice(declared?.[0].length ?? 0);
  const { data, errors } = parse(text, declared?.[1] ?? detectSeparator(text, hints));
  const [error] = errors;
  if (error) {
    const fix = 'end the cell with a quote, and write a quote inside it as ""';
    throw problem(source, `row ${(error.row ?? 0) + 1}`, "a quoted cell is not closed properly", fix);
  }
  return gridTable(source, data, hints);
}

function parse(text: string, delimiter: string, preview = 0): Papa.ParseResult<string[]> {
  // Papa Parse sees a quote only as a cell's first character, and would split `a, "b, c"` in three.
  const separator = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const quotedCell = new RegExp(`(^|\\n|${separator}) *("[^"]*(?:""[^"]*)*")`, "g");
  return Papa.parse<string[]>(text.replace(quotedCell, "$1$2"), { delimiter, newline: "\n", preview });
}

/** Papa Parse's own guess is thrown by a title, by decimal commas and by a single column. */
function detectSeparator(text: string, hints: readonly string[]): string {
  let best = { separator: NO_SEPARATOR, score: 0, rows: [] as string[][] };
  for (const separator of SEPARATORS) {
    const rows = parse(text, separator, SAMPLE_ROWS).data;
    const widths = rows.map((row) => row.length).filter((width) => width > 1);
    const agreeing = Math.max(0, ...widths.map((width) => widths.filter((other) => other === width).length));
    const score = widths.length + agreeing;
    if (score > best.score) best = { separator, score, rows };
  }
  // A spreadsheet that separates with semicolons saves a lone column of `Doe, Jane` or `1,5` without quotes.
  const headers = best.rows.filter((row) => countHints(row, hints) > 0);
  return headers.length > 0 && headers.every((row) => row.length === 1) ? NO_SEPARATOR : best.separator;
}
