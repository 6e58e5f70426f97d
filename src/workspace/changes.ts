import type { FileChange } from "../protocol/events.js";
import type { Folder, Snapshots } from "./snapshots.js";

/** Describing the difference between two snapshots to a procedure. */

const FILES_MAX = 20_000;
const LINES_BYTES_MAX = 8_000_000;

export async function describeChanges(
  snapshots: Snapshots,
  folder: Folder,
  { base, tree, lines }: { base: string; tree: string; lines: boolean },
): Promise<FileChange[]> {
  const differences = await snapshots.differences(folder, base, tree);
  if (differences.length > FILES_MAX)
    throw new Error(
      `over ${FILES_MAX} files differ, such as ${differences.at(-1)?.path}. Have git ignore what is generated`,
    );
  const patches = lines && differences.length > 0 ? await lineCounts(snapshots, folder, base, tree) : undefined;
  return differences.map(({ path, from, to }, i) => ({
    path,
    kind: from === null ? "added" : to === null ? "deleted" : "changed",
    ...patches?.[i],
  }));
}

/** For each file, in the order of `differences`. One that is not text has no lines. */
async function lineCounts(
  snapshots: Snapshots,
  folder: Folder,
  base: string,
  tree: string,
): Promise<Array<Pick<FileChange, "added" | "removed">>> {
  const args = ["diff-tree", "-r", "--unified=0", "--no-renames", base, tree];
  const patch = await snapshots.run(args, folder, undefined, LINES_BYTES_MAX).catch((error) => {
    throw error.code === "output" ? new Error(`the changed lines take over ${LINES_BYTES_MAX / 1e6} MB`) : error;
  });
  return hunksIn(patch).map((hunks) => {
    const lines = `${hunks}\n`.split(/\r?\n/);
    const marked = (sign: string): string[] => lines.filter((line) => line[0] === sign).map((line) => line.slice(1));
    return { added: marked("+"), removed: marked("-") };
  });
}

/** The hunks of each file in a patch, in its order. A file that is not text has none. */
export function hunksIn(patch: string): string[] {
  // A file that becomes a link has two parts with one heading.
  const files = new Map<string, string>();
  for (const part of `\n${patch}`.replace(/\n$/, "").split("\ndiff --git ").slice(1)) {
    const [heading, start] = [part.slice(0, part.indexOf("\n")), part.indexOf("\n@@")];
    files.set(heading, (files.get(heading) ?? "") + (start < 0 ? "" : part.slice(start)));
  }
  return [...files.values()].map((hunks) => hunks.slice(1));
}
