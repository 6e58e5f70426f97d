import type { Needs } from "../protocol/operator.js";
import type { Expression } from "./expression/index.js";
import { allows, type Delegation, type EnterStep, type Procedure, type State, usesLimit } from "./model.js";

/** Questions about a procedure together with those that it hands work to. */

export function procedureOf({ library }: Procedure, id: string): Procedure {
  const procedure = library.get(id);
  if (!procedure) throw new Error(`there is no procedure "${id}"`);
  return procedure;
}

export function delegationOf(state: State): Delegation | undefined {
  const last = state.enter.at(-1);
  return last?.kind === "each" || last?.kind === "best_of" ? last : undefined;
}

/** The procedure and all that it leads to. `through` says which handovers to follow. */
export function family(
  root: Procedure,
  through: (step: Delegation, child: Procedure) => boolean = () => true,
): Procedure[] {
  const found = new Set([root]);
  for (const procedure of found) {
    for (const step of [...procedure.states.values()].flatMap((state) => delegationOf(state) ?? [])) {
      const child = procedureOf(root, step.procedure);
      if (through(step, child)) found.add(child);
    }
  }
  return [...found];
}

export function statesOf(procedures: Iterable<Procedure>): State[] {
  return [...procedures].flatMap(({ states }) => [...states.values()]);
}

function hasStep(procedures: Procedure[], ...kinds: Array<EnterStep["kind"]>): boolean {
  return statesOf(procedures).some(({ enter }) => enter.some(({ kind }) => kinds.includes(kind)));
}

/** For what is asked often, as on every request, and never changes. */
export function once<T>(compute: (procedure: Procedure) => T): (procedure: Procedure) => T {
  const known = new WeakMap<Procedure, T>();
  return (procedure) => known.get(procedure) ?? (known.set(procedure, compute(procedure)).get(procedure) as T);
}

/** Whether its agent may edit, or run more than read-only commands. */
function editsItself(procedure: Procedure): boolean {
  return statesOf([procedure]).some(({ allow }) =>
    allow.some(
      ({ tool, only }) =>
        tool.matches("edit") || (tool.matches("shell") && !only?.every((rule) => rule === "readonly")),
    ),
  );
}

/** The procedure, and those whose items work in the same folder as its own. */
function housemates(root: Procedure): Procedure[] {
  return family(root, (step, child) => step.kind === "each" && !child.isolated);
}

export const editsFiles = once((root) => family(root).some(editsItself));

/** Whether agents that work at once could edit the same files. */
export function sharesFiles(root: Procedure): boolean {
  return !root.isolated && !worksAlone(root) && housemates(root).some(editsItself);
}

/** Whether Pawl runs a command itself, as a check or as a step. */
export function runsCommands(root: Procedure): boolean {
  const members = family(root);
  return hasStep(members, "command") || members.some(({ checks }) => checks.some(({ kind }) => kind === "command"));
}

/** Whether anything at all may change files, Pawl's own commands included. */
export const changesFiles = once((root) => editsFiles(root) || runsCommands(root));

/** Whether an item must have the workspace to itself, because it compares or restores the files there. */
export const worksAlone = once(
  (root) =>
    !root.isolated && (housemates(root).some(watchesChanges) || hasStep(housemates(root), "rollback", "snapshot")),
);

/** The globs of what worktrees share. A child's default would bring back the folders that the run's `setup` installs. */
export function sharedIn(root: Procedure, members = family(root)): string[] {
  const own = members.flatMap(({ share, syntax }) => (root.setup === undefined ? share : (syntax.share ?? [])));
  return [...new Set([...root.share, ...own])];
}

export function watchesChanges({ watches }: Procedure): boolean {
  return watches.checks || watches.lines;
}

export const keepsCheckpoints = once((root) => hasStep(family(root), "checkpoint"));

/** Whether some attempts work in worktrees. */
export function usesWorktrees(root: Procedure): boolean {
  const copies = (state: State): boolean => {
    const step = delegationOf(state);
    return step?.kind === "best_of" && changesFiles(procedureOf(root, step.procedure));
  };
  return family(root).some(({ isolated }) => isolated) || statesOf(family(root)).some(copies);
}

/** Whether some attempts must not share a context, since each has its own folder or must think for itself. */
export const worksApart = once(
  (root) => family(root).some(({ isolated }) => isolated) || hasStep(family(root), "best_of"),
);

/** Whether the run can't do without snapshots of the files. */
export function needsGit(root: Procedure): boolean {
  return usesWorktrees(root) || family(root).some(watchesChanges) || hasStep(family(root), "rollback");
}

/** Whether Pawl itself reads, changes or starts anything in the run's folder. */
export function usesFolder(root: Procedure): boolean {
  const starts = family(root).some(({ servers }) => Object.values(servers).some(({ command }) => command));
  return starts || changesFiles(root) || worksAlone(root) || needsGit(root);
}

/** Whether some state lets an agent call `tool`. */
export function everAllowed(root: Procedure, tool: string): boolean {
  return statesOf(root.library.values()).some((state) => allows(state, tool));
}

/** Whether an `allow` or a contract covers a host's own name for a tool, and not Pawl's name for it. */
export function singlesOut({ library }: Procedure, ownName: string, tool: string): boolean {
  const members = [...library.values()];
  const entries = [
    ...statesOf(members).flatMap(({ allow }) => allow),
    ...members.flatMap(({ contracts }) => contracts),
  ];
  return entries.some((entry) => entry.tool.matches(ownName) && !entry.tool.matches(tool));
}

/** Being irreversible is the tool's own nature, so it holds wherever in the run it is declared. */
export function isIrreversible({ library }: Procedure, tool: string): boolean {
  for (const { contracts } of library.values()) {
    if (contracts.some((contract) => contract.irreversible && contract.tool.matches(tool))) return true;
  }
  return false;
}

/** The limits that need an agent's usage reports. */
export function metered(root: Procedure): Needs["metered"] {
  return (["tokens", "usd"] as const).filter((limit) => family(root).some((procedure) => usesLimit(procedure, limit)));
}

export function needsOf(root: Procedure): Needs {
  return { metered: metered(root), agents: [...new Set(statesOf(family(root)).flatMap(({ agent }) => agent ?? []))] };
}

/** Whether its agent may pause for a person's next message. */
export const converses = once((root) => statesOf(family(root)).some(({ mayStop }) => mayStop));

/** Whether an agent that holds an item may ever end its turn. */
export const everStops = once((root) =>
  statesOf(family(root)).some(({ mayStop, next }) => mayStop || next.some(({ on }) => on === "stop")),
);

export const limitsMinutes = once((root) => family(root).some((procedure) => usesLimit(procedure, "minutes")));

/** The `once` keys of a tool. Like being irreversible, they hold wherever in the run they are declared. */
export function onceKeysOf({ library }: Procedure, tool: string): Expression[][] {
  return [...library.values()].flatMap(({ contracts }) =>
    contracts.flatMap((contract) => (contract.once && contract.tool.matches(tool) ? [contract.once] : [])),
  );
}
