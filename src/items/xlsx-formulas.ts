import { inflateRawSync } from "node:zlib";

export interface FailedFormula {
  /** Such as `B4`. */
  address: string;
  /** Such as `#N/A`; undefined when the program that wrote the file never calculated the formula. */
  error: string | undefined;
}

/** The formulas without a usable result in a workbook's nth sheet. read-excel-file gives these as empty cells. */
export function failedFormulas(workbook: Buffer, sheetIndex: number): FailedFormula[] {
  const sheet = tags(unzip(workbook, "xl/workbook.xml"), "sheet")[sheetIndex] ?? "";
  const links = tags(unzip(workbook, "xl/_rels/workbook.xml.rels"), "Relationship");
  const link = links.find((tag) => attribute(tag, "Id") === attribute(sheet, "\\w+:id")) ?? "";
  const xml = unzip(workbook, `xl/${attribute(link, "Target").replace(/^\/xl\//, "")}`);
  const failed: FailedFormula[] = [];
  for (const [, tag = "", body = ""] of xml.matchAll(/<(?:\w+:)?c(\s[^>]*)(?<!\/)>(.*?)<\/(?:\w+:)?c>/gs)) {
    const type = attribute(tag, "t");
    const result = /<(?:\w+:)?v(?:\s[^>]*)?>([^<]+)/.exec(body)?.[1];
    const uncalculated = result === undefined && type !== "str" && /<(\w+:)?f[\s>/]/.test(body);
    if (type === "e" || uncalculated) failed.push({ address: attribute(tag, "r"), error: result });
  }
  return failed;
}

function tags(xml: string, name: string): string[] {
  return xml.match(new RegExp(`<(?:\\w+:)?${name}\\s(?:"[^"]*"|[^">])*>`, "g")) ?? [];
}

function attribute(tag: string, name: string): string {
  return new RegExp(`\\s${name}=["']([^"']*)`).exec(tag)?.[1] ?? "";
}

/** One member of a zip archive, found through its central directory, or "" if there is none. */
function unzip(zip: Buffer, name: string): string {
  let entry = zip.readUInt32LE(zip.lastIndexOf("PK\x05\x06") + 16);
  while (zip.toString("latin1", entry, entry + 4) === "PK\x01\x02") {
    const nameEnd = entry + 46 + zip.readUInt16LE(entry + 28);
    if (zip.toString("utf8", entry + 46, nameEnd) === name) {
      const header = zip.readUInt32LE(entry + 42);
      const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
      const data = zip.subarray(start, start + zip.readUInt32LE(entry + 20));
      const stored = zip.readUInt16LE(entry + 10) === 0;
      return (stored ? data : inflateRawSync(data)).toString();
    }
    entry = nameEnd + zip.readUInt16LE(entry + 30) + zip.readUInt16LE(entry + 32);
  }
  return "";
}
