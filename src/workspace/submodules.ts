import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { fields, git } from "./git.js";
import type { Folder, Snapshots } from "./snapshots.js";

/** A commit's submodules, in a worktree. Each is a clone of the user's own checkout of it, which is never written to. */

type Submodule = { path: string; commit: string };

/** Puts each at its commit. One that the user has not checked out stays empty. */
export async function checkOutSubmodules(snapshots: Snapshots, folder: Folder): Promise<void> {
  for (const submodule of await submodulesOf(folder.path, (args) => snapshots.run(args, folder)))
    await clone(snapshots, snapshots.workspace, folder.path, submodule);
}

/** Those in which an agent has changed something. No commit of the outer repository can hold that. */
export async function alteredSubmodules(snapshots: Snapshots, folder: Folder): Promise<string[]> {
  const altered: string[] = [];
  for (const { path, commit } of await submodulesOf(folder.path, (args) => snapshots.run(args, folder))) {
    const cwd = join(folder.path, path);
    if (existsSync(join(cwd, ".git")) && !(await isAt(snapshots, cwd, commit))) altered.push(path);
  }
  return altered;
}

async function clone(snapshots: Snapshots, from: string, into: string, { path, commit }: Submodule): Promise<void> {
  const [source, cwd] = [join(from, path), join(into, path)];
  if (!existsSync(join(source, ".git"))) return void (await mkdir(cwd, { recursive: true }));
  if (existsSync(join(cwd, ".git")) && (await isAt(snapshots, cwd, commit))) return;
  const env = snapshots.userEnv();
  await rm(cwd, { recursive: true, force: true });
  await git(["clone", "--quiet", "--shared", "--no-checkout", "--", source, cwd], { cwd: into, env });
  await git(["remote", "remove", "origin"], { cwd, env });
  await git(["checkout", "--quiet", "--detach", commit], { cwd, env }).catch(() => {
    throw new Error(
      `your checkout of the submodule ${path} lacks its commit ${commit}. Run \`git submodule update --recursive\``,
    );
  });
  for (const inner of await submodulesOf(cwd, (args) => git(args, { cwd, env })))
    await clone(snapshots, source, cwd, inner);
}

async function isAt(snapshots: Snapshots, cwd: string, commit: string): Promise<boolean> {
  const status = await git(["status", "--porcelain=v2", "--branch"], { cwd, env: snapshots.userEnv() }).catch(() => "");
  return status.includes(`# branch.oid ${commit}\n`) && !/^[^#\n]/m.test(status);
}

async function submodulesOf(path: string, run: (args: string[]) => Promise<string>): Promise<Submodule[]> {
  if (!existsSync(join(path, ".gitmodules"))) return [];
  return fields(await run(["ls-files", "-z", "--stage"])).flatMap((line) => {
    const [, commit, name] = /^160000 (\w+) \d\t(.*)$/s.exec(line) ?? [];
    return commit && name ? { path: name, commit } : [];
  });
}
