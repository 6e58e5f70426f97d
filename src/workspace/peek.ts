import { cp } from "node:fs/promises";
import { join } from "node:path";
import { hunksIn } from "./changes.js";
import { Scanner } from "./commit/scan.js";
import { git, gitBytes } from "./git.js";
import { withTempFolder } from "./remove.js";
import type { Difference, Folder } from "./snapshots.js";
import type { Worktrees } from "./worktrees.js";

/** Looks at a run's files for a person. It has indexes of its own, so it takes no turn from agents and changes nothing for them. */
export class Peek {
  private constructor(
    private readonly worktrees: Worktrees,
    private readonly scratch: Folder,
  ) {}

  static async with<T>(worktrees: Worktrees, use: (peek: Peek) => Promise<T>): Promise<T> {
    await worktrees.snapshots.prepare();
    return withTempFolder((path) => use(new Peek(worktrees, { path, index: join(path, "index") })));
  }

  /** A snapshot of a worktree, or with null of the workspace, as it is now. */
  async take(id: string | null): Promise<string> {
    const { snapshots, layout } = this.worktrees;
    const { path, index } = layout.folder(id);
    const folder = { path, index: this.scratch.index };
    // Git tells a changed file by comparing its time with the index's own.
    await cp(index, folder.index, { preserveTimestamps: true });
    const skip = this.worktrees.linksOf(id);
    if (this.worktrees.attemptsWith(id)) return (await new Scanner(snapshots).scan(folder, skip)).tree;
    return snapshots.take(folder, { skip });
  }

  differences(from: string, to: string): Promise<Difference[]> {
    return this.worktrees.snapshots.differences(this.scratch, from, to);
  }

  entries(tree: string): Promise<Map<string, string>> {
    return this.worktrees.snapshots.entries(this.scratch, tree);
  }

  /** These changes as `git apply` takes them. */
  async patch(changes: readonly Difference[]): Promise<Buffer> {
    const args = ["diff-tree", "-r", "--patch", "--binary", "--no-renames", ...(await this.sides(changes))];
    return gitBytes(args, this.worktrees.snapshots.objectsOf());
  }

  /** The hunks of each change, by path. A file that is not text, or is over 1 MB, has none. Throws past `bytesMax`. */
  async hunks(changes: readonly Difference[], bytesMax: number): Promise<Map<string, string>> {
    const [from, to] = await this.sides(changes);
    const args = ["-c", "core.bigFileThreshold=1m", "diff-tree", "-r", "--patch", "--no-renames", from, to];
    const patch = await git(args, { ...this.worktrees.snapshots.objectsOf(), bytesMax });
    // A heading escapes its path, so the names come from a listing in the same order.
    const texts = hunksIn(patch);
    return new Map((await this.differences(from, to)).map(({ path }, i) => [path, texts[i] ?? ""]));
  }

  private async sides(changes: readonly Difference[]): Promise<[string, string]> {
    const side = (end: "from" | "to"): Promise<string> =>
      this.worktrees.snapshots.treeWith(
        this.scratch,
        undefined,
        changes.flatMap((change) => (change[end] ? { ...change, to: change[end] } : [])),
      );
    return [await side("from"), await side("to")];
  }
}
