import type { Stats } from "node:fs";
import { access, constants, lstat, readdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { codeOf } from "../protocol/errors.js";
import { fields } from "./git.js";
import type { Folder, Snapshots } from "./snapshots.js";

/** The files that no snapshot has: ignored ones, and those of nested repositories. */

/** Folders that a tool fills, and can fill again. */
const REPLACEABLE = /^(node_modules|__pycache__|\.(venv|tox|nox|pytest_cache|mypy_cache|ruff_cache|gradle|terraform))$/;
const REPLACEABLE_HOLDS = ["pyvenv.cfg", "CACHEDIR.TAG"];

export interface Bounds {
  files: number;
  fileBytes: number;
  bytes: number;
}

/** What a checkpoint copies of them at most. */
export const COPIED: Bounds = { files: 2000, fileBytes: 10_000_000, bytes: 100_000_000 };

export interface Survey {
  files: Array<{ path: string; stats?: Stats }>;
  empty: string[];
  /** Dependency folders and caches. */
  replaceable: string[];
  /** Files and folders that are past the bounds. */
  large: string[];
  /** Repositories' own folders and the state folder. */
  skipped: string[];
}

/** Looks through `entries`. A folder is taken whole or not at all, and single files go first. */
export async function survey(
  snapshots: Snapshots,
  root: string,
  entries: readonly string[],
  bounds: Bounds,
): Promise<Survey> {
  const found: Survey = { files: [], empty: [], replaceable: [], large: [], skipped: [] };
  let bytes = 0;
  const statsOf = (path: string): Promise<Stats | undefined> => lstat(join(root, path)).catch(() => undefined);
  /** False once a bound is passed. */
  const visit = async (path: string): Promise<boolean> => {
    const stats = await statsOf(path);
    if (basename(path) === ".git" || snapshots.isHome(join(root, path))) found.skipped.push(path);
    else if (stats?.isDirectory()) {
      const names = await readdir(join(root, path)).catch(() => undefined);
      if (!names) found.skipped.push(path);
      else if (isReplaceable(path, names)) found.replaceable.push(path);
      else if (names.length === 0) found.empty.push(path);
      else for (const name of names) if (!(await visit(`${path}/${name}`))) return false;
    } else if ((stats?.size ?? 0) > bounds.fileBytes) found.large.push(path);
    else if (!stats || stats.isFile() || stats.isSymbolicLink()) {
      bytes += stats?.size ?? 0;
      found.files.push({ path, stats });
    }
    return found.files.length <= bounds.files && bytes <= bounds.bytes;
  };
  const folders = await Promise.all(entries.map(async (path) => Number((await statsOf(path))?.isDirectory() ?? false)));
  for (const wanted of [0, 1]) {
    for (const path of entries.filter((_, i) => folders[i] === wanted)) {
      const before = { count: found.files.length, bytes };
      if (await visit(path)) continue;
      found.files.length = before.count;
      ({ bytes } = before);
      found.large.push(path);
    }
  }
  return found;
}

/** Copies files into the repository, as a tree of their own. One that can't be read is left out. */
export async function copyOutside(
  snapshots: Snapshots,
  folder: Folder,
  files: Survey["files"],
): Promise<string | undefined> {
  const paths = files.filter(({ stats }) => stats).map(({ path }) => path);
  if (paths.length === 0) return undefined;
  // An index that lasts saves reading the files that haven't changed.
  const own = { ...folder, index: `${folder.index}.outside` };
  await rm(`${own.index}.lock`, { force: true });
  const readable = await Promise.all(paths.map((path) => isReadable(join(folder.path, path))));
  const wanted = new Set(paths.filter((_, i) => readable[i]));
  const stale = fields(await snapshots.run(["ls-files", "-z"], own)).filter((path) => !wanted.has(path));
  await snapshots.drop(own, stale);
  await snapshots.add(own, [...wanted]);
  return snapshots.writeTree(own);
}

function isReadable(path: string): Promise<boolean> {
  return access(path, constants.R_OK).then(
    () => true,
    (error) => codeOf(error) !== "EACCES",
  );
}

export function isReplaceable(path: string, names: readonly string[]): boolean {
  const composer = names.includes("composer") && names.includes("autoload.php");
  return composer || REPLACEABLE.test(basename(path)) || REPLACEABLE_HOLDS.some((name) => names.includes(name));
}
