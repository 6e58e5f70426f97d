import { existsSync } from "node:fs";
import { cp, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { listed } from "../engine/messages/clip.js";
import { renamePatiently } from "../process/rename.js";
import { InputError } from "../protocol/errors.js";
import type { KeptCopy } from "../protocol/events.js";
import { apply } from "./apply.js";
import type { Layout } from "./layout.js";
import { planMerge } from "./merge.js";
import { survey } from "./outside.js";
import { appendRecord, readRecords } from "./records.js";
import { removeAll } from "./remove.js";
import { type Difference, type Folder, isAmong, pathsOf, type Snapshots, statOf } from "./snapshots.js";
import type { Writer } from "./writer.js";

/** What Pawl has taken out of a folder or never merged, kept so that a person can get it back. */
export interface Copy {
  id: string;
  key: string;
  why: KeptCopy["why"];
  at: number;
  /** What to change in the workspace to get it back. */
  changes: Difference[];
  /** The files and folders that are kept as they were, under `kept/ID`, because no snapshot has them. */
  loose?: string[];
}

const NAMED_MAX = 200;
/** A folder with more files is named as a whole. */
const NAMED = { files: NAMED_MAX, fileBytes: Infinity, bytes: Infinity };

export class Copies {
  constructor(
    private readonly snapshots: Snapshots,
    private readonly layout: Layout,
    private readonly writer: Writer,
  ) {}

  /** The oldest first. A copy that was made again after a crash is there once. */
  all(): Copy[] {
    return [...new Map(readRecords<Copy>(this.layout.copies).map((copy) => [copy.id, copy])).values()];
  }

  keep(copy: Omit<Copy, "at">): Copy | undefined {
    if (copy.changes.length === 0 && !copy.loose?.length) return undefined;
    const kept = { ...copy, at: Date.now() };
    appendRecord(this.layout.copies, kept, true);
    return kept;
  }

  /** What a worktree has beside its last snapshot and its links into the workspace. */
  async leftBehind(folder: Folder, links: readonly string[]): Promise<{ loose: string[]; dropped: string[] }> {
    const found = await survey(this.snapshots, folder.path, await this.snapshots.outside(folder), NAMED);
    const files = found.files
      .filter(({ path, stats }) => !(isAmong(path, links) && stats?.isSymbolicLink()))
      .map(({ path }) => path);
    return {
      loose: [...files, ...found.large, ...found.skipped],
      dropped: found.replaceable.filter((path) => !isAmong(path, links)),
    };
  }

  /** Keeps what is not merged of a worktree that is about to be removed. `base` is what the workspace has of it. */
  async salvage(id: string, base: string | undefined): Promise<Copy | undefined> {
    const { snapshots, layout } = this;
    const folder = layout.folder(id);
    const { key, links } = layout.note(id);
    if (!existsSync(folder.path)) return undefined;
    // After a crash in here, the files that are missing are not the attempt's deletions.
    let copy = this.all().find((other) => other.id === id);
    if (!copy) {
      const tree = await snapshots.take(folder, { skip: links });
      const changes = await snapshots.differences(folder, base ?? tree, tree);
      const { loose } = await this.leftBehind(folder, links);
      copy = this.keep({ id, key, why: changes.length > 0 ? "attempt" : "merge", changes, loose });
    }
    if (!copy?.loose?.length) return copy;
    // Renaming the folder keeps files of any size at no cost, once all else is out of it.
    const { loose } = copy;
    await prune(folder.path, "", loose);
    renamePatiently(folder.path, layout.path("kept", id));
    return copy;
  }

  /** Merges a copy into the workspace, whole or not at all. What that overwrites becomes a copy in its turn. */
  async restore(copy: Copy): Promise<string[]> {
    const { snapshots, layout } = this;
    const folder = layout.folder(null);
    const { changes, conflicts } = await planMerge(snapshots, folder, copy.changes);
    const loose = await this.looseFiles(copy);
    const present = loose.filter((path) => !path.endsWith("/") && statOf(join(folder.path, path)));
    const kept = { ...folder, path: layout.path("kept", copy.id) };
    const [theirs, ours] = [await snapshots.versions(kept, present), await snapshots.versions(folder, present)];
    const underFile = (path: string): boolean =>
      path.split("/").some((_, i, parts) => i > 0 && statOf(join(folder.path, ...parts.slice(0, i)))?.isFile());
    conflicts.push(
      ...present.filter((path) => !ours.has(path) || theirs.get(path) !== ours.get(path)),
      ...loose.filter(underFile),
    );
    const id = `restore-${this.all().length + 1}`;
    const keep = (): unknown => this.keep({ id, key: copy.key, why: "restore", changes: inverse(folder, changes) });
    if (conflicts.length === 0) conflicts.push(...(await this.writer.write({ id: null, into: null, changes }, keep)));
    if (conflicts.length > 0)
      throw new InputError(
        `the workspace has other versions of ${listed(conflicts)}. Nothing was changed. To get the files in a folder of their own, add --to FOLDER.`,
      );
    const added = loose.filter((path) => !statOf(join(folder.path, path)));
    await this.copyLoose(copy, added, folder.path);
    return [...pathsOf(changes), ...added];
  }

  /** Writes a copy's files into a folder that is new or empty. */
  async export(copy: Copy, path: string): Promise<string[]> {
    if (existsSync(path) && (await readdir(path).catch(() => [path])).length > 0)
      throw new InputError(`--to ${path}: name a folder that is new or empty`);
    await mkdir(path, { recursive: true });
    const files = copy.changes.filter(({ to }) => to !== null);
    await apply(this.snapshots, { ...this.layout.folder(null), path }, files);
    const loose = await this.looseFiles(copy);
    await this.copyLoose(copy, loose, path);
    return [...pathsOf(files), ...loose];
  }

  private async copyLoose({ id }: Copy, paths: readonly string[], into: string): Promise<void> {
    const from = this.layout.path("kept", id);
    for (const path of paths)
      await cp(join(from, path), join(into, path), { recursive: true, force: false, verbatimSymlinks: true });
  }

  private async looseFiles({ id, loose }: Copy): Promise<string[]> {
    if (!loose?.length) return [];
    const walk = async (path: string): Promise<string[]> => {
      const entries = await readdir(join(this.layout.path("kept", id), path), { withFileTypes: true });
      // An empty folder counts, since a repository can't do without some of its own.
      if (entries.length === 0 && path !== "") return [`${path}/`];
      const lists = entries.map((entry) => {
        const inner = path === "" ? entry.name : `${path}/${entry.name}`;
        return entry.isDirectory() ? walk(inner) : entry.isFile() || entry.isSymbolicLink() ? [inner] : [];
      });
      return (await Promise.all(lists)).flat();
    };
    return walk("");
  }
}

/** What would take back changes that are about to be written in a folder. */
export function inverse(folder: Folder, changes: readonly Difference[]): Difference[] {
  return changes.map(({ path, from, to }) => ({
    path,
    from: to,
    to: from,
    mode: statOf(join(folder.path, path))?.mode,
  }));
}

export function describeCopy({ id, why, changes, loose = [] }: Copy): KeptCopy {
  const paths = [...pathsOf(changes), ...loose];
  return { copy: id, why, paths: paths.slice(0, NAMED_MAX), count: paths.length };
}

/** Removes all from a folder but the paths `wanted`. */
async function prune(root: string, path: string, wanted: readonly string[]): Promise<void> {
  for (const name of await readdir(join(root, path))) {
    const inner = path === "" ? name : `${path}/${name}`;
    if (wanted.includes(inner)) continue;
    if (wanted.some((other) => other.startsWith(`${inner}/`))) await prune(root, inner, wanted);
    else await removeAll(join(root, inner));
  }
}
