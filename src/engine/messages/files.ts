import type { Undone } from "../../protocol/events.js";
import { listed } from "./clip.js";

/** What agents and people are told of files that Pawl has moved. */

export function undoneText({
  removed = [],
  reverted = [],
  restored = [],
  differing = [],
  spared = [],
}: Undone): string {
  const parts: Array<[string, string[]]> = [
    ["removed", removed],
    ["reverted", reverted],
    ["brought back", restored],
    ["left as they are, being ignored by git or in a nested repository,", differing],
    ["kept others' changes to", spared],
  ];
  return parts.flatMap(([verb, paths]) => (paths.length > 0 ? `${verb} ${listed(paths, 20)}` : [])).join("; ");
}

export function leftOutText(leftOut: ReadonlyArray<{ key: string; paths: readonly string[] }>): string[] {
  if (leftOut.length === 0) return [];
  const [paths, keys] = [[...new Set(leftOut.flatMap(({ paths }) => paths))], leftOut.map(({ key }) => key)];
  return [`left out of the merge, and kept for \`pawl restore\` of ${listed(keys, 3)}: ${listed(paths)}`];
}

export function leftBehindText({ leftOut, dropped }: { leftOut?: string[]; dropped?: string[] }): string {
  return [
    leftOut && `left out of the merge, and kept: ${listed(leftOut, 50)}`,
    dropped && `not kept, being dependencies, caches or too much for a worker to send: ${listed(dropped, 20)}`,
  ]
    .filter(Boolean)
    .join("; ");
}

export function setAsideText(paths: readonly string[]): string {
  return `Pawl had first taken out ${listed(paths)}, which no commit can hold, being ignored by git or in another repository`;
}
