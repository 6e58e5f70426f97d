import type { Steering, ToolSteering } from "../../protocol/agent.js";
import { asArgument, partsOf } from "../../protocol/arguments.js";
import { canonical, isObject, type JsonObject, own } from "../../protocol/json.js";
import type { ToolSpec } from "./toolbox.js";

/** Puts the engine's steering into a model request, in the way that suits the provider's prompt cache. */

/**
 * `narrow`: the request lists only what can be admitted. `mask`: the list stays as it is, and a field outside the cached
 * prefix names what may be called. `steady`: even the tool choice is part of what is cached, so nothing changes.
 */
export type Manner = "narrow" | "mask" | "steady";

export interface Offer {
  tools: ToolSpec[];
  /** The reply must be a call. */
  required: boolean;
  /** With `mask`: the tools that may be called. */
  allowed?: string[];
}

export function offerOf(all: readonly ToolSpec[], steering: Steering | undefined, manner: Manner): Offer {
  if (!steering) return { tools: [...all], required: false };
  const steered = all.map((spec) => ({ spec, ...(own(steering.tools, spec.name) as ToolSteering) }));
  if (manner === "narrow") {
    const tools = steered.flatMap((tool) => (tool.open && narrowed(tool.spec, tool, steering)) || []);
    return { tools, required: steering.mustCall !== false };
  }
  const tools = steered.map(({ spec, bound }) => without(spec, bound));
  if (manner === "steady") return { tools, required: steering.mustCall === "always" };
  const allowed = steered.flatMap(({ spec, open }) => (open ? spec.name : []));
  return { tools, required: steering.mustCall !== false, allowed };
}

/** Adds the bound arguments that the model was not asked for. One that it gives all the same is for the gate to judge. */
export function withFixed(args: JsonObject, spec: ToolSpec | undefined, steering: Steering | undefined): JsonObject {
  const fixed = spec && steering && own(steering.tools, spec.name)?.fixed;
  if (!fixed) return args;
  const { properties } = partsOf(spec.inputSchema);
  const values = Object.entries(fixed).map(([name, value]) => [name, asArgument(value, own(properties, name))]);
  return { ...Object.fromEntries(values), ...args };
}

/** Undefined if the only call that is left has just been refused. */
function narrowed(spec: ToolSpec, { fixed, refused }: ToolSteering, { transitions }: Steering): ToolSpec | undefined {
  if (spec.name === "pawl_advance") return { ...spec, inputSchema: advanceSchema(transitions) };
  const free = without(spec, Object.keys(fixed));
  if (!refused) return free;
  const { properties } = partsOf(free.inputSchema);
  const [name, ...more] = Object.keys(properties);
  if (name === undefined)
    return Object.keys(refused).every((key) => key in fixed) && "properties" in spec.inputSchema ? undefined : free;
  const schema = properties[name];
  if (more.length > 0 || !isObject(schema) || !Array.isArray(schema.enum)) return free;
  const left = schema.enum.filter((value) => canonical(value) !== canonical(refused[name] ?? null));
  const inputSchema = { ...free.inputSchema, properties: { [name]: { ...schema, enum: left } } };
  return left.length > 0 ? { ...free, inputSchema } : undefined;
}

function advanceSchema(transitions: Steering["transitions"]): object {
  const on = { type: "string", enum: [...new Set(transitions.map((transition) => transition.on))] };
  const schemas = new Set(transitions.map(({ submit = null }) => canonical(submit)));
  const submit = schemas.size === 1 ? transitions[0]?.submit : undefined;
  // A reference is read from the top of a schema, which this one would no longer be.
  if (submit && !canonical(submit).includes('"$ref"'))
    return { type: "object", properties: { on, data: submit }, required: ["on", "data"] };
  return { type: "object", properties: { on, data: { type: "object" } }, required: ["on"] };
}

function without(spec: ToolSpec, names: readonly string[]): ToolSpec {
  if (names.length === 0) return spec;
  const { properties, required } = partsOf(spec.inputSchema);
  const inputSchema = {
    ...spec.inputSchema,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !names.includes(name))),
    required: required.filter((name) => !names.includes(String(name))),
  };
  return { ...spec, inputSchema };
}
