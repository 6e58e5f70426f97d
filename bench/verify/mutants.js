import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse, parseDocument } from "yaml";

/** Each way to break a procedure by one edit, as `{ kind, what, text }`. */
export function mutantsOf(text) {
  const { states, tools = {}, allow: everywhere } = parse(text);
  const mutants = [];
  const add = (kind, path, change, edit) => {
    const document = parseDocument(text);
    edit(document);
    mutants.push({ kind, what: `${path.join(".")} ${change}`, text: String(document) });
  };
  const drop = (kind, path) => add(kind, path, "dropped", (document) => document.deleteIn(path));
  const dropChecks = (path, checks = []) => {
    for (const [i, check] of checks.entries()) {
      drop("drop a guard", [...path, i]);
      if (check.else) rename([...path, i, "else"], check.else);
    }
  };
  const rename = (path, name) => {
    for (const other of [`${name}x`, ...Object.keys(states)].filter((candidate) => candidate !== name))
      add("misname a state", path, `→ ${other}`, (document) => document.setIn(path, other));
  };
  const lists = [everywhere ?? [], ...Object.values(states).map(({ allow = [] }) => allow)];
  const named = [...new Set(lists.flat().flatMap((entry) => (typeof entry === "string" ? entry : Object.keys(entry))))];
  const widen = (path, own = []) => {
    // Where every tool is allowed already, the edit would break nothing.
    if ([...own, ...(everywhere ?? [])].includes("*")) return;
    const others = named.filter((tool) => !own.includes(tool) && !everywhere?.includes(tool));
    for (const tool of ["*", ...others])
      add("widen an allow", path, `+ ${tool}`, (document) => document.setIn(path, document.createNode([...own, tool])));
  };

  for (const [tool, contract] of Object.entries(tools)) {
    for (const key of ["require", "expect"]) dropChecks(["tools", tool, key], contract[key]);
    for (const argument of Object.keys(contract.bind ?? {})) drop("remove a bind", ["tools", tool, "bind", argument]);
  }
  if (everywhere) widen(["allow"], everywhere);
  for (const [name, state] of Object.entries(states)) {
    // No agent is ever in a state that has neither, so its allow could not matter.
    if (state.allow || state.do) widen(["states", name, "allow"], state.allow);
    for (const [i, { to, require = [] }] of (state.next ?? []).entries()) {
      const path = ["states", name, "next", i];
      dropChecks([...path, "require"], require);
      rename([...path, "to"], to);
      for (const [j, { since }] of require.entries()) if (since) rename([...path, "require", j, "since"], since);
    }
    for (const [i, step] of [state.enter ?? []].flat().entries())
      for (const key of ["rollback", "else"]) if (step[key]) rename(["states", name, "enter", i, key], step[key]);
  }
  return mutants;
}

/**
 * Breaks each file of a procedure in each way, and says which of `check --strict` and `test` notices. The second
 * argument is the code under test, from the sources or from the build. With `quick`, `check` gets only what `test` misses.
 */
export function mutate(file, { compile, checkProcedure, testProcedure, readScenarios }, quick = false) {
  const read = (path) => readFileSync(join(dirname(file), path), "utf8");
  const suites = [readScenarios("scenarios", read("procedure.test.yaml"))];
  const judge = (edited) => {
    const text = (path) => edited[path] ?? read(path);
    let procedure;
    try {
      procedure = compile(file, text("procedure.yaml"), text);
    } catch (error) {
      if (!error.diagnostics) throw error;
      return { check: true, test: true };
    }
    const test = testProcedure(procedure, suites).scenarios.some(({ passed }) => !passed);
    return { test, check: !(test && quick) && checkProcedure(procedure).findings.length > 0 };
  };
  const sound = judge({});
  if (sound.check || sound.test) throw new Error(`${file} fails as it is, so every mutant would seem to be caught`);
  const files = [...compile(file, read("procedure.yaml"), read).library.keys()].map((id) => id || "procedure.yaml");
  return files.flatMap((path) =>
    mutantsOf(read(path)).map(({ kind, what, text }) => ({
      kind,
      what: `${path}: ${what}`,
      ...judge({ [path]: text }),
    })),
  );
}
