import { copyFile, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { fields } from "../git.js";
import { COPIED, survey } from "../outside.js";
import { isAmong, isFileAt, type Snapshots } from "../snapshots.js";

/**
 * Makes a worktree like the user's checkout, with its uncommitted changes and its untracked and ignored files. `known` are the
 * paths that the worktree shares or has set up. Returns what it still lacks: dependency folders, and whatever is too large to copy.
 */
export async function copyLocalFiles(
  snapshots: Snapshots,
  worktree: string,
  known: readonly string[],
): Promise<string[]> {
  const { workspace } = snapshots;
  const status = await snapshots.ask([
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--ignored",
    "--untracked-files=normal",
    "--ignore-submodules",
  ]);
  const isOwn = (path: string): boolean => !isAmong(path, known);
  const entries = fields(status).map((line) => line.slice(3).replace(/\/$/, ""));
  const { files, replaceable, large } = await survey(snapshots, workspace, entries.filter(isOwn), COPIED);
  // A link goes first, so that nothing is written through it.
  for (const path of entries) if (isOwn(path) && isFileAt(worktree, path)) await rm(join(worktree, path));
  const lacking = [...replaceable.filter((path) => !basename(path).includes("cache")), ...large];
  for (const { path, stats } of files.filter((file) => isOwn(file.path))) {
    if (!stats) continue;
    const target = join(worktree, path);
    await mkdir(dirname(target), { recursive: true })
      .then(() => rm(target, { force: true }))
      .then(() => copyFile(join(workspace, path), target))
      .catch(() => lacking.push(path));
  }
  return lacking.filter(isOwn);
}
