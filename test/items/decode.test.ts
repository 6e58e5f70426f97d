import { expect, test } from "vitest";
import { decodeText } from "../../src/items/decode.js";

const text = "café €5 “ok”\r\n";
const utf16 = (value: string): Buffer => Buffer.from(value, "utf16le");
const raw = (value: string): Buffer => Buffer.from(value, "latin1");

test.for([
  { name: "UTF-8", bytes: Buffer.from(text) },
  { name: "UTF-8 with a mark", bytes: Buffer.from(`\ufeff${text}`) },
  { name: "UTF-16LE with a mark", bytes: utf16(`\ufeff${text}`) },
  { name: "UTF-16BE with a mark", bytes: utf16(`\ufeff${text}`).swap16() },
  { name: "UTF-16LE", bytes: utf16(text) },
  { name: "UTF-16BE", bytes: utf16(text).swap16() },
  { name: "Windows-1252", bytes: raw("caf\xe9 \x805 \x93ok\x94\r\n") },
  { name: "a view into a larger buffer", bytes: new TextEncoder().encode(`xx${text}`).subarray(2) },
])("decodes $name", ({ bytes }) => {
  expect(decodeText(bytes)).toBe(text);
});

test.for([
  { name: "Windows-1251", bytes: raw("\xcc\xee\xf1\xea\xe2\xe0") },
  { name: "UTF-8 mixed with Windows-1252", bytes: raw("caf\xc3\xa9 caf\xe9") },
  { name: "UTF-16 that was cut off", bytes: utf16("\ufeffabc").subarray(0, 7) },
  { name: "binary data", bytes: raw("PK\x03\x04\0\0\0\0") },
])("refuses $name", ({ bytes }) => {
  expect(() => decodeText(bytes, "a.csv")).toThrow("a.csv is not text in UTF-8, UTF-16 or Windows-1252");
});
