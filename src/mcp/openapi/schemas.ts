import { stringify } from "../../protocol/exact-json.js";
import { groupBy, isObject, type Json, type JsonObject, listOf, objectOf } from "../../protocol/json.js";
import { nestsTooDeep } from "../../protocol/size.js";
import type { ApiDocument } from "./document.js";

/**
 * An API's schemas as plain JSON Schema with no `$ref`, for a model to read. It is the API that judges a request, so what
 * is cut or left out here rules out no argument.
 */

/** A few schemas that refer to each other can spell out to millions. The deepest cut that fits is taken. */
const DEPTHS = [12, 6, 4, 3, 2];
/** In characters, roughly. The model is sent it with every request. */
const LENGTH_MAX = 50_000;
/** What a schema takes beside its own text, such as the name of its field. */
const FRAME_LENGTH = 20;
const DATA_DEPTH_MAX = 8;

const TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"];
const TEXTS = ["description", "format", "pattern", "contentMediaType"];
const NUMBERS = "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems".split(" ");

class TooLong extends Error {}

export function plainSchema(document: ApiDocument, schema: Json | undefined): JsonObject {
  for (const depth of DEPTHS) {
    try {
      return new Expansion(document, LENGTH_MAX).of(schema, depth, []);
    } catch (error) {
      if (!(error instanceof TooLong)) throw error;
    }
  }
  return new Expansion(document, Infinity).of(schema, 1, []);
}

class Expansion {
  constructor(
    private readonly document: ApiDocument,
    private left: number,
  ) {}

  /** `trail` holds the references that have led here. */
  of(part: Json | undefined, depth: number, trail: readonly Json[]): JsonObject {
    const { $ref } = objectOf(part);
    if (depth === 0 || ($ref !== undefined && trail.includes($ref))) return this.outline(this.document.resolve(part));
    const further = $ref === undefined ? trail : [...trail, $ref];
    const source = this.flattened(part, new Set());
    const inner = (one: Json | undefined): JsonObject => this.of(one, depth - 1, further);
    const schema = this.outline(source);
    if (isObject(source.properties)) {
      const fields = Object.entries(source.properties);
      // The API sets these itself, and demands them only of its own answers.
      const unsent = fields.filter(([, field]) => this.document.resolve(field).readOnly === true).map(([name]) => name);
      const sent = fields.filter(([name]) => !unsent.includes(name));
      schema.properties = Object.fromEntries(sent.map(([name, field]) => [name, inner(field)]));
      source.required = listOf(source.required).filter((name) => !unsent.includes(String(name)));
    }
    if (listOf(source.required).length > 0) schema.required = [...new Set(listOf(source.required).map(String))];
    const more = source.additionalProperties;
    if (more !== undefined) schema.additionalProperties = typeof more === "boolean" ? more : inner(more);
    if (source.prefixItems) schema.prefixItems = listOf(source.prefixItems).map(inner);
    if (isObject(source.items)) schema.items = inner(source.items);
    // Once they are cut, a value may fit more than one.
    const choices = listOf(source.oneOf ?? source.anyOf).map(inner);
    if (choices.length > 0) schema.anyOf = source.nullable === true ? [...choices, { type: "null" }] : choices;
    return schema;
  }

  /** With the parts of its `allOf` merged into it. */
  private flattened(part: Json | undefined, seen: Set<Json | undefined>): JsonObject {
    const identity = objectOf(part).$ref ?? part;
    if (seen.has(identity)) return {};
    seen.add(identity);
    const { allOf, ...rest } = this.document.resolve(part);
    const parts = [...listOf(allOf).map((one) => this.flattened(one, seen)), rest];
    if (parts.length === 1) return rest;
    const fields = groupBy(
      parts.flatMap(({ properties }) => Object.entries(objectOf(properties))),
      ([name]) => name,
    );
    const properties = [...fields].map(([name, all]) => [
      name,
      all.length > 1 ? { allOf: all.map(([, one]) => one) } : all[0]?.[1],
    ]);
    return {
      ...Object.assign({}, ...parts),
      ...(fields.size > 0 && { properties: Object.fromEntries(properties) }),
      required: parts.flatMap(({ required }) => listOf(required)),
    };
  }

  /** All that needs no other schema. */
  private outline(source: JsonObject): JsonObject {
    const nullable = source.nullable === true;
    const declared = [source.type ?? []].flat().filter((type) => TYPES.includes(String(type)));
    const types = [...new Set(nullable && declared.length > 0 ? [...declared, "null"] : declared)];
    const schema: Record<string, Json | undefined> = { type: types.length > 1 ? types : types[0] };
    for (const key of TEXTS) if (typeof source[key] === "string") schema[key] = source[key];
    for (const key of NUMBERS) if (typeof source[key] === "number") schema[key] = this.data(source[key]);
    // In 3.0 these are switches on the other two.
    if (source.exclusiveMinimum === true)
      Object.assign(schema, { exclusiveMinimum: schema.minimum, minimum: undefined });
    if (source.exclusiveMaximum === true)
      Object.assign(schema, { exclusiveMaximum: schema.maximum, maximum: undefined });
    const values = listOf(source.enum);
    if (values.length > 0) schema.enum = this.data(nullable && !values.includes(null) ? [...values, null] : values);
    for (const key of ["const", "default"]) schema[key] = this.data(source[key]);
    // Some providers refuse an array's schema that has none.
    if (types.includes("array")) schema.items = {};
    const outline = Object.fromEntries(Object.entries(schema).filter(([, value]) => value !== undefined)) as JsonObject;
    this.left -= FRAME_LENGTH + stringify(outline).length;
    if (this.left < 0) throw new TooLong();
    return outline;
  }

  private data(value: Json | undefined): Json | undefined {
    if (typeof value === "number") return this.document.exact(value);
    if (nestsTooDeep(value, DATA_DEPTH_MAX)) return undefined;
    if (!Array.isArray(value)) return value;
    const values = value.map((one) => this.data(one));
    return values.includes(undefined) ? undefined : (values as Json[]);
  }
}
