import { partsOf } from "../../protocol/arguments.js";
import { isObject, type Json, type JsonObject, listOf, objectOf } from "../../protocol/json.js";
import { plainName } from "../../protocol/tools.js";
import type { ApiDocument } from "./document.js";
import { type Operation, readsOnly } from "./operations.js";
import { plainSchema } from "./schemas.js";
import type { Styled } from "./styles.js";

/** An operation's arguments as a tool, and where in the request each one goes. */

export interface Slot extends Styled {
  /** `field` is one of the body's, and `body` is all of it. */
  in: "path" | "query" | "header" | "cookie" | "field" | "body";
  required: boolean;
  schema: JsonObject;
}

export interface Body {
  type: string;
  required: boolean;
  /** How a form's fields are written. */
  encoding: JsonObject;
  schema: JsonObject;
  /** Its fields are arguments, and it takes some that it doesn't list. */
  open: boolean;
}

export interface Signature {
  /** By the argument's name. */
  slots: Map<string, Slot>;
  body?: Body;
  inputSchema: JsonObject & { type: "object" };
}

const PLACES = ["path", "query", "header", "cookie"];
/** OpenAPI has a client ignore parameters with the first three names. The others would steer the request itself. */
const RESERVED = /^(accept|content-type|authorization|host|cookie|content-length|transfer-encoding|connection)$/i;
export const JSON_TYPE = /^[\w.-]+\/([\w.-]+\+)?json\b/i;
export const FORM_TYPE = /^application\/x-www-form-urlencoded/i;
export const MULTIPART_TYPE = /^multipart\/form-data/i;
const PREFERRED = [/^application\/json\b/i, JSON_TYPE, /^(\*|application)\/\*/, FORM_TYPE, MULTIPART_TYPE, /./];

/** `fixed` holds what the procedure has set, such as `header x-api-key`. No argument can replace that. */
export function signatureOf(document: ApiDocument, operation: Operation, fixed: ReadonlySet<string>): Signature {
  const slots = new Map<string, Slot>();
  for (const slot of parametersOf(document, operation)) {
    if (fixed.has(`${slot.in} ${slot.name.toLowerCase()}`) || (slot.in === "header" && RESERVED.test(slot.name)))
      continue;
    slots.set(freeName(slots, plainName(slot.name) || slot.in, slot.in), slot);
  }
  const body = bodyOf(document, operation);
  const fields = body && fieldsOf(body, slots);
  if (fields) for (const [name, slot] of fields) slots.set(name, slot);
  else if (body)
    slots.set(freeName(slots, "body", "request"), {
      name: "",
      in: "body",
      required: body.required,
      schema: body.schema,
    });
  const more = (fields && body.schema.additionalProperties) || false;
  return {
    slots,
    body: body && { ...body, open: more !== false },
    inputSchema: {
      type: "object",
      properties: Object.fromEntries([...slots].map(([name, slot]) => [name, titled(slot)])),
      required: [...slots].filter(([, { required }]) => required).map(([name]) => name),
      additionalProperties: more,
    },
  };
}

/** Little or nothing of a name in another script is left in the argument's. */
function titled({ name, schema }: Slot): JsonObject {
  return /[^ -~]/.test(name) ? { ...schema, title: name } : schema;
}

function parametersOf(document: ApiDocument, { path, own, shared }: Operation): Slot[] {
  const inPath = [...path.matchAll(/\{([^{}]+)\}/g)].map(([, name = ""]) => name);
  const implied = inPath.map((name) => ({ name, in: "path", schema: { type: "string" } }));
  const declared = [...implied, ...listOf(shared.parameters), ...listOf(own.parameters)].map((one) =>
    document.resolve(one),
  );
  const latest = new Map(declared.map((one) => [`${one.in} ${one.name}`, one]));
  return [...latest.values()]
    .filter((one) => PLACES.includes(String(one.in)) && (one.in !== "path" || inPath.includes(String(one.name))))
    .map(({ name, in: place, required, style, explode, schema, content, description }) => {
      const [type, media] = Object.entries(objectOf(content))[0] ?? [];
      return {
        name: String(name),
        in: place as Slot["in"],
        required: required === true || place === "path",
        style,
        explode,
        contentType: type,
        schema: {
          ...plainSchema(document, schema ?? objectOf(media).schema),
          ...(typeof description === "string" && { description }),
        },
      };
    });
}

function bodyOf(document: ApiDocument, operation: Operation): Omit<Body, "open"> | undefined {
  const { content, required } = readsOnly(operation) ? ({} as JsonObject) : document.resolve(operation.own.requestBody);
  const offered = Object.keys(objectOf(content));
  const chosen = PREFERRED.flatMap((kind) => offered.filter((type) => kind.test(type)))[0];
  if (chosen === undefined) return undefined;
  const { schema, encoding } = objectOf(objectOf(content)[chosen]);
  const type = /^(\*|application)\/\*/.test(chosen) ? "application/json" : chosen;
  const structured = [JSON_TYPE, FORM_TYPE, MULTIPART_TYPE].some((kind) => kind.test(type));
  const text: Json = { type: "string", description: `The request's body, as ${type}.` };
  return {
    type,
    required: required === true,
    encoding: objectOf(encoding),
    schema: structured ? plainSchema(document, schema) : text,
  };
}

/** The body's fields as arguments, unless it is no plain object or one of them has the name of a parameter. */
function fieldsOf(
  { schema, required: needed }: Omit<Body, "open">,
  taken: Map<string, Slot>,
): Map<string, Slot> | undefined {
  const { properties, required } = partsOf(schema);
  const names = Object.keys(properties);
  // A choice that only says which fields go together leaves them as they are.
  const varies = listOf(schema.anyOf).some((one) =>
    Object.keys(partsOf(objectOf(one)).properties).some((name) => !names.includes(name)),
  );
  if (varies || !isObject(schema.properties) || (names.length === 0 && schema.additionalProperties !== false))
    return undefined;
  const fields = new Map(
    names.map((name): [string, Slot] => [
      plainName(name),
      { name, in: "field", required: needed && required.includes(name), schema: objectOf(properties[name]) },
    ]),
  );
  return fields.size < names.length || [...fields.keys()].some((name) => name === "" || taken.has(name))
    ? undefined
    : fields;
}

function freeName(taken: Map<string, Slot>, name: string, prefix: string): string {
  return taken.has(name) ? freeName(taken, `${prefix}_${name}`, prefix) : name;
}
