import { unescape as unescapeUrl } from "node:querystring";
import { parse as parseYaml } from "yaml";
import { InputError, messageOf } from "../../protocol/errors.js";
import { type LongNumber, numberOf } from "../../protocol/exact-json.js";
import { isObject, type Json, type JsonObject, objectOf, own } from "../../protocol/json.js";

export const DOCUMENT_MB_MAX = 32;
/** Its parser needs many times the time and the memory of JSON's. */
const YAML_MB_MAX = 10;
const ALIASES_MAX = 10_000;
const HOPS_MAX = 32;

/** An OpenAPI file. It is parsed once, and only the parts that are used are looked into. */
export class ApiDocument {
  readonly root: JsonObject;
  /** By the nearest double. Null where two of the file's numbers have the same one. */
  private readonly longs = new Map<number, string | null>();

  /** Throws if the text is not OpenAPI 3.0 or 3.1. */
  constructor(text: string) {
    const root = parsed(text);
    if (isObject(root) && root.swagger !== undefined)
      throw new InputError("it is Swagger 2, and Pawl reads OpenAPI 3.0 and 3.1. Convert it, as swagger2openapi does");
    if (!isObject(root) || root.openapi === undefined)
      throw new InputError('it is not OpenAPI: it has no "openapi" field');
    if (!/^3(\.[01](\.|$)|$)/.test(String(root.openapi)))
      throw new InputError(`it is OpenAPI ${root.openapi}, and Pawl reads 3.0 and 3.1`);
    this.root = root;
    // A parser that keeps every digit would take several times as long.
    for (const [digits] of text.matchAll(/(?<!\d)\d{16,}/g)) {
      const earlier = this.longs.get(Number(digits));
      this.longs.set(Number(digits), earlier === undefined || earlier === digits ? digits : null);
    }
  }

  /** A number of the file's as it was written, or undefined if its digits are in doubt. */
  exact(value: number): number | LongNumber | undefined {
    const digits = Math.abs(value) > Number.MAX_SAFE_INTEGER ? this.longs.get(Math.abs(value)) : undefined;
    if (digits === null || !Number.isFinite(value)) return undefined;
    return digits === undefined ? value : numberOf(value < 0 ? `-${digits}` : digits);
  }

  /** The object that a part stands for, with what stands beside a `$ref` laid over its target. */
  resolve(part: Json | undefined): JsonObject {
    let found = objectOf(part);
    for (let hops = 0; typeof found.$ref === "string"; hops++) {
      const { $ref, ...beside } = found;
      if (hops === HOPS_MAX) throw new InputError(`$ref "${$ref}" leads only to itself`);
      found = { ...this.target($ref), ...beside };
    }
    return found;
  }

  private target(ref: string): JsonObject {
    if (!ref.startsWith("#"))
      throw new InputError(`$ref "${ref}" is in another file. Bundle the files into one, as \`redocly bundle\` does`);
    let part: Json | undefined = ref.startsWith("#/") ? this.root : undefined;
    for (const step of unescapeUrl(ref).split("/").slice(1)) {
      const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
      part = typeof part === "object" && part !== null ? own(part as JsonObject, key) : undefined;
    }
    if (part === undefined) throw new InputError(`$ref "${ref}" points at nothing`);
    return objectOf(part);
  }
}

function parsed(text: string): unknown {
  const fitsYaml = text.length <= YAML_MB_MAX * 2 ** 20;
  try {
    if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
    if (fitsYaml)
      return parseYaml(text, { merge: true, uniqueKeys: false, maxAliasCount: ALIASES_MAX, logLevel: "error" });
  } catch (error) {
    throw new InputError(`it can't be parsed: ${messageOf(error).split("\n")[0]?.replace(/:$/, "")}`);
  }
  throw new InputError(`it is YAML of more than ${YAML_MB_MAX} MB. As JSON, it may have ${DOCUMENT_MB_MAX} MB`);
}
