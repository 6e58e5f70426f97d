import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { renamePatiently, writeWhole } from "../../process/rename.js";
import { attemptOf, placeOf, worktreeId } from "../../protocol/worktree-id.js";
import { sharedPaths } from "../checkout.js";
import type { Copies, Copy } from "../copies.js";
import { fields } from "../git.js";
import type { Layout } from "../layout.js";
import { linkShared, replacedLinks } from "../links.js";
import { isReplaceable } from "../outside.js";
import { removeAll } from "../remove.js";
import { isAmong, type Snapshots, statOf } from "../snapshots.js";
import { alteredSubmodules, checkOutSubmodules } from "../submodules.js";
import { apartFrom, type Scan, Scanner } from "./scan.js";

/** The folders that a run with `commit` works in. One attempt after another has each, so it is checked out and set up once. */

/** What is noted of a folder, once it is whole. */
interface Slot {
  workspace: string;
  links: string[];
  /** What `setup` has made. */
  made: string[];
  /** The tree that it was set up with. */
  setUpOn?: string;
}

const LOCK_FILES = /^(.*[.-]lock(\.json|\.yaml|b)?|npm-shrinkwrap\.json|requirements.*\.txt|go\.sum)$/;

export class Slots {
  private readonly scanner: Scanner;
  /** The trees of the folders that have been freed by this process, which need no second scan. */
  private readonly idle = new Map<string, string>();

  constructor(
    private readonly snapshots: Snapshots,
    private readonly layout: Layout,
    private readonly copies: Copies,
  ) {
    this.scanner = new Scanner(snapshots);
  }

  /** Gives an attempt a folder with the files of `tree`, and returns the worktree's id. */
  async take(attempt: string, key: string, share: readonly string[], tree: string): Promise<string> {
    const { snapshots, layout } = this;
    const { workspace } = layout;
    const taken = layout.worktrees();
    let number = 1;
    while (taken.some((other) => placeOf(other) === `job-${number}`)) number++;
    const id = taken.find((other) => attemptOf(other) === attempt) ?? worktreeId(attempt, `job-${number}`);
    const folder = layout.folder(id);
    const slot = this.read(id);
    // A worktree with no base was never whole.
    const cutOff = taken.includes(id) && layout.note(id).base === undefined;
    layout.setNote(id, { key, links: slot?.links ?? [], workspace });
    if (slot?.workspace === workspace && !cutOff && existsSync(folder.path)) {
      await linkShared(workspace, folder.path, slot.links);
      await this.reset(id, tree, this.idle.get(placeOf(id)));
    } else {
      await this.wipe(placeOf(id));
      const links = await sharedPaths(snapshots, layout.folder(null), share);
      mkdirSync(folder.path, { recursive: true });
      await snapshots.run(["read-tree", "--reset", "-u", tree], folder);
      await checkOutSubmodules(snapshots, folder);
      const own = links.filter((link) => !statOf(join(folder.path, link)));
      await linkShared(workspace, folder.path, own);
      this.write(id, { workspace, links: own, made: [] });
      layout.setNote(id, { key, links: own, workspace });
    }
    this.idle.delete(placeOf(id));
    return id;
  }

  /** The paths that belong to the folder, and to no attempt. */
  known(id: string): string[] {
    const { links = [], made = [] } = this.read(id) ?? {};
    return [...links, ...made];
  }

  /** The shared paths that the attempt has put something else in place of. */
  replaced(id: string): string[] {
    return replacedLinks(this.layout.folder(id).path, this.read(id)?.links ?? []);
  }

  /** The folders that `setup` has made and that could pass for the project's own. */
  async unignoredFolders(id: string): Promise<string[]> {
    const folder = this.layout.folder(id);
    const { made = [] } = this.read(id) ?? {};
    const listing = await this.snapshots.run(
      ["ls-files", "-z", "--others", "--directory", "--exclude-standard"],
      folder,
    );
    return fields(listing)
      .flatMap((entry) => (entry.endsWith("/") ? entry.slice(0, -1) : []))
      .filter((path) => made.includes(path) && !isReplaceable(path, readdirSync(join(folder.path, path))));
  }

  scan(id: string): Promise<Scan> {
    return this.scanner.scan(this.layout.folder(id), this.known(id));
  }

  /** Gives a worktree the files of `tree`. `now` is what it has, if that is known. */
  async reset(id: string, tree: string, now?: string): Promise<void> {
    await this.scanner.move(this.layout.folder(id), now ?? (await this.scan(id)).tree, tree);
  }

  /** Whether `setup` has not run here with these lock files, or some of what it made is gone. */
  async needsSetup(id: string, tree: string): Promise<boolean> {
    const { made = [] } = this.read(id) ?? {};
    const { path } = this.layout.folder(id);
    return !(await this.hasLocksOf(id, tree)) || made.some((name) => !statOf(join(path, name)));
  }

  /** `setup` has just run on the files of `tree`. What it has added stays, and what it has changed goes back. */
  async noteSetup(id: string, tree: string): Promise<void> {
    const slot = this.read(id) as Slot;
    const folder = this.layout.folder(id);
    const outside = await this.snapshots.outside(folder);
    const made = apartFrom(slot.links, folder.path, outside).filter((path) => !isCompiled(path));
    this.write(id, { ...slot, made, setUpOn: tree });
    await this.reset(id, tree);
  }

  /**
   * Takes out of a worktree whatever its commit would lack, but for caches and what `setup` made. What the agent put there
   * becomes part of `copy`.
   */
  async clear(id: string, outside: readonly string[], copy: Omit<Copy, "at" | "loose">): Promise<Copy | undefined> {
    const { snapshots, layout, copies } = this;
    const folder = layout.folder(id);
    const { byproducts = [] } = layout.note(id);
    const namesIn = (path: string): string[] | undefined =>
      statOf(join(folder.path, path))?.isDirectory() ? readdirSync(join(folder.path, path)) : undefined;
    const junk = outside.filter((path) => isCompiled(path) || namesIn(path)?.length === 0 || isAmong(path, byproducts));
    const isCache = (path: string): boolean => !isCompiled(path) && isReplaceable(path, namesIn(path) ?? []);
    const altered = await alteredSubmodules(snapshots, folder);
    const loose = [...outside.filter((path) => !junk.includes(path) && !isCache(path)), ...altered];
    const earlier =
      loose.length + copy.changes.length > 0 ? copies.all().find((other) => other.id === copy.id)?.loose : [];
    const kept = copies.keep({ ...copy, loose: [...new Set([...(earlier ?? []), ...loose])] });
    for (const path of loose) {
      const target = join(layout.path("kept", copy.id), path);
      mkdirSync(dirname(target), { recursive: true });
      rmSync(target, { recursive: true, force: true });
      renamePatiently(join(folder.path, path), target);
    }
    for (const path of junk.filter((each) => !isCache(each))) await removeAll(join(folder.path, path));
    if (altered.length > 0) await checkOutSubmodules(snapshots, folder);
    return kept;
  }

  /** Frees a folder for the next attempt. `tree` is what it holds, unless it was never whole. */
  async free(id: string, tree?: string): Promise<void> {
    const slot = this.read(id);
    if (tree === undefined || !slot) await this.wipe(placeOf(id));
    else {
      // An attempt that changed the lock files has probably changed what is installed.
      if (slot.setUpOn !== undefined && !(await this.hasLocksOf(id, tree)))
        this.write(id, { ...slot, setUpOn: undefined });
      this.idle.set(placeOf(id), tree);
    }
    rmSync(this.layout.path("notes", id), { force: true });
  }

  /** Removes the folders that no attempt has. */
  async removeIdle(): Promise<void> {
    const taken = this.layout.worktrees().map(placeOf);
    for (const name of readdirSync(this.layout.path("slots", ""))) if (!taken.includes(name)) await this.wipe(name);
  }

  /** Pawl's index has the times of the files, which spares an agent's git from reading them all. */
  lendIndex(id: string, gitDir: string): void {
    const { index } = this.layout.folder(id);
    const { atime, mtime } = statSync(index);
    copyFileSync(index, join(gitDir, "index"));
    // By this time git knows which files are too new for their own times to be trusted.
    utimesSync(join(gitDir, "index"), atime, mtime);
  }

  /** Whether the folder was set up with the lock files that `tree` has, at any depth. */
  private async hasLocksOf(id: string, tree: string): Promise<boolean> {
    const { setUpOn } = this.read(id) ?? {};
    // Erasing an item may have taken that tree away.
    const changes =
      setUpOn && (await this.snapshots.differences(this.layout.folder(id), setUpOn, tree).catch(() => {}));
    return changes ? !changes.some(({ path }) => LOCK_FILES.test(basename(path))) : false;
  }

  private read(id: string): Slot | undefined {
    const path = this.layout.path("slots", placeOf(id));
    return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }

  private write(id: string, slot: Slot): void {
    writeWhole(this.layout.path("slots", placeOf(id)), JSON.stringify(slot));
  }

  private async wipe(name: string): Promise<void> {
    const { path, index } = this.layout.folder(name);
    this.idle.delete(name);
    await removeAll(this.layout.path("slots", name), path, index, `${index}.lock`, `${index}.apply`);
  }
}

/** Python would take an earlier attempt's compiled file for that of a source with the same size and second. */
function isCompiled(path: string): boolean {
  return basename(path) === "__pycache__";
}
