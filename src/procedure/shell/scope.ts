import { type Arg, NO_VARIABLES, type VariableKind, type Variables } from "./words.js";

/** What is known of the shell at one point in a script. */
export interface Scope {
  /** Every directory it may be in: "" is where it began, null is unknown. Empty after `exit`. */
  dirs: ReadonlyArray<string | null>;
  variables: Variables;
}

/** The scope after a command, by its exit status: `cd a && x` runs x in a, but `cd a; x` may not. */
export interface Outcome {
  ok: Scope;
  failed: Scope;
}

const DIRS_MAX = 8;
const PATH_LENGTH_MAX = 4096;
const VARIABLES_MAX = 64;
const RUNS_IN_THIS_SHELL = new Set(["eval", "source", ".", "builtin", "command", "trap", "popd", "alias", "shopt"]);
const SETS_VARIABLES = new Set("read export declare typeset local readonly unset mapfile readarray getopts".split(" "));

export const START: Scope = { dirs: [""], variables: NO_VARIABLES };
export const UNKNOWN: Scope = { dirs: [null], variables: NO_VARIABLES };
const EXITED: Scope = { dirs: [], variables: NO_VARIABLES };

export function always(scope: Scope): Outcome {
  return { ok: scope, failed: scope };
}

export function either({ ok, failed }: Outcome): Scope {
  return merge(ok, failed);
}

/** What still holds when the shell may be in either scope. */
export function merge(a: Scope, b: Scope): Scope {
  if (a === b || b.dirs.length === 0) return a;
  if (a.dirs.length === 0) return b;
  const dirs = [...new Set([...a.dirs, ...b.dirs])];
  return {
    dirs: dirs.length > DIRS_MAX ? [null] : dirs,
    variables: new Map([...a.variables].filter(([name, kind]) => b.variables.get(name) === kind)),
  };
}

export function bind(scope: Scope, name: string, kind: VariableKind | undefined): Scope {
  const variables = new Map(scope.variables);
  // The shell overwrites $_ after every command.
  if (kind && name !== "_" && variables.size < VARIABLES_MAX) variables.set(name, kind);
  else variables.delete(name);
  return { ...scope, variables };
}

/** Every file that an argument may name, with null for one that can't be known. */
export function pathsOf(arg: Arg, scope: Scope): Array<string | null> {
  if (arg.value === null) return [null];
  // A quoted tilde is an ordinary file name, and must not be taken for the home directory.
  const path = arg.value.startsWith("~") && !arg.text.startsWith("~") ? `./${arg.value}` : arg.value;
  if (/^([/~]|[A-Za-z]:[\\/])/.test(path)) return [path];
  if (scope.dirs.length === 0) return [null];
  return scope.dirs.map((dir) => {
    if (dir === null || dir.length > PATH_LENGTH_MAX) return null;
    return dir === "" || dir.endsWith("/") ? dir + path : `${dir}/${path}`;
  });
}

export function afterCommand([name, ...args]: readonly Arg[], scope: Scope): Outcome {
  if (!name || (name.value === "command" && args[0]?.value === "-v")) return always(scope);
  if (name.value === null || RUNS_IN_THIS_SHELL.has(name.value)) return always(merge(scope, UNKNOWN));
  if (name.value === "exit" && args.length <= 1) return always(EXITED);
  if (name.value === "cd" || name.value === "pushd") {
    const [target, ...extra] = args[0]?.value === "--" ? args.slice(1) : args;
    const plain = target && extra.length === 0 && !/^[-+]/.test(target.head);
    const elsewhere = name.value === "cd" && !target ? "~" : null;
    return { ok: { ...scope, dirs: plain ? [...new Set(pathsOf(target, scope))] : [elsewhere] }, failed: scope };
  }
  if (!SETS_VARIABLES.has(name.value)) return always(scope);
  return always(args.reduce((next, arg) => bind(next, arg.head.replace(/\W.*/s, ""), undefined), scope));
}
