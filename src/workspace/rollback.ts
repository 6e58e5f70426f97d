import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { listed } from "../engine/messages/clip.js";
import type { Undone } from "../protocol/events.js";
import { extract } from "./apply.js";
import { NotOwn } from "./authorship.js";
import { fields } from "./git.js";
import { isInTheWay, mergeVersions } from "./merge.js";
import { COPIED } from "./outside.js";
import { type Difference, type Folder, isAmong, nulTerminated, pathsOf, type Snapshots, statOf } from "./snapshots.js";
import type { Checkpoint } from "./trail.js";

/** Working out a rollback. Nothing here writes in the folder. */

/** A program removes these when it is done with them, and one that came back would mislead it. */
const TRANSIENT = /(-wal|-shm|-journal|\.lock|\.pid|\.swp)$/;

export interface Situation {
  /** The folder's snapshot as it is, and that of the checkpoint. */
  now: string;
  tree: string;
  checkpoint?: Checkpoint;
  others: readonly Difference[];
  /** The ignored files that others have deleted. */
  deleted: ReadonlySet<string>;
}

export interface RollbackPlan {
  changes: Difference[];
  /** Ignored files that stay as they are, each with the version that the checkpoint has. */
  differing: Difference[];
  /** Files that only looked new, because an ignore rule had been removed. */
  unlisted: Difference[];
  spared: string[];
}

/** What to write so that a folder is as the checkpoint `tree` has it, with the changes of `others` made to that. */
export async function planRollback(
  snapshots: Snapshots,
  folder: Folder,
  { now, tree, checkpoint, others, deleted }: Situation,
): Promise<RollbackPlan> {
  const [current, target] = [await snapshots.entries(folder, now), await snapshots.entries(folder, tree)];
  const outside = checkpoint?.outside ? await snapshots.entries(folder, checkpoint.outside) : new Map<string, string>();
  const clashes = new Set<string>();
  for (const change of others.filter(({ path }) => !outside.has(path))) {
    const merged = await mergeVersions(snapshots, folder, target.get(change.path) ?? null, change);
    if (merged === undefined) clashes.add(change.path);
    else if (merged === null) target.delete(change.path);
    else target.set(change.path, merged);
  }
  if (clashes.size > 0) throw new NotOwn(`${listed([...clashes])} changed again afterwards, in the same lines`);

  const change = (path: string, from: string | undefined, to: string | undefined): Difference[] =>
    from === to ? [] : [{ path, from: from ?? null, to: to ?? null, mode: checkpoint?.modes?.[path] }];
  const wanted = [...new Set([...current.keys(), ...target.keys()])].flatMap((path) =>
    change(path, current.get(path), target.get(path)),
  );
  const ignored = await ignoredAgain(snapshots, folder, wanted, target);
  const isUnlisted = ({ path, to }: Difference): boolean =>
    to === null && (outside.has(path) || ignored.has(path) || isAmong(path, checkpoint?.uncopied ?? []));
  const changes = wanted.filter((each) => !isUnlisted(each));
  const removed = new Set(changes.filter(({ to }) => to === null).map(({ path }) => path));
  for (const { path, from } of changes) {
    if (from === null && (await isInTheWay(snapshots, folder, path, removed)))
      throw new NotOwn(`something that no checkpoint holds is where ${path} was`);
  }

  const readable = [...outside.keys()].filter(
    (path) => (statOf(join(folder.path, path))?.size ?? 0) <= COPIED.fileBytes,
  );
  const versions = await snapshots.versions(folder, readable);
  const differing: Difference[] = [];
  for (const each of [...outside].flatMap(([path, version]) => change(path, versions.get(path), version))) {
    const gone = each.from === null && !(await isInTheWay(snapshots, folder, each.path, removed));
    (gone && !deleted.has(each.path) && !TRANSIENT.test(each.path) ? changes : differing).push(each);
  }
  return {
    changes,
    differing,
    unlisted: wanted.filter(isUnlisted),
    spared: [...new Set(pathsOf(others))],
  };
}

/** The lists go into the log, so each is cut short. The copy has them all. */
export function undoneBy({ changes, differing, spared }: RollbackPlan, max = 200): Undone {
  const lists = {
    removed: pathsOf(changes.filter(({ to }) => to === null)),
    reverted: pathsOf(changes.filter(({ from, to }) => from !== null && to !== null)),
    restored: pathsOf(changes.filter(({ from }) => from === null)),
    differing: pathsOf(differing),
    spared,
  };
  const cut = (list: string[]): string[] =>
    list.length > max ? [...list.slice(0, max), `(${list.length - max} more)`] : list;
  return Object.fromEntries(
    Object.entries(lists).flatMap(([name, list]) => (list.length > 0 ? [[name, cut(list)]] : [])),
  );
}

/** The new files that are ignored once the .gitignore files are put back. */
async function ignoredAgain(
  snapshots: Snapshots,
  folder: Folder,
  changes: readonly Difference[],
  target: ReadonlyMap<string, string>,
): Promise<Set<string>> {
  const isRules = (path: string): boolean => basename(path) === ".gitignore";
  if (!changes.some(({ path }) => isRules(path))) return new Set();
  const rules = [...target].filter(([path]) => isRules(path)).map(([path, to]) => ({ path, from: null, to }));
  const path = await extract(snapshots, folder, rules, `${folder.index}.staged`);
  const added = changes.filter(({ to }) => to === null).map((change) => `./${change.path}`);
  const output = await snapshots
    .run(["check-ignore", "--no-index", "-z", "--stdin"], { ...folder, path }, nulTerminated(added))
    .catch((error) => {
      // It exits 1 if none is ignored.
      if (error.code !== 1) throw error;
      return "";
    });
  rmSync(path, { recursive: true });
  return new Set(fields(output).map((each) => each.slice(2)));
}
