import { fold } from "./columns.js";
import { type GridRow, problem, quote, type Table } from "./table.js";

/** A row that isn't blank, with its cells trimmed. */
interface Line {
  number: number;
  cells: GridRow;
  filled: string[];
}

/** How far down a header is looked for. */
export const PREAMBLE_ROWS_MAX = 20;

/** Finds the table in a grid of cells. `hints` are the column names that the procedure uses. */
export function gridTable(source: string, grid: GridRow[], hints: readonly string[]): Table {
  const lines = grid.map(toLine).filter(({ filled }) => !filled.every((cell) => /^[-=]{3,}$/.test(cell)));
  const start = findHeader(source, lines.slice(0, PREAMBLE_ROWS_MAX), hints);
  const [header, ...rest] = lines.slice(start);
  if (!header) return { source, kind: "sheet", columns: [], rows: [] };
  checkHeader(source, header);
  // Exports that were joined end to end repeat their header.
  const headerText = header.cells.join("\n");
  const body = rest.filter(({ cells }) => cells.join("\n") !== headerText);
  checkNoTotal(source, body.at(-1));
  const named = header.cells.flatMap((cell, index) => (cell === "" ? [] : [index]));
  const rows = body.map((line) => {
    checkShape(source, line, header);
    return { at: `row ${line.number}`, cells: named.map((index) => line.cells[index]) };
  });
  return { source, kind: "sheet", columns: header.filled, rows };
}

/** How many of the cells are column names that the procedure uses. */
export function countHints(cells: readonly string[], hints: readonly string[]): number {
  const names = new Set(hints.map(fold));
  return cells.filter((cell) => names.has(fold(cell))).length;
}

function toLine(row: GridRow, index: number): Line {
  const cells = row.map((cell) => (typeof cell === "string" ? cell.trim() : cell));
  return { number: index + 1, cells, filled: cells.filter((cell) => cell !== "").map(String) };
}

function findHeader(source: string, lines: Line[], hints: readonly string[]): number {
  const widths = lines.map(({ filled }) => filled.length);
  const width = Math.max(...widths);
  const hits = (index: number): number => countHints(lines[index]?.filled ?? [], hints);
  const gapAfter = (index: number): boolean => (lines[index + 1]?.number ?? 0) > (lines[index]?.number ?? 0) + 1;
  const isTitle = ({ filled }: Line): boolean =>
    filled.length < width && (filled.length === 1 || /^#|:$/.test(filled[0] ?? ""));
  const first = lines.findIndex((line) => !isTitle(line));

  // Only the top of the file and a row under a gap can be the header, so an item can't pass for it by its words.
  const candidates = [...lines.keys()].filter((index) => index <= first + 1 || gapAfter(index - 1));
  const named = candidates.reduce((best, index) => (hits(index) > hits(best) ? index : best), first);
  if (hits(named) > 0) return named;

  // Lines such as `Exported,today` are a preamble when a gap and a clearly wider row follow.
  const standsApart = (index: number): boolean =>
    gapAfter(index - 1) && Math.max(...widths.slice(0, index)) + 1 < (widths[index] ?? 0);
  const start = candidates.find((index) => index > first && standsApart(index)) ?? first;

  // Taking a header for a title would drop an item without a word, so what could be either is refused.
  const above = gapAfter(start - 1) ? undefined : lines[start - 1];
  const mayHeadOneColumn = above && (widths[start] === 2 || /^[\w-]+$/.test(above.cells.join(",")));
  const doubtful = mayHeadOneColumn ? above : width === 1 && gapAfter(start) ? lines[start] : undefined;
  if (!doubtful) return start;
  const what = `${quote(doubtful.filled.join(", "))} could be a title or the header`;
  throw problem(source, `row ${doubtful.number}`, what, "set items.key to a name in the header");
}

function checkHeader(source: string, { number, filled }: Line): void {
  const [first = ""] = filled;
  if (/^[-+]?\d[\d.,:/ -]*$/.test(first)) {
    throw problem(source, `row ${number}`, `${quote(first)} is a value, not a column name`, "add a header row");
  }
  const repeated = filled.find((name, index) => filled.indexOf(name) < index);
  if (repeated !== undefined) {
    throw problem(source, `row ${number}`, `two columns are named ${quote(repeated)}`, "rename one");
  }
}

function checkShape(source: string, { number, cells }: Line, header: Line): void {
  const stray = cells.findIndex((cell, index) => cell !== "" && (header.cells[index] ?? "") === "");
  if (stray >= 0) {
    const what = `${quote(cells[stray] ?? "")} is in column ${stray + 1}, which has no name in row ${header.number}`;
    throw problem(
      source,
      `row ${number}`,
      what,
      "name the column, or put quotes around a cell that holds the separator",
    );
  }
  const width = header.cells.findLastIndex((cell) => cell !== "") + 1;
  if (cells.length < width) {
    const what = `${quote(cells.join(", "))} has ${cells.length} of the ${width} cells of the header in row ${header.number}`;
    throw problem(source, `row ${number}`, what, "add the missing cells, even if empty, or delete the row");
  }
}

function checkNoTotal(source: string, last: Line | undefined): void {
  const label = last?.filled[0] ?? "";
  if (!last || last.filled.length < 2 || !/^(grand |sub)?totals?:?$/i.test(label)) return;
  const fix = "delete the row, or move it up if it is an item";
  throw problem(source, `row ${last.number}`, `${quote(label)} looks like a row of totals`, fix);
}
