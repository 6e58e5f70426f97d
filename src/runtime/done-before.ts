import { LRUCache } from "lru-cache";
import { compilePinned } from "../procedure/source.js";
import type { ProcedureSource, RunDefinition } from "../protocol/operator.js";
import { allRuns, doneAmong } from "../store/runs.js";
import type { RunRecord, Store } from "../store/store.js";

/** Which runs are of one procedure, and what they have done. */

type Pinned = Pick<RunDefinition, "source" | "sources" | "workspace">;

const PAGE = 5000;
const known = new LRUCache<string, { name: string; task: string }>({ max: 200 });

export function procedureName(source: ProcedureSource): string {
  return describe(source).name;
}

/** The real runs of this procedure in this workspace, latest first. A procedure goes by its name, and `--do` by its text. */
export function runsOf(store: Store, pinned: Pinned): RunRecord[] {
  const identity = ({ source, sources }: Pinned): string => describe(source)[sources.length > 0 ? "name" : "task"];
  return allRuns(store)
    .flatMap(({ id, workspace }) => (workspace === pinned.workspace ? (store.run(id) ?? []) : []))
    .filter(
      ({ definition }) => !definition.rehearsal && !definition.observe && identity(definition) === identity(pinned),
    );
}

/** For `--skip-done`. */
export function doneBefore(store: Store, pinned: Pinned, keys: readonly string[]): Set<string> {
  const done = new Set<string>();
  for (const { number } of keys.length > 0 ? runsOf(store, pinned) : [])
    for (let from = 0; from < keys.length; from += PAGE)
      for (const key of doneAmong(store, number, keys.slice(from, from + PAGE))) done.add(key);
  return done;
}

function describe(source: ProcedureSource): { name: string; task: string } {
  let found = known.get(source.text);
  if (!found) {
    const { name, start, syntax } = compilePinned(source);
    found = { name, task: `--do ${syntax.states[start]?.do}` };
    known.set(source.text, found);
  }
  return found;
}
