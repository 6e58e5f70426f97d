import { readlinkSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import type { Env } from "../protocol/operator.js";
import { sharedPaths } from "./checkout.js";
import { findPointers, lies, realOf } from "./pointers.js";
import { withTempFolder } from "./remove.js";
import { Snapshots, statOf } from "./snapshots.js";

/** What would make a check in a worktree see the workspace's code and not the attempt's, each with its fix. */
export function isolationProblems(
  workspace: string,
  share: readonly string[],
  home: string,
  env: Env,
): Promise<string[]> {
  return withTempFolder(async (root) => {
    const snapshots = new Snapshots(root, workspace, home, () => env);
    const folder = { path: workspace, index: join(root, "index") };
    await snapshots.prepare();
    const paths = await snapshots.list(folder);
    // A link of the project's own can't be rewritten, since the merge would carry that back.
    const links = paths.flatMap((path) => {
      const link = join(workspace, path);
      if (!statOf(link)?.isSymbolicLink() || !isAbsolute(readlinkSync(link)) || !lies(realOf(link), workspace))
        return [];
      const target = relative(workspace, realOf(link)).replaceAll("\\", "/");
      const ofProject = target === "" || paths.some((other) => other === target || other.startsWith(`${target}/`));
      return ofProject
        ? `${path} is an absolute link to ${target || "."}. Make it a relative link, or have git ignore it and add it to \`share\``
        : [];
    });
    const shared = await Promise.all(
      (await sharedPaths(snapshots, folder, share)).map((link) => findPointers(workspace, link)),
    );
    return [...links, ...shared.flatMap(({ problems }) => problems)];
  });
}
