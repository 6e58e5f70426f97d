import { isNumber } from "./exact-json.js";
import type { Json } from "./json.js";

/** Exact decimal amounts, counted in whole units of the 18th decimal place. They are stored as text. */

const PLACES = 18;
const POWER_MAX = 400;

/** Undefined unless it is a number, or text in plain decimals, and not negative. Further places round up. */
export function amountOf(value: Json): bigint | undefined {
  const form = isNumber(value) ? /^(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i : /^(\d+)(?:\.(\d+))?$/;
  const [, whole, fraction = "", power = "0"] =
    (isNumber(value) || typeof value === "string" ? form.exec(String(value)) : null) ?? [];
  const shift = PLACES + Number(power) - fraction.length;
  if (whole === undefined || Math.abs(shift) + whole.length > POWER_MAX) return undefined;
  const [digits, scale] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(shift))];
  return shift >= 0 ? digits * scale : (digits + scale - 1n) / scale;
}

export function amountText(amount: bigint): string {
  const digits = String(amount).padStart(PLACES + 1, "0");
  return `${digits.slice(0, -PLACES)}.${digits.slice(-PLACES)}`.replace(/\.?0*$/, "");
}

/** For text that `amountText` wrote. */
export function parseAmount(text: string): bigint {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(PLACES, "0"));
}
