import { everAllowed } from "../../procedure/family.js";
import type { Procedure } from "../../procedure/model.js";
import { alternatives, bareName, toolPattern } from "../../procedure/tools.js";
import { InputError } from "../../protocol/errors.js";
import { plainName } from "../../protocol/tools.js";
import { METHODS } from "./operations.js";

/** Throws an InputError for what would otherwise show only in the middle of a run, or never. */
export function checkApis(procedure: Procedure, catalog: ReadonlyMap<string, { inputSchema: object }>): void {
  const apis = Object.keys(procedure.servers).filter((name) => procedure.servers[name]?.openapi !== undefined);
  const names = [...catalog.keys()].filter((name) => apis.includes(name.split(".")[0] ?? ""));
  if (names.length === 0) return;
  // Reading a schema is what makes it, and finds a fault in the file.
  for (const name of names) if (everAllowed(procedure, name)) void catalog.get(name)?.inputSchema;
  const guarded = [...procedure.library.values()].flatMap(({ contracts }) => contracts.map(({ tool }) => tool.text));
  for (const text of guarded.flatMap(alternatives)) {
    if ([...catalog.keys()].some(toolPattern(text).matches)) continue;
    const id = apis.includes(text.split(".")[0] ?? "") ? bareName(text) : text;
    const meant = names.find((name) => bareName(name) === plainName(id) || isTwin(bareName(name), plainName(id)));
    if (meant)
      throw new InputError(`the contract for "${text}" would guard nothing. As a tool, that operation is ${meant}.`);
  }
}

/** Whether it is the name of one of several operations with this id. */
function isTwin(name: string, id: string): boolean {
  return METHODS.some((method) => name.startsWith(`${id}_${method}_`));
}
