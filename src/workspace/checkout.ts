import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import picomatch from "picomatch";
import { type Folder, type Snapshots, statOf } from "./snapshots.js";

/** Making a folder to work in out of a snapshot. */

export interface Checkout {
  /** Its name among the repository's worktrees. */
  name: string;
  /** The files that it gets, and those that `git diff` there compares them with. */
  tree: string;
  base: string;
  /** The paths that are links into the workspace. */
  links: readonly string[];
}

export async function checkOut(snapshots: Snapshots, folder: Folder, checkout: Checkout): Promise<void> {
  mkdirSync(folder.path, { recursive: true });
  await snapshots.run(["read-tree", "--reset", "-u", checkout.tree], folder);
  await register(snapshots, folder, checkout);
  for (const link of checkout.links.filter((path) => !statOf(join(folder.path, path)))) {
    mkdirSync(dirname(join(folder.path, link)), { recursive: true });
    symlinkSync(join(snapshots.workspace, link), join(folder.path, link), "junction");
  }
}

/** The workspace's ignored paths that match, and nested repositories, which no snapshot has either. */
export async function sharedPaths(
  snapshots: Snapshots,
  workspace: Folder,
  globs: readonly string[],
): Promise<string[]> {
  const matches = picomatch(
    globs.map((glob) => (glob.includes("/") ? glob.replace(/\/$/, "") : `**/${glob}`)),
    { dot: true },
  );
  const nested = (await snapshots.list(workspace)).filter((path) => statOf(join(workspace.path, path))?.isDirectory());
  return [...(await snapshots.list(workspace, { ignored: true })).filter((path) => matches(path)), ...nested];
}

/** Makes the folder a worktree of Pawl's repository, so that `git diff` there shows the attempt's own change. */
async function register(snapshots: Snapshots, folder: Folder, { name, base }: Checkout): Promise<void> {
  const [prefix, head] = (
    await snapshots.ask(["rev-parse", "--show-prefix", "--verify", "HEAD"]).catch(() => "")
  ).split("\n");
  const commit = await snapshots.run(
    [
      "commit-tree",
      base,
      "-m",
      "The workspace as this attempt found it",
      ...(prefix === "" && head ? ["-p", head] : []),
    ],
    folder,
  );
  const admin = join(snapshots.gitDir, "worktrees", name);
  mkdirSync(admin, { recursive: true });
  writeFileSync(join(admin, "HEAD"), commit);
  writeFileSync(join(admin, "commondir"), "../..\n");
  writeFileSync(join(admin, "gitdir"), `${join(folder.path, ".git")}\n`);
  writeFileSync(join(folder.path, ".git"), `gitdir: ${admin}\n`);
  await snapshots.run(["read-tree", base], { ...folder, index: join(admin, "index") });
}
