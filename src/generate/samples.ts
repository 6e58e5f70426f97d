import { parseResult } from "../engine/item/evidence.js";
import { fold } from "../items/columns.js";
import type { Servers } from "../mcp/upstream/servers.js";
import { bareName, toolPattern } from "../procedure/tools.js";
import { asArgument, partsOf } from "../protocol/arguments.js";
import { InputError } from "../protocol/errors.js";
import type { Item } from "../protocol/items.js";
import { asText, type Json, type JsonObject, objectOf } from "../protocol/json.js";
import { suggest } from "../protocol/suggest.js";

/** Real results for the drafting agent, from the tools that the user lets Pawl call. */

export interface Sample {
  tool: string;
  args: JsonObject;
  result: Json;
  error?: string;
}

/**
 * Calls each allowed tool once for each item. An argument comes from the column of its name, or from the field of that
 * name in an earlier result.
 */
export async function sampleTools(
  servers: Servers,
  allowed: readonly string[],
  items: readonly Item[],
): Promise<Sample[]> {
  const { tools } = await servers.catalog();
  const names = [...tools.keys()];
  const chosen = allowed.flatMap((text) => {
    const found = names.filter(toolPattern(text).matches);
    if (found.length === 0) throw new InputError(`--sample ${text}: ${suggest(bareName(text), names.map(bareName))}`);
    // A pattern could take in a tool that pays or deletes.
    const unsure = found.find((name) => ![name, bareName(name)].includes(text) && !servers.readsOnly(name));
    if (unsure)
      throw new InputError(
        `--sample ${text} covers ${unsure}, which its server doesn't mark as read-only. Name each tool.`,
      );
    return found;
  });
  const samples: Sample[] = [];
  const lacking = new Map<string, string[]>();
  for (const { data } of items.length > 0 ? items : [{ data: {} }]) {
    const known = new Map<string, Json>(Object.entries<Json>(data).map(([name, value]) => [fold(name), value]));
    const due = new Set(chosen);
    for (let before = Infinity; due.size < before; ) {
      before = due.size;
      for (const tool of due) {
        const { args, absent } = argumentsOf(tools.get(tool)?.inputSchema, known);
        lacking.set(tool, absent);
        if (absent.length > 0) continue;
        due.delete(tool);
        const { result: given, error } = (await servers.call(tool, args)).report;
        const result = parseResult(given);
        for (const [name, value] of Object.entries(objectOf(result)))
          if (!known.has(fold(name))) known.set(fold(name), value);
        samples.push(servers.secrets.hide({ tool, args, result, error }));
      }
    }
  }
  const missed = chosen.find((tool) => !samples.some((sample) => sample.tool === tool));
  if (missed)
    throw new InputError(
      `--sample ${bareName(missed)}: it needs ${lacking.get(missed)?.join(" and ")}, which no column of --items and no other sample has`,
    );
  return samples;
}

function argumentsOf(
  inputSchema: object | undefined,
  known: ReadonlyMap<string, Json>,
): { args: JsonObject; absent: string[] } {
  const { properties, required } = partsOf(inputSchema);
  const args: JsonObject = {};
  for (const [name, schema] of Object.entries(properties)) {
    const value = known.get(fold(name));
    if (value !== undefined) args[name] = asArgument(value, schema);
  }
  return { args, absent: required.map(asText).filter((name) => !Object.hasOwn(args, name)) };
}
