import { partsOf } from "../../protocol/arguments.js";
import { stringify } from "../../protocol/exact-json.js";
import { asText, isObject, type Json, type JsonObject, objectOf, own } from "../../protocol/json.js";
import type { Operation } from "./operations.js";
import { type Body, FORM_TYPE, JSON_TYPE, MULTIPART_TYPE, type Signature, type Slot } from "./signature.js";
import { asPairs, escaped, inPlace } from "./styles.js";

/** The HTTP request that a call stands for. */

export interface Base {
  url: URL;
  headers: Headers;
}

export interface ApiRequest extends Base {
  method: string;
  body?: string | FormData;
}

type Given = [Slot, Json];

/** Throws if the arguments can't be sent as they are. */
export function requestFor(
  base: Base,
  { method, path }: Operation,
  signature: Signature,
  args: JsonObject,
): ApiRequest {
  const given = slotted(signature, args);
  const at = (place: Slot["in"]): Given[] => given.filter(([slot, value]) => slot.in === place && value !== null);
  // Some files tell two operations on one path apart by a query or a fragment.
  const [, template = "", query] = /^([^?#]*)(?:\?([^#]*))?/.exec(path) ?? [];
  const url = new URL(base.url);
  url.pathname = url.pathname.replace(/\/$/, "") + filled(template, at("path"));
  const declared = [...signature.slots.values()].filter((slot) => slot.in === "query").map(({ name }) => name);
  const known = [...url.searchParams.keys(), ...declared];
  const pairs = at("query").flatMap(([slot, value]) => unforged(slot.name, asPairs(slot, value), known));
  const search = [url.search.slice(1), query ?? "", ...pairs];
  url.search = search.filter(Boolean).join("&");

  const headers = new Headers(base.headers);
  if (!headers.has("accept")) headers.set("accept", "application/json, */*;q=0.5");
  for (const [slot, value] of at("header")) {
    const text = inPlace(slot, value, String);
    if (/[^ -~]|^ | $/.test(text))
      throw new Error(`the header ${slot.name} can hold only printable ASCII, with no space at either end`);
    headers.set(slot.name, text);
  }
  const cookies = [
    headers.get("cookie") ?? [],
    ...at("cookie").map(([slot, value]) => asPairs({ ...slot, explode: false }, value)),
  ].flat();
  if (cookies.length > 0) headers.set("cookie", cookies.join("; "));

  const content = contentOf(signature, given);
  if (!signature.body || content === undefined) return { url, method, headers };
  const body = written(signature.body, content);
  if (typeof body === "string") headers.set("content-type", signature.body.type);
  else headers.delete("content-type");
  return { url, method, headers, body };
}

function slotted({ slots, body }: Signature, args: JsonObject): Given[] {
  for (const [name, { required, in: place }] of slots) {
    const value = own(args, name);
    if (required && (value === undefined || (value === null && place !== "field" && place !== "body")))
      throw new Error(`the argument "${name}" is required`);
  }
  const fields = [...slots.values()].filter((slot) => slot.in === "field").map(({ name }) => name);
  return Object.entries(args).map(([name, value]) => {
    // A field that has another name as an argument can't be given under its own as well, past a contract's `bind`.
    const extra =
      body?.open && !fields.includes(name) ? ({ name, in: "field", required: false, schema: {} } as const) : undefined;
    const slot = slots.get(name) ?? extra;
    if (!slot) throw new Error(`there is no argument "${name}". It takes ${[...slots.keys()].join(", ") || "none"}`);
    return [slot, value];
  });
}

function filled(template: string, given: Given[]): string {
  const values = new Map(given.map(([slot, value]) => [slot.name, inPlace(slot, value)]));
  return template.replace(/[^/]*\{[^/]*/g, (segment) => {
    const text = segment.replace(/\{([^{}]+)\}/g, (_, name: string) => values.get(name) ?? "");
    // Escaped or not, these would make it a request for another path.
    if (/^\.{0,2}$/.test(text)) throw new Error(`${segment} in the path can't be "${text}"`);
    return text;
  });
}

/** An exploded object's keys stand as names, so one could pose as an argument that is bound, or as the procedure's key. */
function unforged(name: string, pairs: string[], known: readonly string[]): string[] {
  const isOf = (pair: string, one: string): boolean => ["=", "%5B"].some((end) => pair.startsWith(escaped(one) + end));
  const foreign = pairs.filter((pair) => !(known.includes(name) && isOf(pair, name)));
  const posed = known.find((other) => foreign.some((pair) => isOf(pair, other)));
  if (posed !== undefined) throw new Error(`${name} would be taken for "${posed}"`);
  return pairs;
}

function contentOf({ slots, body }: Signature, given: Given[]): Json | undefined {
  if ([...slots.values()].some((slot) => slot.in === "body")) return given.find(([slot]) => slot.in === "body")?.[1];
  const fields = given.filter(([slot]) => slot.in === "field").map(([{ name }, value]) => [name, value]);
  return fields.length > 0 || body?.required ? Object.fromEntries(fields) : undefined;
}

function written({ type, encoding, schema }: Body, content: Json): string | FormData {
  if (JSON_TYPE.test(type)) return stringify(content);
  if (!FORM_TYPE.test(type) && !MULTIPART_TYPE.test(type)) return asText(content);
  if (!isObject(content)) throw new Error("the body must be an object, since it is sent as a form");
  const { properties } = partsOf(schema);
  const fields = Object.entries(content).filter(([, value]) => value !== null);
  if (FORM_TYPE.test(type)) {
    // With no style, OpenAPI has an object sent as JSON.
    const pairsOf = ([name, value]: [string, Json]): string[] => {
      const how = objectOf(own(encoding, name));
      const whole = isObject(value) && how.style === undefined && how.explode === undefined;
      return unforged(name, asPairs({ ...how, name }, whole ? stringify(value) : value), Object.keys(properties));
    };
    return fields.flatMap(pairsOf).join("&");
  }
  const form = new FormData();
  for (const [name, value] of fields) {
    const field = objectOf(own(properties, name));
    const { format, contentMediaType } = Array.isArray(value) ? objectOf(field.items) : field;
    for (const part of Array.isArray(value) ? value : [value]) {
      if (format === "binary" || contentMediaType) form.append(name, new Blob([asText(part)]), name);
      else form.append(name, asText(part));
    }
  }
  return form;
}
