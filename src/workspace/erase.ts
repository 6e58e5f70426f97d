import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../process/rename.js";
import type { Copy } from "./copies.js";
import { git } from "./git.js";
import { readRecords } from "./records.js";
import type { Worktrees } from "./worktrees.js";

/** The snapshots that each item which stays has named in the log. One that is `over` will not be worked on again. */
export type Keepers = ReadonlyArray<{ key: string; trees: readonly string[]; over: boolean }>;

const HASHES = /\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b/g;

/**
 * Deletes some items' copies and marks, and then every snapshot of a file that no other item needs. An item that is over
 * needs only what it changed, for `pawl diff`. The caller makes sure that no agent is at work.
 */
export function eraseFiles(worktrees: Worktrees, erased: ReadonlySet<string>, keepers: Keepers): Promise<void> {
  const { layout, snapshots, copies, trails, attempts } = worktrees;
  const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  return worktrees.inTurn(async () => {
    await snapshots.prepare();
    await attempts?.slots.removeIdle();
    for (const key of erased) remove(layout.trail(key));
    for (const { id, key } of copies.all()) if (erased.has(key)) remove(layout.path("kept", id));
    for (const path of [layout.copies, layout.landed].filter(existsSync)) {
      const others = readRecords<Pick<Copy, "key">>(path).filter(({ key }) => !erased.has(key));
      writeWhole(path, others.map((record) => `\n${JSON.stringify(record)}`).join(""));
    }
    // The next snapshot makes it again, and stores whatever files of the workspace are deleted here.
    remove(layout.folder(null).index);

    const run = async (input: readonly string[], ...args: string[]): Promise<string[]> => {
      const lines = input.map((line) => `${line}\n`).join("");
      return hashesIn(await git(args, { ...snapshots.objectsOf(), input: lines }));
    };
    const reach = ["rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin"];
    const whole = layout.worktrees().flatMap((id) => hashesIn(JSON.stringify(layout.note(id))));
    const [partial, pairs]: [string[], string[]] = [[], []];
    for (const { key, trees, over } of keepers) {
      if (!over) whole.push(...trees, ...hashesIn(JSON.stringify(trails.read(key))));
      else partial.push(...trees);
      if (over) pairs.push(...trees.slice(1).map((tree, i) => `${trees[i]} ${tree}`));
    }
    for (const id of layout.worktrees().filter((id) => existsSync(layout.folder(id).path)))
      whole.push(...hashesIn(await snapshots.run(["ls-files", "--stage"], layout.folder(id))));
    const needed = new Set([
      ...hashesIn(JSON.stringify(copies.all())),
      ...(await run(whole, ...reach)),
      ...(await run(partial, ...reach, "--filter=blob:none")),
      ...(await run(pairs, "diff-tree", "-r", "--no-renames", "--stdin")),
    ]);
    const objects = join(snapshots.gitDir, "objects");
    for (const folder of readdirSync(objects).filter((name) => name.length === 2))
      for (const name of readdirSync(join(objects, folder)))
        if (!needed.has(folder + name)) remove(join(objects, folder, name));
    // It has the commits that worktrees stood on.
    if (layout.worktrees().length === 0) await snapshots.dropHistory();
  });
}

function hashesIn(text: string): string[] {
  return text.match(HASHES) ?? [];
}
