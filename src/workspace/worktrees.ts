import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Change } from "../protocol/events.js";
import type { Contents, Patch } from "../protocol/fleet.js";
import type { Env } from "../protocol/operator.js";
import { apply, planMerge, restore } from "./apply.js";
import { checkOut, sharedPaths } from "./checkout.js";
import { pack, unpack } from "./packs.js";
import { type Difference, type Folder, Snapshots, TooLarge } from "./snapshots.js";

/** What is noted beside a worktree. */
interface Note {
  /** The item that it is for. */
  key: string;
  /** The paths in it that are links into the workspace. */
  links: string[];
}

/**
 * A run's files: snapshots, worktrees and merges. A folder is named by its worktree's id, or by null for the workspace.
 * Operations run one at a time, and each can be repeated after a crash.
 */
export class Worktrees {
  private readonly snapshots: Snapshots;
  private queue: Promise<unknown> = Promise.resolve();
  private tooLarge?: TooLarge;

  constructor(
    private readonly root: string,
    private readonly workspace: string,
    home: string,
    env: () => Env,
  ) {
    this.snapshots = new Snapshots(root, workspace, home, env);
  }

  snapshot(id: string | null, optional = false): Promise<string> {
    return this.inTurn(async () => {
      if (optional && this.tooLarge) throw this.tooLarge;
      return this.take(id, optional).catch((error) => {
        if (error instanceof TooLarge) this.tooLarge = error;
        throw error;
      });
    });
  }

  restore(id: string | null, tree: string): Promise<void> {
    return this.inTurn(async () => restore(this.snapshots, this.folder(id), await this.take(id), tree));
  }

  /** Makes a worktree, and returns the snapshot that its change is measured from. */
  open(
    id: string,
    key: string,
    from: string | null,
    share: readonly string[],
    seed?: Omit<Change, "id">,
  ): Promise<string> {
    return this.inTurn(async () => {
      const now = await this.take(from);
      const { base, tree } = seed ?? { base: now, tree: now };
      const links = from === null ? await sharedPaths(this.snapshots, this.folder(null), share) : this.note(from).links;
      await this.discard(id);
      writeFileSync(this.path("notes", id), JSON.stringify({ key, links } satisfies Note));
      await checkOut(this.snapshots, this.folder(id), { name: id, tree, base, links });
      return base;
    });
  }

  /** Applies a change whole, or returns the paths in conflict and changes nothing. */
  merge(into: string | null, { id, base, tree }: Change): Promise<string[]> {
    return this.inTurn(async () => {
      if (existsSync(this.path("merged", id))) return [];
      const { changes, conflicts } = await planMerge(this.snapshots, this.folder(into), {
        base,
        ours: await this.take(into),
        theirs: tree,
      });
      if (conflicts.length > 0) return conflicts;
      await this.commit(id, into, changes);
      return [];
    });
  }

  /**
   * Takes in what a worker has changed in its copy of a folder, and gives the folder as it then is. As on one machine,
   * of two agents that change the same lines the later one prevails. `base` is what the folder's attempt began with.
   */
  exchange(id: string | null, patch: Patch | undefined, have: readonly string[], base?: string): Promise<Contents> {
    return this.inTurn(async () => {
      const { snapshots } = this;
      const folder = this.folder(id);
      let tree = await this.take(id);
      if (patch) {
        await unpack(snapshots, patch.pack);
        const { changes } = await planMerge(
          snapshots,
          folder,
          { base: patch.base, ours: tree, theirs: patch.tree },
          true,
        );
        await this.commit(null, id, changes);
        // Noted by name, or a file that only this machine ignores would be taken back out of the worker's copy.
        const entries = changes.map(({ path, from, to }) => `${to ?? from?.replace(/\w/g, "0")}\t${path}\0`);
        await snapshots.run(["update-index", "-z", "--index-info"], folder, entries.join(""));
        tree = (await snapshots.run(["write-tree"], folder)).trim();
      }
      return { base: base ?? tree, tree, pack: await pack(snapshots, [tree, ...(base && !patch ? [base] : [])], have) };
    });
  }

  diff({ base, tree }: Change): Promise<string> {
    return this.inTurn(() => this.snapshots.run(["diff-tree", "-r", "--patch", base, tree], this.folder(null)));
  }

  /** Removes the worktrees that `wanted` has no more use for. */
  async sweep(wanted: (id: string, key: string) => boolean): Promise<void> {
    if (!existsSync(join(this.root, "notes"))) return;
    await this.inTurn(async () => {
      for (const id of readdirSync(join(this.root, "notes")))
        if (!wanted(id, this.note(id).key)) await this.discard(id);
    });
  }

  /** Resolves once the operations asked for so far are over. */
  async idle(): Promise<void> {
    await this.queue;
  }

  private get intent(): string {
    return join(this.root, "merging.json");
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(async () => {
      for (const name of ["trees", "indexes", "notes", "merged"])
        mkdirSync(join(this.root, name), { recursive: true, mode: 0o700 });
      await this.finishMerge();
      return work();
    });
    this.queue = result.catch(() => {});
    return result;
  }

  /** `id` names a merge that must not be made twice. */
  private async commit(id: string | null, into: string | null, changes: Difference[]): Promise<void> {
    // From here the merge is certain: if the daemon dies, the next operation finishes it before anything else.
    writeFileSync(`${this.intent}.new`, JSON.stringify({ id, into, changes }), { flush: true });
    renameSync(`${this.intent}.new`, this.intent);
    await this.finishMerge();
  }

  private async finishMerge(): Promise<void> {
    if (!existsSync(this.intent)) return;
    const { id, into, changes }: { id: string | null; into: string | null; changes: Difference[] } = JSON.parse(
      readFileSync(this.intent, "utf8"),
    );
    await apply(this.snapshots, this.folder(into), changes);
    if (id !== null) writeFileSync(this.path("merged", id), "");
    rmSync(this.intent);
  }

  private take(id: string | null, optional = false): Promise<string> {
    return this.snapshots.take(this.folder(id), { optional, skip: id === null ? [] : this.note(id).links });
  }

  private async discard(id: string): Promise<void> {
    const paths = [
      this.path("trees", id),
      join(this.snapshots.gitDir, "worktrees", id),
      this.path("indexes", id),
      this.path("notes", id),
    ];
    for (const path of paths) await rm(path, { recursive: true, force: true, maxRetries: 3 });
  }

  private folder(id: string | null): Folder {
    return {
      path: id === null ? this.workspace : this.path("trees", id),
      index: this.path("indexes", id ?? "workspace"),
    };
  }

  private note(id: string): Note {
    return JSON.parse(readFileSync(this.path("notes", id), "utf8") || '{"key": "", "links": []}');
  }

  private path(kind: "trees" | "indexes" | "notes" | "merged", id: string): string {
    return join(this.root, kind, id);
  }
}
