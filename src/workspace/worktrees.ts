import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Answers, Job, Seed } from "../engine/jobs.js";
import { writeWhole } from "../process/rename.js";
import { messageOf } from "../protocol/errors.js";
import type { Change, Seen, Undone } from "../protocol/events.js";
import type { Contents } from "../protocol/fleet.js";
import type { Env } from "../protocol/operator.js";
import { placeOf } from "../protocol/worktree-id.js";
import { apply } from "./apply.js";
import { describeChanges } from "./changes.js";
import { amendHead, checkOut, registrations, sharedPaths } from "./checkout.js";
import { type Rollback, rollBack } from "./checkpoints.js";
import { Attempts } from "./commit/attempts.js";
import { Copies, type Copy, inverse } from "./copies.js";
import { hashFile } from "./hashes.js";
import { digest, Layout } from "./layout.js";
import { linkShared, unlinkShared } from "./links.js";
import { planMerge } from "./merge.js";
import { pack, unpack } from "./packs.js";
import { FolderQueue } from "./queue.js";
import { removeAll } from "./remove.js";
import type { FullPatch } from "./replica.js";
import { runSetup } from "./setup.js";
import { type Difference, pathsOf, Snapshots, TooLarge } from "./snapshots.js";
import { type Stop, Trails } from "./trail.js";
import { worktreeEnv } from "./worktree-env.js";
import { Writer } from "./writer.js";

/** Runs that share a workspace take turns too, so that none sees another's merge by half. */
const OPERATIONS = new FolderQueue();
/** How often a merge is planned again, when a file is saved in the instant before it would be written. */
const PLANS_MAX = 3;
const NAMED_MAX = 200;

interface Options {
  commits?: boolean;
  /** Snapshots are of use only for minutes, so they need no copies of what the user's repository has. */
  borrows?: boolean;
  setup?: string;
}

type MergeOptions = Pick<Job & { kind: "merge" }, "checked" | "source"> & { key?: string };

/**
 * A run's files: snapshots, worktrees and merges. A folder is named by its worktree's id, or by null for the workspace.
 * Operations run one at a time, and each can be repeated after a crash.
 */
export class Worktrees {
  readonly layout: Layout;
  readonly snapshots: Snapshots;
  readonly writer: Writer;
  readonly trails: Trails;
  readonly copies: Copies;
  /** Set in a run with `commit`, whose items' worktrees it keeps. */
  readonly attempts?: Attempts;
  readonly setup?: string;
  private last: Promise<unknown> = Promise.resolve();
  private repaired = false;
  private tooLarge?: TooLarge;

  constructor(
    root: string,
    private readonly workspace: string,
    private readonly home: string,
    private readonly env: () => Env,
    { commits = false, borrows = false, setup }: Options = {},
  ) {
    this.layout = new Layout(root, workspace);
    this.snapshots = new Snapshots(root, workspace, home, env);
    this.writer = new Writer(this.snapshots, this.layout);
    this.trails = new Trails(this.snapshots, this.layout);
    this.copies = new Copies(this.snapshots, this.layout, this.writer);
    Object.assign(this.snapshots, { asCommitted: commits, borrows });
    this.attempts = commits ? new Attempts(this.snapshots, this.layout, this.copies) : undefined;
    this.setup = setup;
  }

  get hasSnapshots(): boolean {
    return existsSync(this.snapshots.gitDir);
  }

  snapshot(id: string | null, optional = false): Promise<string> {
    return this.inTurn(() => this.take(id, optional));
  }

  /** A snapshot that the item `key` can be rolled back to. */
  checkpoint(id: string | null, key: string, state: string, optional = false): Promise<string> {
    return this.inTurn(async () => {
      const tree = await this.take(id, optional);
      const checkpoint = await this.trails.checkpoint(state, this.layout.folder(id), tree, this.linksOf(id), !optional);
      await this.trails.mark(key, id, tree, { at: Date.now(), checkpoint });
      return tree;
    });
  }

  /** Marks the workspace for items on which work has `stopped`, or else goes on. */
  mark(keys: readonly string[], stopped?: Stop): Promise<string> {
    return this.inTurn(async () => {
      const tree = await this.take(null);
      for (const key of keys) await this.trails.mark(key, null, tree, { at: Date.now(), stopped });
      return tree;
    });
  }

  restore(rollback: Rollback): Promise<{ undone: Undone; kept: Copy[] }> {
    return this.inTurn(async () => {
      const { key, folder } = rollback;
      const now = await this.take(folder);
      const { stopped } = this.trails.read(key).at(-1) ?? {};
      if (folder === null) await this.trails.mark(key, null, now, { at: Date.now(), stopped });
      return rollBack(this, rollback, now);
    });
  }

  /** Makes a worktree, and returns the snapshot that its change is measured from. */
  open(id: string, key: string, from: string | null, share: readonly string[], seed?: Seed): Promise<string> {
    return this.inTurn(async () => {
      const { snapshots, layout, workspace } = this;
      const now = await this.take(from);
      const { base, tree, landed = [] }: Seed = seed ?? { base: now, tree: now };
      const links = from === null ? await sharedPaths(snapshots, layout.folder(null), share) : layout.note(from).links;
      const folder = layout.folder(id);
      await this.remove(id);
      layout.setNote(id, { key, links, workspace });
      await checkOut(snapshots, folder, { name: id, tree, base, links });
      for (const landing of landed) {
        const wanted = await snapshots.differences(folder, landing.base, landing.tree);
        await apply(snapshots, folder, (await planMerge(snapshots, folder, wanted, true)).changes);
      }
      layout.setNote(id, { key, links, workspace, base });
      return base;
    });
  }

  /** Runs the procedure's `setup` in a worktree. It may take minutes, so other operations go on meanwhile. */
  async setUp(id: string, signal?: AbortSignal): Promise<void> {
    if (this.setup !== undefined) await runSetup(this.setup, this.layout.folder(id).path, this.envIn(id), signal);
  }

  envIn(id: string): Env {
    return worktreeEnv(
      { ...this.snapshots.userEnv(), PAWL_AGENT_OF: this.home },
      this.workspace,
      this.layout.folder(id).path,
    );
  }

  /** What differs in a folder from `base`, and the copy of whatever was taken out of it first. */
  look({ folder: id, base, lines, clean }: Job & { kind: "look" }): Promise<{ seen: Seen; kept?: Copy }> {
    return this.inTurn(async () => {
      const { snapshots, layout } = this;
      const attempts = clean ? this.attemptsWith(id) : undefined;
      const { tree, outside = [] } = attempts && id ? await attempts.scan(id) : { tree: await this.take(id) };
      const copy = { id: `${id}-aside-${Date.now().toString(36)}`, why: "uncommittable" as const, changes: [] };
      const kept = id ? await attempts?.slots.clear(id, outside, { ...copy, key: layout.note(id).key }) : undefined;
      const changes = await describeChanges(snapshots, layout.folder(id), { base, tree, lines });
      return { seen: { tree, changes, aside: kept?.loose?.slice(0, NAMED_MAX) }, kept };
    });
  }

  /** Gives some paths their earlier versions, and returns the copy of what they were. */
  putBack(key: string, { folder: id, base, tree, paths }: Job & { kind: "put_back" }): Promise<Copy | undefined> {
    return this.inTurn(async () => {
      const folder = this.layout.folder(id);
      const named = new Set(paths);
      const changes = (await this.snapshots.differences(folder, tree, base)).filter(({ path }) => named.has(path));
      let copy: Copy | undefined;
      const keep = (): void => {
        const name = `put-back-${digest(JSON.stringify([key, changes])).slice(0, 8)}`;
        copy = this.copies.keep({ id: name, key, why: "put_back", changes: inverse(folder, changes) });
      };
      const edited = await this.writer.write({ id: null, into: id, key, changes }, keep);
      if (edited.length > 0) throw new Error(`${edited.join(", ")} changed again meanwhile`);
      // Read anew, a file that was committed without its filters would still differ.
      if (this.attemptsWith(id)) await this.snapshots.note(folder, changes);
      return copy;
    });
  }

  /** For `unchanged`: the hashes of the files that others' work has brought into a worktree, and that are still so. */
  async hashesOf(id: string, landed: readonly Difference[]): Promise<Record<string, string | null>> {
    const folder = this.layout.folder(id);
    const versions = await this.snapshots.versions(folder, pathsOf(landed));
    const hashes: Array<[string, string | null]> = [];
    for (const { path } of landed.filter(({ path, to }) => (versions.get(path) ?? null) === to))
      hashes.push([path, await hashFile(join(folder.path, path)).catch(() => null)]);
    return Object.fromEntries(hashes);
  }

  /** A worktree's snapshot, and what a merge of that leaves behind. */
  closing(id: string): Promise<Answers["snapshot"]> {
    return this.inTurn(async () => {
      const tree = await this.take(id);
      const { loose, dropped } = await this.copies.leftBehind(this.layout.folder(id), this.linksOf(id));
      const some = (paths: string[]): string[] | undefined =>
        paths.length > 0 ? paths.slice(0, NAMED_MAX) : undefined;
      return { tree, leftOut: some(loose), dropped: some([...dropped, ...(this.layout.note(id).unsent ?? [])]) };
    });
  }

  /** Applies a change whole, or says why not and changes nothing. */
  merge(into: string | null, change: Change, { checked, source, key }: MergeOptions = {}): Promise<Answers["merge"]> {
    return this.inTurn(async () => {
      const { snapshots, layout } = this;
      const { id, tree } = change;
      const base = this.mergedOf(id, tree) ?? change.base;
      const folder = layout.folder(into);
      const wanted = await snapshots.differences(folder, base, tree);
      for (let plans = 1; wanted.length > 0; plans++) {
        const { changes, conflicts } = await planMerge(snapshots, folder, wanted);
        if (conflicts.length > 0) return conflicts;
        const moved = checked ? await snapshots.differences(folder, base, await this.take(into)) : [];
        const paths = pathsOf(moved);
        if (paths.some((path) => !checked?.ignore.includes(path))) return { moved: paths.slice(0, NAMED_MAX) };
        const edited = await this.writer.write({ id, receipt: tree, into, key, changes });
        if (edited.length === 0) break;
        if (plans === PLANS_MAX) return edited;
      }
      if (source !== undefined) writeWhole(layout.path("merged", source), "");
      return [];
    });
  }

  /** Merges into a worktree what has changed in the folder that it will be merged into, whole or not at all. */
  rebase({ id, base, onto, hashed }: Omit<Job & { kind: "rebase" }, "kind">): Promise<Answers["rebase"]> {
    return this.inTurn(async () => {
      const { snapshots } = this;
      const folder = this.layout.folder(id);
      const now = await this.take(onto);
      const wanted = await snapshots.differences(folder, this.mergedOf(id, base) ?? base, now);
      const { changes, conflicts } = await planMerge(snapshots, folder, wanted);
      if (conflicts.length === 0) conflicts.push(...(await this.writer.write({ id, receipt: now, into: id, changes })));
      if (conflicts.length > 0) return conflicts;
      // A file that only the worktree ignores would otherwise look deleted by the attempt.
      await snapshots.note(folder, wanted);
      const landed = await snapshots.differences(folder, base, now);
      // The agent may have done anything to git in there, and its files don't depend on that.
      await amendHead(snapshots, folder, id, landed).catch((error) =>
        console.error(`worktree ${id}: ${messageOf(error)}`),
      );
      return { base: now, ...(hashed && { hashes: await this.hashesOf(id, landed) }) };
    });
  }

  /**
   * Takes in what a worker has changed in its copy of a folder, and gives the folder as it then is. As on one machine,
   * of two agents that change the same lines the later one prevails. `base` is what the folder's attempt began with.
   */
  exchange(id: string | null, patch: FullPatch | undefined, have: readonly string[], base?: string): Promise<Contents> {
    return this.inTurn(async () => {
      const { snapshots } = this;
      const folder = this.layout.folder(id);
      let tree = await this.take(id);
      if (patch) {
        await unpack(snapshots, patch.pack);
        const wanted = await snapshots.differences(folder, patch.base, patch.tree);
        const { changes } = await planMerge(snapshots, folder, wanted, true);
        const edited = await this.writer.write({ id: null, into: id, changes, unrecorded: true });
        if (edited.length > 0) throw new Error(`${edited.join(", ")} changed on the coordinator at the same moment`);
        // Noted by name, or a file that only this machine ignores would be taken back out of the worker's copy.
        await snapshots.note(folder, changes);
        tree = await snapshots.writeTree(folder);
      }
      if (patch?.ignored && id !== null) {
        const wanted = await snapshots.differences(folder, patch.ignored.base, patch.ignored.tree);
        // A file that the worker no longer ignores has just come as an ordinary one.
        const tracked = await snapshots.entries(folder, tree);
        const { changes } = await planMerge(
          snapshots,
          folder,
          wanted.filter(({ path }) => !tracked.has(path)),
          true,
        );
        await apply(snapshots, folder, changes);
        this.layout.setNote(id, { ...this.layout.note(id), unsent: patch.ignored.unsent });
      }
      return { base: base ?? tree, tree, pack: await pack(snapshots, [tree, ...(base && !patch ? [base] : [])], have) };
    });
  }

  diff({ base, tree }: Change): Promise<string> {
    return this.inTurn(() => this.snapshots.run(["diff-tree", "-r", "--patch", base, tree], this.layout.folder(null)));
  }

  /** Writes a copy into the workspace, or into the folder `to`, and returns the paths written. */
  giveBack(copy: Copy, to?: string): Promise<string[]> {
    return this.inTurn(async () => {
      await this.snapshots.prepare();
      return to === undefined ? this.copies.restore(copy) : this.copies.export(copy, to);
    });
  }

  /** Removes the worktrees that `wanted` has no more use for, and returns the copies of what they had not merged. */
  async sweep(wanted: (id: string, key: string) => boolean): Promise<Copy[]> {
    if (this.layout.worktrees().length === 0) return [];
    return this.inTurn(async () => {
      const kept: Copy[] = [];
      for (const id of this.layout.worktrees().filter((id) => !wanted(id, this.layout.note(id).key))) {
        try {
          const attempts = this.attemptsWith(id);
          const copy = await (attempts ? attempts.end(id) : this.salvage(id));
          if (copy) kept.push(copy);
          if (!attempts) await this.remove(id);
        } catch (error) {
          console.error(`worktree ${id} stays, because its work could not be kept: ${messageOf(error)}`);
        }
      }
      return kept;
    });
  }

  /** Resolves once a write that a crash cut off is taken back, and the worktrees' links lead to the workspace. */
  async ready(): Promise<void> {
    if (!this.repaired && existsSync(this.layout.root)) await this.inTurn(async () => {});
  }

  /** Resolves once the operations asked for so far are over. */
  async idle(): Promise<void> {
    await this.last;
  }

  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = OPERATIONS.run(this.workspace, async () => {
      this.layout.make();
      await this.writer.recover();
      if (!this.repaired) await this.repair();
      return work();
    });
    this.last = result.catch(() => {});
    return result;
  }

  private async repair(): Promise<void> {
    const { layout, workspace } = this;
    // Another run's trouble is reported to that run, when it next touches its files.
    for (const other of this.writer.interrupted())
      await new Worktrees(other.root, other.workspace, this.home, this.env).writer.recover().catch(console.error);
    if (this.hasSnapshots) await this.snapshots.prepare();
    for (const id of layout.worktrees()) {
      const [note, { path }] = [layout.note(id), layout.folder(id)];
      if (note.workspace === workspace || !existsSync(path)) continue;
      await unlinkShared(path, note.links);
      await linkShared(workspace, path, note.links);
      layout.setNote(id, { ...note, workspace, base: note.base ?? (await this.baseOf(id)) });
    }
    this.repaired = true;
  }

  /** For a worktree of the first release, whose note has no base: its first commit. */
  private async baseOf(id: string): Promise<string | undefined> {
    const folder = { ...this.layout.folder(id), gitDir: join(this.snapshots.gitDir, "worktrees", id) };
    const args = [
      "log",
      "-1",
      "--format=%T",
      "--author=pawl@localhost",
      "--grep=^The workspace as this attempt found it",
    ];
    return (await this.snapshots.run(args, folder).catch(() => "")).trim() || undefined;
  }

  private async salvage(id: string): Promise<Copy | undefined> {
    const { base } = this.layout.note(id);
    const receipt = this.layout.receipt(id);
    // Without a base it was never whole, or it is of the first release and git can no longer read it.
    const whole = base !== undefined || existsSync(join(this.snapshots.gitDir, "worktrees", id));
    if (!whole) return undefined;
    if (receipt === "") return this.copies.salvage(id, undefined);
    return this.copies.salvage(id, receipt ?? base ?? (await this.snapshots.emptyTree(this.layout.folder(id))));
  }

  /** The snapshot that a worktree's change is measured from after its last merge or rebase. Empty means all of it. */
  private mergedOf(id: string, all: string): string | undefined {
    const receipt = this.layout.receipt(id);
    return receipt === "" ? all : receipt;
  }

  /** Undefined for the workspace, and for a worktree that is made for one attempt alone. */
  attemptsWith(id: string | null): Attempts | undefined {
    return id !== null && placeOf(id) !== id ? this.attempts : undefined;
  }

  async take(id: string | null, optional = false): Promise<string> {
    const attempts = this.attemptsWith(id);
    if (attempts && id) return (await attempts.scan(id)).tree;
    if (optional && this.tooLarge) throw this.tooLarge;
    return this.snapshots.take(this.layout.folder(id), { optional, skip: this.linksOf(id) }).catch((error) => {
      if (error instanceof TooLarge) this.tooLarge = error;
      throw error;
    });
  }

  linksOf(id: string | null): string[] {
    return id === null ? [] : (this.attemptsWith(id)?.slots.known(id) ?? this.layout.note(id).links);
  }

  private async remove(id: string): Promise<void> {
    const { path, index } = this.layout.folder(id);
    const scraps = ["", ".apply", ".staged", ".outside"].map((suffix) => index + suffix);
    await removeAll(path, ...registrations(this.snapshots, id), ...scraps);
    rmSync(this.layout.path("notes", id), { force: true });
  }
}
