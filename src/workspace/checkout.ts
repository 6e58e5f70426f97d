import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import { makeAgentRepository, standInCommit } from "./agent-repository.js";
import { linkShared } from "./links.js";
import { type Difference, type Folder, isAmong, type Snapshots, statOf } from "./snapshots.js";
import { checkOutSubmodules } from "./submodules.js";

/** Making a folder to work in out of a snapshot. */

export interface Checkout {
  /** Its name among the repository's worktrees. */
  name: string;
  /** The files that it gets, and those that `git diff` there compares them with. */
  tree: string;
  base: string;
  /** The paths that it shares with the workspace. */
  links: readonly string[];
}

export async function checkOut(snapshots: Snapshots, folder: Folder, checkout: Checkout): Promise<void> {
  mkdirSync(folder.path, { recursive: true });
  await snapshots.run(["read-tree", "--reset", "-u", checkout.tree], folder);
  await register(snapshots, folder, checkout);
  if (snapshots.asCommitted) await checkOutSubmodules(snapshots, folder);
  await linkShared(snapshots.workspace, folder.path, checkout.links);
}

/** The workspace's ignored paths that match, and nested repositories, which no snapshot has either. */
export async function sharedPaths(
  snapshots: Snapshots,
  workspace: Folder,
  globs: readonly string[],
): Promise<string[]> {
  const patterns = globs.map((glob) => (glob.includes("/") ? glob.replace(/\/$/, "") : `**/${glob}`));
  const matches = picomatch(patterns, { dot: true });
  const nested = (await snapshots.list(workspace)).filter((path) => statOf(join(workspace.path, path))?.isDirectory());
  const ignored = await snapshots.list(workspace, { ignored: true });
  // Git names an ignored folder, and nothing in it.
  const inner = patterns.filter((path) => isAmong(path, ignored) && statOf(join(workspace.path, path)));
  const shared = [...ignored.filter((path) => matches(path)), ...inner];
  const python = shared.some((path) => existsSync(join(workspace.path, path, "pyvenv.cfg")));
  const built = ignored
    .filter((path) => basename(path) === "build" && statOf(join(workspace.path, path))?.isDirectory())
    .flatMap((path) => readdirSync(join(workspace.path, path)).map((name) => `${path}/${name}`));
  // An editable install keeps its links, and a package's metadata, beside the sources.
  const parts = [...ignored, ...built].filter(
    (path) => basename(path).startsWith("__editable__.") || (python && path.endsWith(".egg-info")),
  );
  const all = new Set([...shared, ...parts, ...nested]);
  // What lies in a linked folder comes with it.
  const isLinked = (path: string): boolean => path !== dirname(path) && (all.has(path) || isLinked(dirname(path)));
  return [...all].filter((path) => !isLinked(dirname(path)));
}

/** The folders in which a worktree may be registered. Those of the first release are in the snapshots' repository. */
export function registrations(snapshots: Snapshots, name: string): string[] {
  return [snapshots.historyDir, snapshots.gitDir].map((gitDir) => join(gitDir, "worktrees", name));
}

/** Puts others' work into a worktree's last commit and its index, so that `git diff` there still shows only its own. */
export async function amendHead(
  snapshots: Snapshots,
  folder: Folder,
  name: string,
  landed: readonly Difference[],
): Promise<void> {
  const gitDir = registrations(snapshots, name).find((path) => existsSync(path));
  if (gitDir === undefined || landed.length === 0) return;
  const scratch = { ...snapshots.scratch(folder), gitDir };
  await snapshots.run(["read-tree", "HEAD"], scratch);
  await snapshots.note(scratch, landed);
  const tree = await snapshots.writeTree(scratch);
  const commit = (await snapshots.run(["cat-file", "commit", "HEAD"], scratch)).replace(
    /^tree \w+\n/,
    `tree ${tree}\n`,
  );
  const amended = await snapshots.run(["hash-object", "-w", "-t", "commit", "--stdin"], scratch, commit);
  await snapshots.run(["update-ref", "HEAD", amended.trim()], scratch);
  await snapshots.note({ ...scratch, index: join(gitDir, "index") }, landed);
}

/** Gives the folder its own repository, in which `git diff` shows the attempt's change. */
async function register(snapshots: Snapshots, folder: Folder, { name, base, links }: Checkout): Promise<void> {
  const [prefix, head] = (
    await snapshots.ask(["rev-parse", "--show-prefix", "--verify", "HEAD"]).catch(() => "")
  ).split("\n");
  const parent = prefix === "" && head ? head : undefined;
  const commit = await standInCommit(snapshots, folder, base, parent);
  const gitDir = makeAgentRepository(snapshots, folder, {
    name,
    commit,
    hidden: links,
    withRefs: parent !== undefined,
  });
  await snapshots.run(["read-tree", base], { ...folder, index: join(gitDir, "index") });
}
