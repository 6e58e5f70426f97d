import { isObject, type Json } from "./json.js";

/** A mask, `[secret:NAME]`, stands in a text where a secret was. */

export const MASK_OPENING = "[secret:";
export const MASKS = /\[secret:[\w.~-]+\]/g;

export function hasMask(text: string): boolean {
  return text.includes(MASK_OPENING) && text.search(MASKS) >= 0;
}

/** Whether `text` could be what `masked` was, whatever the secrets in it. */
export function fitsMasked(masked: string, text: string): boolean {
  if (!hasMask(masked)) return masked === text;
  const [head = "", ...middle] = masked.split(MASKS);
  const tail = middle.pop() ?? "";
  let at = text.startsWith(head) ? head.length : Infinity;
  for (const part of middle) {
    const found = text.indexOf(part, at + 1);
    at = found < at ? Infinity : found + part.length;
  }
  return at < text.length - tail.length && text.endsWith(tail);
}

/** The first mask in a value's texts and keys that `counts`. */
export function findMask(value: Json, counts: (mask: string) => boolean): string | undefined {
  if (typeof value === "string") return value.includes(MASK_OPENING) ? value.match(MASKS)?.find(counts) : undefined;
  for (const part of Array.isArray(value) ? value : isObject(value) ? Object.entries(value) : []) {
    const found = findMask(part, counts);
    if (found) return found;
  }
  return undefined;
}

/** Stands where Pawl has shortened a text, which may have split a secret. */
export const CUT = { opening: " [Pawl left out ", closing: " characters here] " };
