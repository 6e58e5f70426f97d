import { chmodSync, mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { git } from "./git.js";
import { type Difference, type Folder, type Snapshots, statOf } from "./snapshots.js";

/** Changing a folder's files to other versions. */

/** Gives each path its `to` version. Doing it twice is the same as doing it once. */
export async function apply(snapshots: Snapshots, folder: Folder, changes: readonly Difference[]): Promise<void> {
  for (const { path } of changes.filter(({ to }) => to === null)) remove(folder.path, path);
  const written = changes.filter(({ to }) => to !== null);
  if (written.length === 0) return;
  // Git knows only whether a file is executable, and would leave a private one readable by all.
  const modes = written.map(({ path, from, to }) =>
    from?.slice(0, 6) === to?.slice(0, 6) ? statOf(join(folder.path, path)) : undefined,
  );
  const scratch = { ...folder, index: `${folder.index}.apply` };
  for (const file of [scratch.index, `${scratch.index}.lock`]) rmSync(file, { force: true });
  await snapshots.run(
    ["update-index", "-z", "--index-info"],
    scratch,
    written.map(({ path, to }) => `${to}\t${path}\0`).join(""),
  );
  await snapshots.run(["checkout-index", "--all", "--force"], scratch);
  rmSync(scratch.index);
  for (const [i, { path }] of written.entries())
    if (modes[i]?.isFile()) chmodSync(join(folder.path, path), modes[i].mode);
}

/** Puts a folder's files back as they are in `tree`. `now` is their snapshot as they are. */
export async function restore(snapshots: Snapshots, folder: Folder, now: string, tree: string): Promise<void> {
  const changes = await snapshots.differences(folder, now, tree);
  await apply(
    snapshots,
    folder,
    changes.filter(({ to }) => to !== null),
  );
  // A file may only look new because a .gitignore was changed. With that put back it is ignored again, and stays.
  const visible = new Set(await snapshots.list(folder));
  const added = changes.filter(({ to }) => to === null);
  await apply(
    snapshots,
    folder,
    added.filter(({ path }) => visible.has(path)),
  );
  await snapshots.run(
    ["update-index", "--force-remove", "-z", "--stdin"],
    folder,
    added.map(({ path }) => `${path}\0`).join(""),
  );
}

/**
 * What to write so that a folder, whose snapshot is `ours`, also has the change from `base` to `theirs`. It writes
 * nothing in the folder itself. With `prevail`, a file whose two versions clash becomes theirs.
 */
export async function planMerge(
  snapshots: Snapshots,
  folder: Folder,
  { base, ours, theirs }: Record<"base" | "ours" | "theirs", string>,
  prevail = false,
): Promise<{ changes: Difference[]; conflicts: string[] }> {
  const wanted = await snapshots.differences(folder, base, theirs);
  const moved = new Map(
    (await snapshots.differences(folder, base, ours)).map((difference) => [difference.path, difference.to]),
  );
  const removed = wanted.filter(({ to }) => to === null).map(({ path }) => path);
  const changes: Difference[] = [];
  const conflicts: string[] = [];
  for (const { path, from, to } of wanted) {
    const current = moved.has(path) ? (moved.get(path) ?? null) : from;
    if (current === to) continue;
    const joined = current === from ? to : await mergeText(snapshots, folder, [current, from, to]);
    const merged = joined === undefined && prevail ? to : joined;
    if (merged === undefined || (current === null && (await isInTheWay(snapshots, folder, path, removed))))
      conflicts.push(path);
    else changes.push({ path, from: current, to: merged });
  }
  return { changes, conflicts };
}

/** Whether a new file would replace something that the change knows nothing of, such as an ignored file or a folder. */
async function isInTheWay(
  snapshots: Snapshots,
  folder: Folder,
  path: string,
  removed: readonly string[],
): Promise<boolean> {
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) {
    if (statOf(join(folder.path, parent))?.isDirectory() === false) return !removed.includes(parent);
  }
  const stats = statOf(join(folder.path, path));
  if (!stats?.isDirectory()) return stats !== undefined;
  const inside = await snapshots.run(["--literal-pathspecs", "ls-files", "-z", "--others", "--", path], {
    ...folder,
    index: `${folder.index}.none`,
  });
  return inside.split("\0").some((file) => file !== "" && !removed.includes(file));
}

/** The three-way merge of one file, or undefined if the two sides clash. */
async function mergeText(
  snapshots: Snapshots,
  folder: Folder,
  versions: Array<string | null>,
): Promise<string | undefined> {
  const parts = versions.map((version) => version?.split(" ") ?? []);
  if (!parts.every(([mode]) => mode?.startsWith("100"))) return undefined;
  const scratch = { path: mkdtempSync(join(snapshots.root, "merge-")), index: `${folder.index}.none` };
  try {
    const files: string[] = [];
    for (const [, hash = ""] of parts) files.push((await snapshots.run(["unpack-file", hash], scratch)).trim());
    const clean = await git(["merge-file", "--quiet", ...files], { cwd: scratch.path, env: snapshots.bareEnv() }).then(
      () => true,
      () => false,
    );
    if (!clean) return undefined;
    const [ours, base, theirs] = parts.map(([mode]) => mode);
    return `${ours === base ? theirs : ours} ${(await snapshots.run(["hash-object", "-w", "--no-filters", files[0] ?? ""], scratch)).trim()}`;
  } finally {
    rmSync(scratch.path, { recursive: true, force: true });
  }
}

/** Removes a file, and the folders that this leaves empty. */
function remove(root: string, path: string): void {
  if (statOf(join(root, path))?.isDirectory() !== false) return;
  rmSync(join(root, path));
  try {
    for (let parent = dirname(path); parent !== "."; parent = dirname(parent)) rmdirSync(join(root, parent));
  } catch {
    // The first folder that isn't empty ends it.
  }
}
