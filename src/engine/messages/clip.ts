import { stringify } from "../../protocol/exact-json.js";
import { asText, type Json } from "../../protocol/json.js";
import { CUT } from "../../protocol/masks.js";

/** Shortens text and says so. The end is kept too, since that is where a failing command explains itself. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  const head = Math.floor(max / 3);
  const tail = max - head;
  return `${text.slice(0, head)}${CUT.opening}${text.length - max}${CUT.closing}${text.slice(-tail)}`.toWellFormed();
}

export function quoted(value: Json, max = 200): string {
  return clip(stringify(value), max);
}

export function excerpt(value: Json, max: number): string {
  return clip(asText(value).trim(), max);
}

export function listed(names: readonly string[], max = 10): string {
  const shown = names.slice(0, max).join(", ");
  return names.length > max ? `${shown} and ${names.length - max} more` : shown;
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
