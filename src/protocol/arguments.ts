import { isNumber } from "./exact-json.js";
import { asText, isObject, type Json, type JsonObject, listOf, objectOf, parseJson } from "./json.js";

/** A value as a tool's schema wants it. A table's cell is text where a tool may want a number, and the other way round. */
export function asArgument(value: Json, schema: Json | undefined): Json {
  const types = isObject(schema) ? [schema.type].flat() : [];
  if (types.includes("string")) return isNumber(value) && types.length === 1 ? asText(value) : value;
  const parsed = typeof value === "string" ? (parseJson(value) ?? null) : null;
  return isNumber(parsed) && types.some((type) => type === "integer" || type === "number") ? parsed : value;
}

/** The arguments that a tool's schema declares, and those that it requires. */
export function partsOf(schema: object = {}): { properties: JsonObject; required: Json[] } {
  const { properties, required } = schema as JsonObject;
  return { properties: objectOf(properties), required: listOf(required) };
}
