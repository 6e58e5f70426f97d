import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { crc32, deflateRawSync } from "node:zlib";
import { onTestFinished } from "vitest";
import { readItems } from "../../src/items/read.js";
import { InputError } from "../../src/protocol/errors.js";
import type { Item, ItemsSpec } from "../../src/protocol/items.js";

export type Options = Omit<ItemsSpec, "from"> & { wanted?: string[] };

/** A temporary folder that holds `files` until the test ends. */
export function folder(files: Record<string, string | Buffer>): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-items-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

export function read(name: string, content: string | Buffer, { wanted, ...spec }: Options = {}): Promise<Item[]> {
  const root = folder({ [name]: content });
  return readItems({ from: name, ...spec }, { baseDir: root, workspace: root, env: {} }, wanted);
}

/** The message of the InputError that `reading` must end in. */
export async function refusal(reading: Promise<Item[]>): Promise<string> {
  const outcome = await reading.catch((error: unknown) => error);
  if (outcome instanceof InputError) return outcome.message;
  throw new Error(`expected an InputError, got ${outcome instanceof Error ? outcome.stack : JSON.stringify(outcome)}`);
}

type Cell = string | number | { attributes: string; xml: string };

export const dateCell = (serial: number): Cell => ({ attributes: 's="1"', xml: `<v>${serial}</v>` });

/** A minimal xlsx file. */
export function workbook(sheets: Record<string, Cell[][]>): Buffer {
  const base = "http://schemas.openxmlformats.org";
  const main = `xmlns="${base}/spreadsheetml/2006/main"`;
  const types = `${base}/officeDocument/2006/relationships`;
  const names = Object.keys(sheets);
  const list = names.map((name, n) => `<sheet name="${name}" sheetId="${n + 1}" r:id="r${n}"/>`).join("");
  const links = names.map(
    (_, n) => `<Relationship Id="r${n}" Type="${types}/worksheet" Target="worksheets/s${n}.xml"/>`,
  );
  const parts = Object.values(sheets).map((rows, n) => [
    `xl/worksheets/s${n}.xml`,
    `<worksheet ${main}><sheetData>${rows.map(rowXml).join("")}</sheetData></worksheet>`,
  ]);
  return zip({
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${types}"><sheets>${list}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": `<Relationships xmlns="${base}/package/2006/relationships">${links.join("")}<Relationship Id="s" Type="${types}/styles" Target="styles.xml"/></Relationships>`,
    "xl/styles.xml": `<styleSheet ${main}><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
    ...Object.fromEntries(parts),
  });
}

function rowXml(cells: Cell[], row: number): string {
  const xml = cells.map((cell, column) => {
    const open = `<c r="${String.fromCharCode(65 + column)}${row + 1}"`;
    if (typeof cell === "object") return `${open} ${cell.attributes}>${cell.xml}</c>`;
    return typeof cell === "number"
      ? `${open}><v>${cell}</v></c>`
      : `${open} t="inlineStr"><is><t>${cell}</t></is></c>`;
  });
  return `<row r="${row + 1}">${xml.join("")}</row>`;
}

function zip(files: Record<string, string>): Buffer {
  const words = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);
  const gap = (length: number): Buffer => Buffer.alloc(length);
  let body = gap(0);
  let directory = gap(0);
  for (const [path, text] of Object.entries(files)) {
    const [name, data] = [Buffer.from(path), deflateRawSync(text)];
    const sizes = words(crc32(text), data.length, Buffer.byteLength(text), name.length);
    const fields = Buffer.concat([Buffer.from([20, 0, 0, 0, 8, 0]), gap(4), sizes]);
    directory = Buffer.concat([directory, words(0x02014b50), gap(2), fields, gap(10), words(body.length), name]);
    body = Buffer.concat([body, words(0x04034b50), fields, name, data]);
  }
  const counts = Object.keys(files).length * 0x10001;
  return Buffer.concat([body, directory, words(0x06054b50, 0, counts, directory.length, body.length), gap(2)]);
}
