import { LongNumber, parseExact, stringify } from "./exact-json.js";

export type Json = null | boolean | number | LongNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof LongNumber);
}

/** Data from outside breaks its format in small ways, which should cost only the part that is broken. */
export function objectOf(part: unknown): JsonObject {
  return isObject(part) ? part : {};
}

export function listOf(part: Json | undefined): Json[] {
  return Array.isArray(part) ? part : [];
}

/** Reads a key that came from outside, so that `constructor` or `__proto__` finds nothing inherited. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** JSON text with sorted keys: equal values give equal text. */
export function canonical(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (!isObject(value)) return stringify(value);
  const fields = Object.keys(value).sort();
  return `{${fields.map((key) => `${JSON.stringify(key)}:${canonical(value[key] ?? null)}`).join(",")}}`;
}

export function parseJson(text: string): Json | undefined {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

/** A value as a person or a model reads it: text as it is, anything else as JSON. */
export function asText(value: Json): string {
  return typeof value === "string" ? value : stringify(value);
}

/** The value at a dotted path such as `order.lines.0.id`. A key that itself holds a dot wins. */
export function valueAt(root: Json, path: string): Json | undefined {
  if (isObject(root) && Object.hasOwn(root, path)) return root[path];
  let value: Json | undefined = root;
  for (const part of path.replace(/\[(\d+)\]/g, ".$1").split(".")) {
    if (Array.isArray(value)) value = /^\d+$/.test(part) ? value[Number(part)] : undefined;
    else value = isObject(value) ? own(value, part) : undefined;
  }
  return value;
}

export function holdsLongNumber(value: Json): boolean {
  if (value instanceof LongNumber) return true;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsLongNumber);
}

/** With each long number as the nearest double, for a library that knows no other. */
export function rounded<T extends Json>(value: T): T {
  return holdsLongNumber(value) ? JSON.parse(stringify(value)) : value;
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(values: Iterable<T>, keyOf: (value: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const value of values) {
    const key = keyOf(value);
    if (!groups.get(key)?.push(value)) groups.set(key, [value]);
  }
  return groups;
}
