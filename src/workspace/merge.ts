import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { foldCase } from "../procedure/paths.js";
import { fields, git } from "./git.js";
import { type Difference, type Folder, pathsOf, type Snapshots, statOf } from "./snapshots.js";

/** Working out three-way merges. Nothing here writes in the folder that is merged into. */

export interface Plan {
  changes: Difference[];
  conflicts: string[];
}

/** What to write so that a folder also has the changes `wanted`. With `prevail`, those win where two versions clash. */
export async function planMerge(
  snapshots: Snapshots,
  folder: Folder,
  wanted: readonly Difference[],
  prevail = false,
): Promise<Plan> {
  const versions = await snapshots.versions(folder, pathsOf(wanted));
  const removed = new Set(wanted.filter(({ to }) => to === null).map(({ path }) => path));
  const plan: Plan = { changes: [], conflicts: [] };
  for (const change of wanted) {
    const { path, to } = change;
    const current = versions.get(path) ?? null;
    if (current === to) continue;
    const joined = await mergeVersions(snapshots, folder, current, change);
    const merged = joined === undefined && prevail ? to : joined;
    if (merged === undefined || (current === null && (await isInTheWay(snapshots, folder, path, removed))))
      plan.conflicts.push(path);
    else if (merged !== current) plan.changes.push({ ...change, from: current, to: merged });
  }
  return plan;
}

/** The version `current` with a change made to it, or undefined if the two clash. */
export async function mergeVersions(
  snapshots: Snapshots,
  folder: Folder,
  current: string | null,
  { from, to }: Difference,
): Promise<string | null | undefined> {
  if (current === from || current === to) return to;
  return mergeText(snapshots, folder, [current, from, to]);
}

/** Whether a new file would replace something that the change knows nothing of, such as a folder. */
export async function isInTheWay(
  snapshots: Snapshots,
  folder: Folder,
  path: string,
  removed: ReadonlySet<string>,
): Promise<boolean> {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    if (statOf(join(folder.path, parent))?.isDirectory() === false) return !removed.has(parent);
  }
  const stats = statOf(join(folder.path, path));
  if (!stats?.isDirectory()) return stats !== undefined && !isRenamedInCase(path, removed);
  const inside = await snapshots.run(["--literal-pathspecs", "ls-files", "-z", "--others", "--", path], {
    ...folder,
    index: `${folder.index}.none`,
  });
  return fields(inside).some((file) => !removed.has(file));
}

/** On a disk that ignores case, what is found at the new name is the file that is about to be removed. */
function isRenamedInCase(path: string, removed: ReadonlySet<string>): boolean {
  return [...removed].some((other) => foldCase(other) === foldCase(path));
}

/** How to go on where two texts clash. `resolve` is given the merge with diff3 markers, as bytes. */
export interface Clashing {
  flags: string[];
  resolve(text: string): string;
}

/** The three-way merge of one file, or undefined if the two sides clash. */
export async function mergeText(
  snapshots: Snapshots,
  folder: Folder,
  versions: Array<string | null>,
  clashing?: Clashing,
): Promise<string | undefined> {
  const parts = versions.map((version) => version?.split(" ") ?? []);
  if (!parts.every(([mode]) => mode?.startsWith("100"))) return undefined;
  const scratch = { path: mkdtempSync(join(snapshots.root, "merge-")), index: `${folder.index}.none` };
  try {
    const files: string[] = [];
    for (const [, hash = ""] of parts) files.push((await snapshots.run(["unpack-file", hash], scratch)).trim());
    const args = ["merge-file", "--quiet", ...(clashing?.flags ?? []), ...files];
    // It exits with the number of conflicts, or past 127 if the file is not text.
    const conflicts = await git(args, { cwd: scratch.path, env: snapshots.bareEnv() }).then(
      () => 0,
      ({ code }) => (typeof code === "number" ? code : Infinity),
    );
    if (conflicts > (clashing ? 127 : 0)) return undefined;
    const merged = join(scratch.path, files[0] ?? "");
    if (clashing) writeFileSync(merged, clashing.resolve(readFileSync(merged, "latin1")), "latin1");
    const [ours, base, theirs] = parts.map(([mode]) => mode);
    return `${ours === base ? theirs : ours} ${(await snapshots.run(["hash-object", "-w", "--no-filters", files[0] ?? ""], scratch)).trim()}`;
  } finally {
    rmSync(scratch.path, { recursive: true, force: true });
  }
}
