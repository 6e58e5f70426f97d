import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { InputError } from "../protocol/errors.js";

/**
 * The text of a file saved as UTF-8, UTF-16 or Windows-1252, without its byte-order mark. Line ends are left alone.
 * Throws an InputError that starts with `name` when the bytes are evidently none of these.
 */
export function decodeText(bytes: Uint8Array, name = "the file"): string {
  const text = decode(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
  if (text === undefined || text.includes("\0")) {
    throw new InputError(`${name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8 text`);
  }
  return text;
}

function decode(bytes: Buffer): string | undefined {
  const encoding = utf16Order(bytes) ?? (isUtf8(bytes) ? "utf-8" : undefined);
  if (encoding === undefined) return decodeWindows1252(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

function utf16Order(bytes: Buffer): "utf-16le" | "utf-16be" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // Without a mark, the zero half of each ASCII character gives the order away.
  const start = bytes.subarray(0, 1024);
  const zeros = (parity: number): number => start.filter((byte, at) => byte === 0 && at % 2 === parity).length;
  const surplus = zeros(1) - zeros(0);
  if (Math.abs(surplus) <= start.length / 8) return undefined;
  return surplus > 0 ? "utf-16le" : "utf-16be";
}

function decodeWindows1252(bytes: Buffer): string | undefined {
  // Nearly any bytes decode as Windows-1252, so look for signs that they are something else. Western text has its
  // accents one or two at a time, where Cyrillic, Greek or CJK has long runs, and it doesn't spell UTF-8 sequences.
  if (/[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|^\xef\xbb\xbf/.test(bytes.toString("latin1"))) {
    return undefined;
  }
  // Node 20's TextDecoder reads this encoding as Latin-1, which loses the euro sign and curly quotes.
  const iconv: typeof import("iconv-lite") = createRequire(import.meta.url)("iconv-lite");
  const text = iconv.decode(bytes, "windows-1252");
  return text.includes("\ufffd") ? undefined : text;
}
