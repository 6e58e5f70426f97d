import { createHash } from "node:crypto";
import { createReadStream, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { isInside } from "../../procedure/paths.js";
import { fields } from "../git.js";
import { type Folder, isAmong, isFileAt, type Snapshots, statOf } from "../snapshots.js";
import { checkOutSubmodules } from "../submodules.js";

/** Reads and resets reused worktrees. It passes over the files once, and then works only on those that have changed. */

export interface Scan {
  tree: string;
  /** The files and folders that no commit would have: ignored ones, empty ones and other repositories. */
  outside: string[];
}

/** Past this, git is not given the paths to look in, and looks everywhere. */
const NAMED_MAX = 200;

export class Scanner {
  /** By index file: the tree that it held, when it had this size and time. */
  private readonly trees = new Map<string, { stamp: string; tree: string }>();

  constructor(private readonly snapshots: Snapshots) {}

  /** `known` are paths that belong to the worktree and not to any attempt. */
  async scan(folder: Folder, known: readonly string[]): Promise<Scan> {
    const { snapshots } = this;
    const list = async (...args: string[]): Promise<string[]> => fields(await snapshots.run(args, folder));
    const unknown = (paths: string[]): string[] => apartFrom(known, folder.path, paths);
    // One operation runs at a time, so a lock here was left by a daemon that died.
    rmSync(`${folder.index}.lock`, { force: true });
    const [stale, untracked] = await Promise.all([
      list("diff-files", "-z", "--ignore-submodules=all"),
      list("ls-files", "-z", "--others", "--directory").then(unknown),
    ]);
    const touched: string[] = [];
    for (let i = 0; i < stale.length; i += 2) {
      const [entry = "", path = ""] = stale.slice(i, i + 2);
      if (!(await isVerbatim(join(folder.path, path), entry))) touched.push(path);
    }
    // With their new times noted, the others are not read again.
    if (touched.length < stale.length / 2) await snapshots.run(["update-index", "-q", "--refresh"], folder);
    const gone = touched.filter((path) => !isFileAt(folder.path, path));
    await snapshots.drop(folder, gone);
    // A folder may stand where a file was.
    const places = [...untracked.map(bare), ...gone];
    const within = ["--", ...(places.length > NAMED_MAX ? [] : places)];
    const among = (flag: string): Promise<string[]> =>
      list("--literal-pathspecs", "ls-files", "-z", "--others", flag, ...within).then(unknown);
    const added = places.length > 0 ? (await among("--exclude-standard")).filter((path) => !path.endsWith("/")) : [];
    await snapshots.add(folder, [...touched.filter((path) => isFileAt(folder.path, path)), ...added]);
    const outside = added.length > 0 ? await among("--directory") : untracked;
    return { tree: await this.treeOf(folder), outside: outside.map(bare) };
  }

  /** Takes a folder that has just been scanned from that tree to another. */
  async move(folder: Folder, from: string, to: string): Promise<void> {
    if (from === to) return;
    await this.snapshots.run(["read-tree", "--reset", "-u", from, to], folder);
    this.trees.set(folder.index, { stamp: stampOf(folder.index), tree: to });
    await checkOutSubmodules(this.snapshots, folder);
  }

  private async treeOf(folder: Folder): Promise<string> {
    const last = this.trees.get(folder.index);
    if (last?.stamp === stampOf(folder.index)) return last.tree;
    const tree = await this.snapshots.writeTree(folder);
    this.trees.set(folder.index, { stamp: stampOf(folder.index), tree });
    return tree;
  }
}

/** The paths without those that are `known`. A folder that holds one of those is named by its other entries. */
export function apartFrom(known: readonly string[], root: string, paths: readonly string[]): string[] {
  return paths.flatMap((entry) => {
    const path = bare(entry);
    if (isAmong(path, known)) return [];
    if (!known.some((other) => isInside(other, path)) || !statOf(join(root, path))?.isDirectory()) return entry;
    const inner = readdirSync(join(root, path)).map((name) => `${path}/${name}`);
    return apartFrom(known, root, inner);
  });
}

/**
 * Whether a file has the mode and the very bytes of its `entry` from `diff-files`. Git would still convert it, if it was
 * committed before .gitattributes gave it line endings or a filter.
 */
async function isVerbatim(path: string, entry: string): Promise<boolean> {
  const [was, mode, blob = ""] = entry.slice(1).split(" ");
  const stats = statOf(path);
  if (was !== mode || !stats?.isFile()) return false;
  const hash = createHash(blob.length === 40 ? "sha1" : "sha256").update(`blob ${stats.size}\0`);
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex") === blob;
}

function bare(path: string): string {
  return path.replace(/\/$/, "");
}

function stampOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`;
}
