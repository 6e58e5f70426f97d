import { isInside } from "../../procedure/paths.js";
import { fields } from "../git.js";
import { mergeText, mergeVersions } from "../merge.js";
import type { Difference, Folder, Snapshots } from "../snapshots.js";

/** Putting a change on top of other work. It makes trees, and touches no folder. */

export interface Replayed {
  tree: string;
  /** The paths that the other work has changed. */
  moved: string[];
  /** In these the tree has both versions between markers, or the change's own where lines can't be compared. */
  conflicts: string[];
}

const [THEIRS, OURS] = ["already on the branch", "this item"];
/** Changelogs, checklists and notes of progress, whose entries don't depend on each other. */
const PROSE =
  /\.(md|markdown|mdx|txt|rst|adoc|org|log|csv|tsv|jsonl|ndjson)$|(^|\/)(change|changes|changelog|history|news|progress|todo|notes|authors)$/i;
const CONFLICT = new RegExp(
  String.raw`^(<{7} ${THEIRS}\r?\n)([^]*?)^\|{7} base\r?\n([^]*?)^(={7}\r?\n)([^]*?)^(>{7} ${OURS}(?:\r?\n|$))`,
  "gm",
);

export async function replay(
  snapshots: Snapshots,
  folder: Folder,
  { base, tree }: { base: string; tree: string },
  onto: string,
): Promise<Replayed> {
  if (onto === base) return { tree, moved: [], conflicts: [] };
  const [own, others] = await Promise.all([tree, onto].map((to) => snapshots.differences(folder, base, to)));
  const theirs = new Map(others?.map(({ path, to }) => [path, to]));
  const added = (others ?? []).filter(({ from }) => from === null).map(({ path }) => path);
  const [changes, conflicts]: [Difference[], string[]] = [[], []];
  for (const change of own ?? []) {
    const { path } = change;
    const current = theirs.has(path) ? (theirs.get(path) ?? null) : change.from;
    let to = await mergeVersions(snapshots, folder, current, change);
    // One side has made a file where the other has made a folder.
    let clean =
      change.from !== null ||
      !added.some((other) => other !== path && (isInside(other, path) || isInside(path, other)));
    if (to === undefined) ({ to, clean } = await mergeClashing(snapshots, folder, current, change));
    if (!clean) conflicts.push(path);
    if (to !== current) changes.push({ path, from: current, to });
  }
  return { tree: await snapshots.treeWith(folder, onto, changes), moved: [...theirs.keys()], conflicts };
}

/** The files in which a change has left the markers of a conflict. */
export async function unresolved(snapshots: Snapshots, folder: Folder, base: string, tree: string): Promise<string[]> {
  const args = ["diff-tree", "-r", "-z", "--name-only", `-G^(<{7} ${THEIRS}|>{7} ${OURS}).?$`, base, tree];
  return fields(await snapshots.run(args, folder));
}

async function mergeClashing(
  snapshots: Snapshots,
  folder: Folder,
  current: string | null,
  { path, from, to }: Difference,
): Promise<{ to: string | null; clean: boolean }> {
  const empty = async (): Promise<string> =>
    `100644 ${(await snapshots.run(["hash-object", "-w", "--stdin"], folder)).trim()}`;
  let clean = true;
  const resolve = (text: string): string =>
    text.replace(CONFLICT, (_, opening, theirs, base, middle, ours, closing) => {
      const joined = PROSE.test(path) ? joinEntries(theirs, base, ours) : undefined;
      clean &&= joined !== undefined;
      return joined ?? opening + theirs + middle + ours + closing;
    });
  const flags = ["--diff3", "-L", THEIRS, "-L", "base", "-L", OURS];
  const merged = await mergeText(snapshots, folder, [current, from ?? (await empty()), to], { flags, resolve });
  return merged === undefined ? { to, clean: false } : { to: merged, clean };
}

/** Both sides' entries, if each has only added some at one place, or changed lines that the other has not. */
function joinEntries(theirs: string, base: string, ours: string): string | undefined {
  if (theirs.startsWith(base) && ours.startsWith(base)) return theirs + ours.slice(base.length);
  if (theirs.endsWith(base) && ours.endsWith(base)) return theirs.slice(0, -base.length) + ours;
  const [a = [], was = [], b = []] = [theirs, base, ours].map((text) => text.split(/(?<=\n)/));
  const apart =
    a.length === was.length && b.length === was.length && was.every((line, i) => a[i] === line || b[i] === line);
  return apart ? was.map((line, i) => (a[i] === line ? b[i] : a[i])).join("") : undefined;
}
