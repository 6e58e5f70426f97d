import { posix } from "node:path";
import type { JsonObject } from "../../protocol/json.js";
import type { SourceFlags } from "../../protocol/operator.js";
import { YamlFile } from "../document.js";
import { delegationOf, editsFiles, family, procedureOf, usesWorktrees } from "../family.js";
import type { Procedure } from "../model.js";
import type { ProcedureSyntax } from "../syntax.js";
import { validate } from "../validate.js";
import { compileFile } from "./file.js";

/** Reads a file that the procedure names, by the path written there. Throws if it can't. */
type Include = (path: string) => string;

interface Pending {
  id: string;
  text: string;
  params: JsonObject;
  servers: readonly string[];
}

/**
 * Compiles the text of a procedure, and the child procedures that it names. `include` is given paths from the first
 * one's folder. Throws a ProcedureError that holds every fault of the first file that has any.
 */
export function compile(name: string, text: string, include: Include, flags: SourceFlags = {}): Procedure {
  const library = new Map<string, Procedure>();
  const queue: Pending[] = [{ id: "", text, params: {}, servers: [] }];
  for (const { id, text, ...inherited } of queue) {
    const file = new YamlFile(id === "" ? name : beside(name, id), text);
    const syntax = id === "" ? withFlags(validate(file), flags) : validate(file);
    if (id !== "" && syntax.commit)
      file.report(
        ["commit"],
        "wrong-value",
        "a child's work is committed with its parent's",
        "move commit to the first procedure",
        "key",
      );
    const params = { ...syntax.params, ...inherited.params };
    const servers = [...inherited.servers, ...Object.keys(syntax.servers ?? {})];
    const child = (path: string): string => {
      const childId = beside(id, path);
      if (!queue.some((entry) => entry.id === childId))
        queue.push({ id: childId, text: include(childId), params, servers });
      return childId;
    };
    const surroundings = { params, servers, child, include: (path: string): string => include(beside(id, path)) };
    library.set(id, compileFile(file, syntax, surroundings, library));
    const unset = Object.keys(params).filter((key) => params[key] === null && !(key in inherited.params));
    for (const param of id === "" ? [] : unset) {
      file.report(
        ["params", param],
        "wrong-value",
        `param "${param}" has no value`,
        "give it a default, or declare it in the parent",
      );
    }
    file.throwIfAny();
  }
  for (const procedure of library.values()) {
    checkCandidates(procedure);
    addCheckpoints(procedure);
  }
  const root = library.get("") as Procedure;
  if (root.setup !== undefined && !usesWorktrees(root)) {
    root.file.report(
      ["setup"],
      "wrong-value",
      "setup runs in worktrees, and this procedure has none",
      "add commit (--commit), or workspace: isolated",
      "key",
    );
    root.file.throwIfAny();
  }
  // A run has one set of servers. Those of a child start in the child's folder.
  for (const [id, { servers }] of library) {
    for (const [key, server] of Object.entries(servers))
      root.servers[key] ??= { ...server, cwd: beside(id, server.cwd ?? ".") };
  }
  return root;
}

function withFlags(syntax: ProcedureSyntax, { commit, key, setup = syntax.setup }: SourceFlags): ProcedureSyntax {
  const own = typeof syntax.commit === "object" ? syntax.commit : {};
  return {
    ...syntax,
    ...(key !== undefined && { items: { ...syntax.items, key } }),
    ...(setup !== undefined && { setup }),
    ...(commit && { commit: { ...own, ...commit } }),
  };
}

function beside(file: string, path: string): string {
  const slashed = path.replaceAll("\\", "/");
  return /^([A-Za-z]:)?\//.test(slashed) ? slashed : posix.join(posix.dirname(file.replaceAll("\\", "/")), slashed);
}

function checkCandidates(procedure: Procedure): void {
  const { file } = procedure;
  for (const state of procedure.states.values()) {
    const step = delegationOf(state);
    if (step?.kind !== "best_of") continue;
    const contract = family(procedureOf(procedure, step.procedure))
      .flatMap(({ contracts }) => contracts)
      .find(({ irreversible }) => irreversible);
    if (!contract) continue;
    const message = `${step.procedure} has the irreversible tool "${contract.tool.text}", and all but one of these attempts are thrown away`;
    file.report(
      ["states", state.name, "best_of", "procedure"],
      "bad-state",
      message,
      "make that call in a later state of this procedure",
    );
  }
  file.throwIfAny();
}

/** A checkpoint comes after a state's own rollback, so that a state can roll back to its previous entry. */
function addCheckpoints(procedure: Procedure): void {
  const working = [...procedure.states.values()].filter(({ end }) => !end);
  const targets = working.flatMap(({ enter }) => enter.flatMap((step) => (step.kind === "rollback" ? step.state : [])));
  const everywhere = editsFiles(procedure) && working.length > 1;
  for (const { name, enter } of working) {
    const required = targets.includes(name);
    if (required || everywhere)
      enter.splice(enter.findLastIndex(({ kind }) => kind === "rollback") + 1, 0, { kind: "checkpoint", required });
  }
}
