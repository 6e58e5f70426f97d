import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { decodeText } from "../items/decode.js";
import { readItems } from "../items/read.js";
import { compile } from "../procedure/compile/index.js";
import { type Diagnostic, ProcedureError } from "../procedure/diagnostics.js";
import type { Procedure } from "../procedure/model.js";
import { resolveParams } from "../procedure/params.js";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import type { Item } from "../protocol/items.js";
import type { Env, RunDefinition, SourceFlags } from "../protocol/operator.js";
import { suggest } from "../protocol/suggest.js";

export interface Plan {
  /** A file, or text that stands for one in the workspace. */
  procedure: { file: string } | { name: string; text: string };
  /** In place of the procedure's own source of items. */
  items?: string;
  params?: readonly string[];
  flags?: SourceFlags;
  /** More items may come later, so there need be none now. With `"polled"`, the source is read once the run is open. */
  open?: "followed" | "polled";
  workspace: string;
  env: Env;
}

export const NO_SOURCE =
  "--poll reads the items' source again, and this run has none: add items.from, or start it with --items FILE";

export interface Prepared {
  procedure: Procedure;
  definition: Omit<RunDefinition, "catalog">;
  items: Item[];
}

export interface Loaded {
  procedure: Procedure;
  pinned: Pick<RunDefinition, "source" | "directory" | "workspace" | "sources">;
}

/** Reads and checks all that a run pins. Throws an InputError, before anything is stored. */
export async function prepare(plan: Plan): Promise<Prepared> {
  const { procedure, pinned } = load(plan);
  const params = resolveParams(procedure.params, plan.params ?? []);
  const items = await itemsOf(procedure, plan, pinned);
  const faults = columnFaults(procedure, items);
  if (faults.length > 0) throw new ProcedureError(faults);
  return { procedure, items, definition: { ...pinned, params, itemsFile: plan.items } };
}

/** Reads and compiles the procedure alone. */
export function load(plan: Pick<Plan, "procedure" | "workspace" | "flags">): Loaded {
  const workspace = realpathSync(plan.workspace);
  const sources: string[] = [];
  const read = (path: string, shown: string): string => {
    const text = readText(path, shown);
    sources.push(realpathSync(path));
    return text;
  };
  const given = plan.procedure;
  const directory = "file" in given ? dirname(resolve(workspace, given.file)) : workspace;
  const { name, text } =
    "file" in given ? { name: given.file, text: read(resolve(workspace, given.file), given.file) } : given;
  const includes: Record<string, string> = {};
  const include = (path: string): string => {
    includes[path] = read(resolve(directory, path), path);
    return includes[path];
  };
  const procedure = compile(name, text, include, plan.flags);
  // An agent that could edit an API's file could make an allowed tool stand for any other request.
  for (const { openapi, cwd = "." } of Object.values(procedure.servers)) {
    const path = openapi && resolve(directory, cwd, openapi);
    if (path && existsSync(path)) sources.push(realpathSync(path));
  }
  return { procedure, pinned: { source: { name, text, includes, flags: plan.flags }, directory, workspace, sources } };
}

export function readText(path: string, shown: string): string {
  try {
    return decodeText(readFileSync(path), shown).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (error instanceof InputError) throw error;
    const causes: Record<string, string> = { ENOENT: "does not exist", EISDIR: "is a folder, not a file" };
    throw new InputError(`${shown} ${causes[codeOf(error) ?? ""] ?? `can't be read: ${messageOf(error)}`}`);
  }
}

export async function itemsOf(
  procedure: Procedure,
  plan: Pick<Plan, "items" | "env" | "open">,
  { directory, workspace }: Loaded["pinned"],
): Promise<Item[]> {
  const from = plan.items ?? procedure.items?.from;
  if (from === undefined && plan.open === "polled") throw new InputError(NO_SOURCE);
  if (plan.open === "polled" || (plan.open && from === undefined && (procedure.items || procedure.columns.length > 0)))
    return [];
  if (from === undefined && procedure.items)
    throw new InputError("the procedure's items have no `from`: add one, or pass --items FILE");
  if (from === undefined) return [{ key: procedure.name, data: {} }];
  const place = { baseDir: plan.items === undefined ? directory : workspace, workspace, env: plan.env };
  const wanted = procedure.columns.map(({ name }) => name);
  return readItems({ ...procedure.items, from }, place, wanted, { mayBeEmpty: plan.open !== undefined });
}

/** A misspelt column would otherwise show only once an agent was being refused for it. */
export function columnFaults({ columns }: Procedure, items: readonly Item[]): Diagnostic[] {
  if (items.length === 0) return [];
  const known = Object.keys(items[0]?.data ?? {});
  const guarded = columns.filter(({ optional }) => optional).map(({ name }) => name);
  return columns
    .filter(({ name }) => !guarded.includes(name) && !items.some(({ data }) => Object.hasOwn(data, name)))
    .map(({ name, at }) => ({
      code: "unknown-column",
      at,
      message: `no item has a column "${name}"`,
      fix: known.length > 0 ? suggest(name, known) : "give the procedure its items, with items.from or --items",
    }));
}
