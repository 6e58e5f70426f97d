import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Layout } from "./layout.js";
import { COPIED, copyOutside, survey } from "./outside.js";
import { appendRecord, readRecords } from "./records.js";
import { type Folder, type Head, pathsOf, type Snapshots, statOf } from "./snapshots.js";

/**
 * A snapshot of an item's folder, made at each checkpoint and whenever work on the item stops or goes on. The marks
 * since a checkpoint are what tells the item's own changes from those of others.
 */
export interface Mark {
  tree: string;
  at: number;
  /** Unknown for a worktree, and for a mark that was read from the log. */
  head?: Head | null;
  /** When each path that differs from the last mark was last changed. */
  times?: Record<string, number>;
  /** The ignored files that a checkpoint has, and that were missing when work stopped or went on. */
  missing?: string[];
  /** Set if work had stopped, at this time. `lost`: that is only when the agent was last heard from. */
  stopped?: Stop;
  checkpoint?: Checkpoint;
}

export interface Stop {
  at: number;
  lost: boolean;
}

export interface Checkpoint {
  state: string;
  /** The tree of the ignored files and of those in nested repositories. */
  outside?: string;
  /** What was there and was not copied. */
  uncopied?: string[];
  empty?: string[];
  /** The permissions that git would not give back. */
  modes?: Record<string, number>;
}

export class Trails {
  constructor(
    private readonly snapshots: Snapshots,
    private readonly layout: Layout,
  ) {}

  has(key: string): boolean {
    return existsSync(this.layout.trail(key));
  }

  read(key: string): Mark[] {
    return readRecords(this.layout.trail(key));
  }

  add(key: string, mark: Mark): void {
    appendRecord(this.layout.trail(key), mark);
  }

  /** Marks `tree`, the snapshot that has just been taken of the folder. */
  async mark(
    key: string,
    id: string | null,
    tree: string,
    more: Pick<Mark, "at" | "stopped" | "checkpoint">,
  ): Promise<void> {
    const folder = this.layout.folder(id);
    const marks = this.read(key);
    const last = marks.at(-1);
    if (id !== null) return this.add(key, { tree, ...more });
    const changes =
      last && !last.stopped ? await this.snapshots.differences(folder, last.tree, tree).catch(() => []) : [];
    // A file's status time also shows a rename, but in folders that were moved or unpacked since, it shows only that.
    const made = [statOf(folder.path)?.birthtimeMs, statOf(join(this.snapshots.gitDir, "HEAD"))?.ctimeMs];
    const clock = made.some((time = 0) => time > (last?.at ?? Infinity) + 1) ? "mtimeMs" : "ctimeMs";
    const times = Object.fromEntries(changes.map(({ path }) => [path, changedAt(folder.path, path, clock)]));
    const missing = more.stopped || last?.stopped ? await this.missing(folder, marks) : undefined;
    this.add(key, { tree, head: await this.snapshots.head(), times, missing, ...more });
  }

  /** Copies what a checkpoint needs beside its snapshot. `links` are the workspace's, and no part of a worktree. */
  async checkpoint(
    state: string,
    folder: Folder,
    tree: string,
    links: readonly string[],
    required: boolean,
  ): Promise<Checkpoint> {
    const { snapshots } = this;
    const entries = await snapshots.outside(folder);
    const found = await survey(
      snapshots,
      folder.path,
      entries.filter((path) => !links.includes(path)),
      COPIED,
    );
    const files = found.files.filter(({ path }) => !links.includes(path));
    // Reading every file's permissions is worth its time only where a rollback is planned.
    const inside = required ? [...(await snapshots.entries(folder, tree)).keys()] : [];
    const modes = [...inside.map((path) => ({ path, stats: statOf(join(folder.path, path)) })), ...files].flatMap(
      ({ path, stats }) =>
        stats?.isFile() && (stats.mode & 0o244) !== 0o244 ? [[path, stats.mode & 0o777] as const] : [],
    );
    // A program that is writing an ignored file must not cost the item its checkpoint.
    const copy = await copyOutside(snapshots, folder, files).then(
      (outside) => ({ outside }),
      () => undefined,
    );
    const uncopied = [...found.replaceable, ...found.large, ...found.skipped, ...(copy ? [] : pathsOf(files))];
    return { state, ...copy, uncopied, empty: found.empty, modes: Object.fromEntries(modes) };
  }

  private async missing(folder: Folder, marks: readonly Mark[]): Promise<string[]> {
    const latest = new Map(
      marks.flatMap(({ checkpoint }) => (checkpoint ? [[checkpoint.state, checkpoint.outside]] : [])),
    );
    const paths = new Set<string>();
    for (const tree of new Set(latest.values()))
      if (tree) for (const path of (await this.snapshots.entries(folder, tree)).keys()) paths.add(path);
    return [...paths].filter((path) => !statOf(join(folder.path, path)));
  }
}

/** For a file that is gone, the time of the nearest folder that is not. */
function changedAt(root: string, path: string, clock: "mtimeMs" | "ctimeMs"): number {
  return statOf(join(root, path))?.[clock] ?? (path === "." ? 0 : changedAt(root, dirname(path), clock));
}
