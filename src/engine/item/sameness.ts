import { isNumber } from "../../protocol/exact-json.js";
import { isObject, type Json, type JsonObject, own } from "../../protocol/json.js";
import { fitsMasked } from "../../protocol/masks.js";

/** When two spellings mean one value. A table's cells are text, and a model sends an id now as text and now as a number. */

type Test = (a: Json, b: Json) => boolean;

/** Text counts as a number only in plain decimals. "007" and "1e3" are codes. */
const DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;

/** `42` is "42" and `49.9` is "49.90", but `7` is not "007". Two texts must be the same to the letter. */
export function identifies(given: Json, wanted: Json): boolean {
  return alike(given, wanted, sameScalar, () => false);
}

/** Whether a tool would take these for the same arguments: as `identifies`, and a field that is null may be left out. */
export function sameArguments(a: JsonObject, b: JsonObject): boolean {
  return alike(a, b, sameScalar, (value) => value === null);
}

/** Whether a tool might. "1.10" and "1.1" are one amount but two versions, and only a person can tell which is meant. */
export function similarArguments(a: JsonObject, b: JsonObject): boolean {
  const isEmpty = (value: Json): boolean =>
    value === null || value === "" || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);
  return alike(a, b, similarScalar, isEmpty);
}

function alike(a: Json, b: Json, same: Test, isAbsent: (value: Json) => boolean): boolean {
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((element, i) => alike(element, b[i] ?? null, same, isAbsent));
  if (!isObject(a) || !isObject(b)) return same(a, b) || (isAbsent(a) && isAbsent(b));
  return Object.keys({ ...a, ...b }).every((key) => {
    const [left, right] = [own(a, key), own(b, key)];
    return left === undefined || right === undefined
      ? isAbsent(left ?? right ?? null)
      : alike(left, right, same, isAbsent);
  });
}

function sameScalar(a: Json, b: Json): boolean {
  if (a === b) return true;
  if (typeof a === "boolean" || typeof b === "boolean") return a === String(b) || b === String(a);
  return (isNumber(a) || isNumber(b)) && sameNumber(a, b);
}

function similarScalar(a: Json, b: Json): boolean {
  // The earlier call may be stored with a mask in place of a secret that is no longer known.
  if (typeof a === "string" && typeof b === "string" && fitsMasked(a, b)) return true;
  const [left = null, right = null] = [a, b].map((value) => (typeof value === "string" ? value.trim() : value));
  return sameScalar(left, right) || sameNumber(left, right);
}

function sameNumber(a: Json, b: Json): boolean {
  const digits = digitsOf(a);
  return digits !== undefined && digits === digitsOf(b);
}

/** One spelling for each number, made without rounding it. */
function digitsOf(value: Json): string | undefined {
  if (!isNumber(value) && !(typeof value === "string" && DECIMAL.test(value))) return undefined;
  const [, sign, whole = "", fraction = "", power = "0"] = /^(-?)(\d+)\.?(\d*)(?:e(.+))?$/i.exec(String(value)) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  const last = [...digits].findLastIndex((digit) => digit !== "0");
  return first < 0 ? "0" : `${sign}.${digits.slice(first, last + 1)}e${whole.length - first + Number(power)}`;
}

/** One spelling for all the values that a tool may take for this one. */
export function respelled(value: Json): Json {
  if (Array.isArray(value)) return value.map(respelled);
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).flatMap(([key, part]) => (part === null ? [] : [[key, respelled(part)]])),
    );
  const plain = typeof value === "string" ? value.trim() : value;
  const digits = digitsOf(plain);
  return digits === undefined ? `text ${plain}` : `number ${digits}`;
}
