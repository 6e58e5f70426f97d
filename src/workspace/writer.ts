import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { writeWhole } from "../process/rename.js";
import { apply, removeDrafts, stage } from "./apply.js";
import { git } from "./git.js";
import type { Layout } from "./layout.js";
import { planMerge } from "./merge.js";
import { overlap } from "./queue.js";
import { appendRecord, readRecords } from "./records.js";
import { type Difference, pathsOf, type Snapshots, statOf } from "./snapshots.js";

/** A write of several files. `receipt` is stored under `id` once it is whole, so that it is never made twice. */
export interface Write {
  id: string | null;
  receipt?: string;
  into: string | null;
  /** The item that it is for. A person's has none. */
  key?: string;
  /** It is an agent's own edit, sent from a worker, which the log tells of. */
  unrecorded?: boolean;
  changes: Difference[];
}

/** A write that Pawl has made in a workspace, in this run or another. `key` is set only for this run's. */
export interface Landed {
  at: number;
  key?: string;
  changes: Difference[];
}

type Intent = Write & { workspace?: string };

/** Writes changes whole or not at all, across a crash too, and records those that reach the workspace. */
export class Writer {
  constructor(
    private readonly snapshots: Snapshots,
    private readonly layout: Layout,
  ) {}

  /** Returns the paths that are no longer at their `from` version, and then writes nothing. */
  async write(write: Write, before?: () => void): Promise<string[]> {
    const { snapshots, layout } = this;
    const { changes } = write;
    const folder = layout.folder(write.into);
    const put = await stage(snapshots, folder, changes);
    const versions = await snapshots.versions(folder, pathsOf(changes));
    const edited = changes.filter(({ path, from }) => (versions.get(path) ?? null) !== from).map(({ path }) => path);
    if (edited.length > 0) return edited;
    before?.();
    const modes = Object.fromEntries(changes.map(({ path }) => [path, statOf(join(folder.path, path))?.mode]));
    writeWhole(layout.intent, JSON.stringify({ ...write, modes, workspace: layout.workspace }));
    try {
      put();
    } catch (error) {
      await this.recover();
      throw error;
    }
    this.finish(write);
    return [];
  }

  /**
   * Takes back a write that was cut off, around whatever has been edited since. Finishing it could overwrite such an
   * edit, or land files that no check has seen together, so whoever asked for it asks again.
   */
  async recover(): Promise<void> {
    const { snapshots, layout } = this;
    if (!existsSync(layout.intent)) return;
    await snapshots.prepare();
    const write: Write & { modes?: Record<string, number> } = JSON.parse(readFileSync(layout.intent, "utf8"));
    const folder = layout.folder(write.into);
    removeDrafts(folder.path, write.changes);
    const versions = await snapshots.versions(folder, pathsOf(write.changes));
    if (write.changes.every(({ path, to }) => (versions.get(path) ?? null) === to)) return this.finish(write);
    const inverse = write.changes.map(({ path, from, to }) => ({
      path,
      from: to,
      to: from,
      mode: write.modes?.[path],
    }));
    const { changes } = await planMerge(snapshots, folder, inverse);
    await apply(snapshots, folder, changes);
    rmSync(layout.intent);
  }

  /** The other runs whose write in this workspace was cut off. */
  interrupted(): Array<{ root: string; workspace: string }> {
    return this.runs().flatMap((root) => {
      const file = this.layout.of(root).intent;
      if (root === this.layout.root || !existsSync(file)) return [];
      const { workspace }: Intent = JSON.parse(readFileSync(file, "utf8"));
      return workspace && overlap(workspace, this.layout.workspace) && existsSync(workspace) ? { root, workspace } : [];
    });
  }

  /** What every run has written in the workspace since a time, in order. Other runs' versions are copied into this one's. */
  async landedSince(since: number): Promise<Landed[]> {
    const { layout } = this;
    const all: Landed[] = [];
    for (const root of this.runs()) {
      const records = readRecords<Landed & { workspace: string }>(layout.of(root).landed).filter(
        ({ at }) => at >= since,
      );
      if (root === layout.root) {
        all.push(...records);
        continue;
      }
      const theirs = records.map(({ at, workspace, changes }) => {
        const moved = changes.map((change) => ({
          ...change,
          path: relative(layout.workspace, join(workspace, change.path)).replaceAll("\\", "/"),
        }));
        return {
          at,
          changes: overlap(workspace, layout.workspace) ? moved.filter(({ path }) => !path.startsWith("../")) : [],
        };
      });
      await this.copyObjects(
        root,
        theirs.flatMap(({ changes }) => changes),
      );
      all.push(...theirs);
    }
    return all.sort((a, b) => a.at - b.at);
  }

  private finish({ id, receipt = "", into, key, unrecorded, changes }: Write): void {
    const { layout } = this;
    if (into === null && !unrecorded && changes.length > 0)
      appendRecord(layout.landed, { at: Date.now(), workspace: layout.workspace, key, changes });
    if (id !== null) writeWhole(layout.path("merged", id), receipt);
    rmSync(layout.intent);
  }

  private runs(): string[] {
    const work = dirname(this.layout.root);
    return readdirSync(work).map((name) => join(work, name));
  }

  private async copyObjects(root: string, changes: readonly Difference[]): Promise<void> {
    const hashes = changes.flatMap(({ from, to }) => [from, to]).flatMap((version) => version?.split(" ")[1] ?? []);
    if (hashes.length === 0) return;
    const theirs = this.snapshots.objectsOf(join(root, "git"));
    const packs = join(this.snapshots.gitDir, "objects/pack/pack");
    await git(["pack-objects", "--quiet", "--window=0", packs], { ...theirs, input: `${hashes.join("\n")}\n` });
  }
}
