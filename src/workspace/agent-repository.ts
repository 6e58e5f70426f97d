import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Folder, Snapshots } from "./snapshots.js";
import { including, refsFile } from "./user-settings.js";

/**
 * The repository that an agent's `git` finds in a worktree. It reads the user's history and has a copy of their refs. Its
 * commits, branches and stash are its own, and Pawl goes by the files alone.
 */

interface AgentRepository {
  name: string;
  commit: string;
  /** Without one, HEAD is detached. */
  branch?: string;
  /** The paths that `git status` is not to show. */
  hidden: readonly string[];
  withRefs: boolean;
}

export function agentGitDir(snapshots: Snapshots, name: string): string {
  return join(snapshots.historyDir, "worktrees", name);
}

/** Replaces whatever was there, and returns its folder. It has no index yet. */
export function makeAgentRepository(snapshots: Snapshots, folder: Folder, wanted: AgentRepository): string {
  const { name, commit, branch, hidden, withRefs } = wanted;
  const gitDir = agentGitDir(snapshots, name);
  const write = (path: string, text: string): void => {
    mkdirSync(dirname(join(gitDir, path)), { recursive: true });
    writeFileSync(join(gitDir, path), text);
  };
  const copy = (from: string, path: string): unknown => existsSync(from) && copyFileSync(from, join(gitDir, path));
  for (const path of [gitDir, join(folder.path, ".git")]) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  const own = readFileSync(join(snapshots.historyDir, "config"), "utf8").replace(/\[include\].*/s, "");
  write("config", `${own}[core]\n\tbare = false\n${including("../../../", ["filters", "identity"])}`);
  write("objects/info/alternates", "../../../objects\n");
  const patterns = hidden.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`).join("");
  write("info/exclude", `${readFileSync(join(snapshots.gitDir, "info/exclude"), "utf8")}\n${patterns}`);
  copy(join(snapshots.gitDir, "info/attributes"), "info/attributes");
  copy(join(snapshots.historyDir, "shallow"), "shallow");
  if (withRefs) copy(refsFile(snapshots.root), "packed-refs");
  mkdirSync(join(gitDir, "refs/heads"), { recursive: true });
  if (branch !== undefined) write(`refs/heads/${branch}`, `${commit}\n`);
  write("HEAD", branch === undefined ? `${commit}\n` : `ref: refs/heads/${branch}\n`);
  writeFileSync(join(folder.path, ".git"), `gitdir: ${gitDir}\n`);
  return gitDir;
}

/** A commit for an agent's git to stand on, where the files are not those of any real one. */
export async function standInCommit(
  snapshots: Snapshots,
  folder: Folder,
  tree: string,
  parent?: string,
): Promise<string> {
  const args = ["commit-tree", tree, "-m", "The workspace as this attempt found it", ...(parent ? ["-p", parent] : [])];
  return (await snapshots.run(args, { ...folder, gitDir: snapshots.historyDir })).trim();
}
