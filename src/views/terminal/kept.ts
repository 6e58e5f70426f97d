import type { KeptCopy } from "../../protocol/events.js";
import type { Kept, Restored } from "../../protocol/operator.js";
import { itemCommand } from "./remedies.js";
import { oneLine } from "./text.js";

/** What a person is told of the copies that Pawl keeps of their files. */

const WHAT: Record<KeptCopy["why"], string> = {
  rollback: "what a rollback took back",
  ignored: "ignored files as they were before an attempt changed them",
  attempt: "work that was not merged",
  merge: "what a merge left behind",
  restore: "what a restore overwrote",
  put_back: "changes that were put back",
  uncommittable: "files that no commit could hold",
  check: "what a check wrote",
};

export function keptText({ why, paths, count }: KeptCopy, max = 10): string {
  const more = count > max ? ` and ${count - max} more` : "";
  return `${WHAT[why]}: ${paths
    .slice(0, max)
    .map((path) => oneLine(path))
    .join(", ")}${more}`;
}

export function keptList(copies: readonly Kept[], run: string): string {
  if (copies.length === 0) return "Pawl keeps no files for it.";
  return copies
    .map(
      (copy) =>
        `${oneLine(copy.key)}: ${keptText(copy)}\n  ${itemCommand("restore", copy.key, run, ` --copy ${copy.copy}`)}`,
    )
    .join("\n");
}

export function restoredText({ key, copy, folder, paths, others }: Restored, run: string): string {
  const head =
    paths.length > 0
      ? `Restored copy ${copy} of ${oneLine(key)} in ${folder}:`
      : `${folder} already has all of copy ${copy}.`;
  const rest = others > 0 ? [`There are other copies: pawl restore --list --run ${run}`] : [];
  return [head, ...paths.map((path) => `  ${oneLine(path)}`), ...rest].join("\n");
}
