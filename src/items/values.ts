import { InputError, messageOf } from "../protocol/errors.js";
import { parseExact } from "../protocol/exact-json.js";
import { isObject, type Json, own, parseJson } from "../protocol/json.js";
import { oversize } from "../protocol/size.js";
import { problem, quote, type Table } from "./table.js";

interface Entry<T = Json> {
  at: string;
  value: T;
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Parses JSON and rounds nothing. A long decimal stays a number. A long integer, which is nearly always an id, becomes
 * text, as does a number beyond a double's range: procedures compare such ids with text.
 */
export function parseItemJson(text: string): Json {
  const value: Json = parseExact(text);
  const exact = text.replace(STRING_OR_NUMBER, (token) => {
    if (token.startsWith('"')) return token;
    const fits = /^-?\d+$/.test(token) ? Number.isSafeInteger(Number(token)) : Number.isFinite(Number(token));
    return fits ? token : `"${token}"`;
  });
  return exact === text ? value : parseExact(exact);
}

export function linesTable(source: string, text: string): Table {
  return valuesTable(source, filledLines(text));
}

/** A `.json` file: an array, or JSON Lines under the wrong extension. */
export function jsonTable(source: string, text: string): Table {
  const lines = filledLines(text);
  if (lines.length !== 1 && lines.every(({ value }) => isObject(parseJson(value)))) return jsonLinesTable(source, text);
  const list = listIn(source, parseAt(source, text));
  const entries = list.map((value, index) => ({ at: `element ${index + 1}`, value }));
  return valuesTable(source, entries);
}

/** The value itself, or the one list of records that an object holds at any depth. */
function listIn(source: string, value: Json): Json[] {
  if (Array.isArray(value)) return value;
  const within = (holder: Json, path: string[]): Array<{ path: string; list: Json[] }> => {
    if (Array.isArray(holder))
      return holder.length > 0 && holder.every(isObject) ? [{ path: path.join("."), list: holder }] : [];
    return isObject(holder) ? Object.entries(holder).flatMap(([key, part]) => within(part, [...path, key])) : [];
  };
  const [found, ...others] = within(value, []);
  if (!found) throw new InputError(`${source} holds ${quote(value)}, not a list; write the items as [...]`);
  if (others.length === 0) return found.list;
  const names = [found, ...others].map(({ path }) => quote(path)).join(", ");
  throw new InputError(
    `${source} holds several lists of records (${names}); save the one that you mean as a file of its own`,
  );
}

export function jsonLinesTable(source: string, text: string): Table {
  if (Array.isArray(parseJson(text))) return jsonTable(source, text);
  const entries = filledLines(text).map(({ at, value }) => ({ at, value: parseAt(`${source}, ${at}`, value) }));
  return valuesTable(source, entries);
}

/** A command's output. What opens like JSON must be JSON, or a cut-off array would be read as plain lines. */
export function outputTable(source: string, text: string): Table {
  if (/^\s*\[\s*["{]|^\s*\[\r?\n/.test(text) || Array.isArray(parseJson(text))) return jsonTable(source, text);
  const lines = filledLines(text).map(({ value }) => value);
  const isJson = lines.some((line) => /^\{\s*("|$)/.test(line)) || lines.every((line) => /^".*"$/.test(line));
  return isJson ? jsonLinesTable(source, text) : linesTable(source, text);
}

/** Objects give a column for each field. Scalars give the one column `value`. */
export function valuesTable(source: string, entries: Entry[]): Table {
  const ofObjects = isObject(entries[0]?.value);
  const records = entries.map(({ at, value }) => {
    if (Array.isArray(value) || isObject(value) !== ofObjects) {
      const what = `${quote(value)} is not ${ofObjects ? "an object" : "a single value"}`;
      throw problem(source, at, what, "make the items all objects, or all text and numbers");
    }
    return { at, fields: isObject(value) ? value : { value } };
  });
  const names = [...new Set(records.flatMap(({ fields }) => Object.keys(fields)))];
  // JavaScript lists a field such as "2024" first wherever it was written, which would make it the default key.
  const columns = names.sort((a, b) => Number(/^\d+$/.test(a)) - Number(/^\d+$/.test(b)));
  const rows = records.map(({ at, fields }) => ({ at, cells: columns.map((name) => own(fields, name)) }));
  return { source, kind: "values", columns, rows };
}

function filledLines(text: string): Entry<string>[] {
  const lines = text.split(/\r\n|\n|\r/).map((line, index) => ({ at: `line ${index + 1}`, value: line.trim() }));
  return lines.filter(({ value }) => value !== "");
}

function parseAt(place: string, text: string): Json {
  const excess = oversize(text, Infinity);
  if (excess) throw new InputError(`${place} ${excess}; flatten its items`);
  try {
    return parseItemJson(text);
  } catch (error) {
    const reason = messageOf(error).replace(/\s+/g, " ");
    const position = /at position (\d+)/.exec(reason)?.[1];
    const line = position && text.includes("\n") ? `, line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new InputError(
      `${place}${line}: not valid JSON (${reason}); write one array, or one whole value on each line`,
    );
  }
}
