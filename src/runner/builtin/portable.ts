import { hash } from "node:crypto";
import { partsOf } from "../../protocol/arguments.js";
import { isObject, type JsonObject } from "../../protocol/json.js";
import type { ToolSpec } from "./toolbox.js";

/** MCP allows names and schemas that providers answer with a 400. The gate still sees each tool under its own name. */

const NAME = /^[A-Za-z_][\w-]{0,63}$/;
const COMBINERS = ["anyOf", "oneOf", "allOf"];

export function portableName(name: string): string {
  if (NAME.test(name)) return name;
  const stem = name.replace(/[^\w-]/g, "_").replace(/^(?=[\d-])/, "_");
  return `${stem.slice(0, 57)}_${hash("sha256", name).slice(0, 6)}`;
}

/** The top of a schema must be one plain object. Its alternatives are merged, and the description keeps what they said. */
export function withPlainSchema(spec: ToolSpec): ToolSpec {
  const schema = spec.inputSchema as JsonObject;
  const present = COMBINERS.filter((key) => Array.isArray(schema[key]));
  if (present.length === 0) return spec;
  const branchesOf = (key: string): JsonObject[] => [schema[key] ?? []].flat().filter(isObject);
  const parts = [...present.flatMap(branchesOf), schema];
  const required = [schema, ...branchesOf("allOf")].flatMap((part) => partsOf(part).required);
  const plain = Object.fromEntries(Object.entries(schema).filter(([key]) => !COMBINERS.includes(key)));
  const properties = Object.assign({}, ...parts.map((part) => part.properties));
  const rules = JSON.stringify(Object.fromEntries(present.map((key) => [key, schema[key]])));
  return {
    ...spec,
    description: `${spec.description ?? ""}\nIts arguments must also fit ${rules}`.trim(),
    inputSchema: { ...plain, type: "object", properties, required: [...new Set(required)] },
  };
}
