import { dirname, resolve } from "node:path";
import { readServers } from "../load/server-file.js";
import { loadApi } from "../mcp/openapi/load.js";
import { Servers } from "../mcp/upstream/servers.js";
import { expressionsOf } from "../procedure/checks.js";
import { compile } from "../procedure/compile/index.js";
import type { Path } from "../procedure/document.js";
import { everAllowed } from "../procedure/family.js";
import { readsOf, writtenSteps } from "../procedure/model.js";
import { alternatives, bareName, toolPattern } from "../procedure/tools.js";
import { InputError } from "../protocol/errors.js";
import { isObject, type JsonObject } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import { suggest } from "../protocol/suggest.js";
import { BUILT_IN_TOOLS, isAddress, PAWL_TOOLS, type ServerSpec } from "../protocol/tools.js";
import type { Findings } from "./findings.js";
import { enterCalls, mentioned } from "./tools.js";

/** Holds a procedure against the tools that its servers really have. */

/** The most tools that OpenAI takes in one request. */
const OFFERED_MAX = 128;

export type Catalog = ReadonlyMap<string, { description?: string; inputSchema: object; outputSchema?: object }>;

/** Starts the servers, and only asks them for their tools. */
export async function catalogOf(specs: Record<string, ServerSpec>, directory: string, env: Env): Promise<Catalog> {
  const servers = new Servers(specs, directory, () => env);
  const { tools, problems } = await servers.catalog().finally(() => servers.close());
  if (problems.length > 0) throw new InputError(problems.join("\n"));
  return tools;
}

/** The same, for the servers of a file such as `.mcp.json`. */
export function catalogIn(file: string, env: Env): Promise<Catalog> {
  return catalogOf(specsIn(file), dirname(resolve(file)), env);
}

/** The catalog with nothing started and no key needed, if every server is an API whose file is here. */
export async function catalogOnDisk(
  specs: Record<string, ServerSpec>,
  directory: string,
): Promise<Catalog | undefined> {
  const apis = Object.entries(specs);
  const isHere = ({ openapi, cwd = "" }: ServerSpec): boolean =>
    openapi !== undefined && !isAddress(openapi) && ![openapi, cwd].some((path) => path.includes("${"));
  if (!apis.every(([, spec]) => isHere(spec))) return undefined;
  const lists = apis.map(async ([server, spec]) => {
    const { tools } = await loadApi(spec, directory, {});
    return [...tools].map(([name, { tool }]) => [`${server}.${name}`, tool] as const);
  });
  return new Map((await Promise.all(lists)).flat());
}

export function specsIn(file: string): Record<string, ServerSpec> {
  const holder = { pawl: 1, name: "servers", servers: readServers(file), states: { done: { end: "done" } } };
  return compile(file, JSON.stringify(holder), () => "").servers;
}

export function findUnknownTools(findings: Findings, catalog: Catalog): void {
  const { procedure } = findings;
  const names = [...catalog.keys()];
  const proxied = new Set(names.map((name) => name.split(".")[0]));
  for (const [text, path] of mentioned(procedure)) {
    const { matches } = toolPattern(text);
    // A host may have servers of its own.
    const foreign = alternatives(text).some((name) =>
      name.includes(".") ? !proxied.has(name.split(".")[0]) : proxied.size === 0,
    );
    if (foreign || [...names, ...BUILT_IN_TOOLS, ...PAWL_TOOLS].some(matches)) continue;
    const fix = suggest(bareName(text), names.map(bareName));
    findings.add("error", "unknown-tool", path, {
      message: `no server has a tool "${text}"`,
      fix,
      aim: path[0] === "tools" && path.length === 2 ? "key" : 0,
    });
  }

  const demand = (tool: string, argument: string, path: Path): void => {
    const { properties, additionalProperties } = (catalog.get(tool)?.inputSchema ?? {}) as JsonObject;
    if (!isObject(properties) || additionalProperties) return;
    const known = Object.keys(properties);
    if (known.includes(argument) || known.includes(argument.split(/[.[]/)[0] ?? "")) return;
    findings.add("error", "unknown-argument", path, {
      message: `${tool} has no argument "${argument}"`,
      fix: suggest(argument, known),
      aim: "key",
    });
  };
  const called = enterCalls(procedure).map(toolPattern);
  const used = names.filter((name) => everAllowed(procedure, name) || called.some(({ matches }) => matches(name)));
  for (const [server, { openapi }] of Object.entries(procedure.servers)) {
    const offered = used.filter((name) => openapi && name.startsWith(`${server}.`) && everAllowed(procedure, name));
    // Reading a schema is what makes it, and finds a fault in the API's file.
    const length = offered.reduce((sum, name) => sum + JSON.stringify(catalog.get(name)?.inputSchema).length, 0);
    if (offered.length <= OFFERED_MAX) continue;
    findings.add("warning", "many-tools", ["servers", server], {
      message: `the agent is offered ${offered.length} operations of "${server}", with ${Math.ceil(length / 1000)} kB of schemas`,
      fix: "allow only those that it needs, by name",
      aim: "key",
    });
  }
  for (const contract of procedure.contracts) {
    const tools = used.filter(contract.tool.matches);
    for (const tool of tools)
      for (const argument of contract.bind.keys())
        demand(tool, argument, ["tools", contract.tool.text, "bind", argument]);
    for (const check of [...contract.require, ...contract.expect]) {
      const references = readsOf(procedure, expressionsOf(check)).filter(({ name }) => name === "args");
      const read = references.flatMap(({ field }) =>
        field === undefined || references.some((other) => other.tested && other.field === field) ? [] : field,
      );
      for (const tool of tools)
        for (const argument of [...read, ...(check.kind === "called" ? check.same : [])])
          demand(tool, argument, check.path);
    }
  }
  for (const state of procedure.states.keys()) {
    for (const { call, args = {}, path } of writtenSteps(procedure, state)) {
      if (call === undefined) continue;
      for (const tool of names.filter(toolPattern(call).matches))
        for (const argument of Object.keys(args)) demand(tool, argument, [...path, "args", argument]);
    }
  }
}
