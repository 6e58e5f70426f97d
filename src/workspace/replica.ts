import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import type { Contents, Patch } from "../protocol/fleet.js";
import { apply } from "./apply.js";
import { amendHead, checkOut, registrations, sharedPaths } from "./checkout.js";
import { COPIED, copyOutside, survey } from "./outside.js";
import { pack, unpack } from "./packs.js";
import { FolderQueue } from "./queue.js";
import { removeAll } from "./remove.js";
import { runSetup } from "./setup.js";
import { type Folder, isAmong, type Snapshots } from "./snapshots.js";
import { worktreeEnv } from "./worktree-env.js";

/** A patch with the change to a worktree's ignored files, as two trees, and the names of those that stay on the worker. */
export type FullPatch = Patch & { ignored?: { base: string; tree: string; unsent: string[] } };

/** Gives the coordinator a patch, if there is one, and asks how the folder stands. */
export type Exchange = (patch: Patch | undefined, have: string[]) => Promise<Contents>;

/** A worker's repository for one run. It borrows from the worker's own clone, so only what differs has to be sent. */
export class Depot {
  /** The last snapshot that came, which the next is likely to be close to. */
  latest?: string;
  private opening?: Promise<{ links: string[]; head: string[] }>;

  constructor(
    readonly snapshots: Snapshots,
    private readonly share: readonly string[],
    readonly setup?: string,
  ) {
    snapshots.borrows = true;
  }

  open(): Promise<{ links: string[]; head: string[] }> {
    const { snapshots } = this;
    this.opening ??= (async () => {
      mkdirSync(snapshots.root, { recursive: true });
      await snapshots.prepare();
      const workspace = { path: snapshots.workspace, index: join(snapshots.root, "index") };
      const head = await snapshots.ask(["rev-parse", "--verify", "--quiet", "HEAD:./"]).catch(() => "");
      return { links: await sharedPaths(snapshots, workspace, this.share), head: head.split("\n").filter(Boolean) };
    })();
    return this.opening;
  }
}

/** One context's copy of one of the coordinator's folders. */
export class Replica {
  private readonly name = randomUUID();
  private readonly folder: Folder;
  /** The snapshot that both sides last agreed on. */
  private agreed?: string;
  /** What `git diff` in the copy compares with. */
  private base = "";
  /** The ignored files as they were last sent, and their sizes and times then. */
  private sent = { tree: "", stats: "[[],[]]" };
  /** What `setup` has made here, which is never sent. */
  private made: string[] = [];
  private readonly queue = new FolderQueue();

  constructor(
    private readonly depot: Depot,
    path: string,
    private readonly exchange: Exchange,
  ) {
    this.folder = { path, index: join(depot.snapshots.root, `index-${this.name}`) };
  }

  /** Sends what has changed here, and takes in what has changed there. The first time, it makes the copy. */
  sync(): Promise<void> {
    return this.inTurn(() => (this.agreed === undefined ? this.fetch() : this.level(this.agreed)));
  }

  /** Makes the copy, unless it is there. */
  ensure(): Promise<void> {
    return this.agreed === undefined
      ? this.inTurn(async () => (this.agreed === undefined ? this.fetch() : undefined))
      : Promise.resolve();
  }

  discard(): Promise<void> {
    const { path, index } = this.folder;
    return this.inTurn(() => removeAll(path, index, ...registrations(this.depot.snapshots, this.name)));
  }

  private get isWorktree(): boolean {
    return basename(dirname(this.folder.path)) === "trees";
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return this.queue.run(this.folder.path, work);
  }

  private async fetch(): Promise<void> {
    const { depot, folder, name } = this;
    const { links, head } = await depot.open();
    const { base, tree, pack } = await this.exchange(undefined, [...head, ...(depot.latest ? [depot.latest] : [])]);
    await unpack(depot.snapshots, pack);
    await checkOut(depot.snapshots, folder, { name, tree, base, links });
    if (depot.setup !== undefined && this.isWorktree) {
      const { snapshots } = depot;
      await runSetup(depot.setup, folder.path, worktreeEnv(snapshots.userEnv(), snapshots.workspace, folder.path));
      this.made = await snapshots.outside(folder);
      await snapshots.run(["read-tree", "--reset", "-u", tree], folder);
    }
    this.agreed = depot.latest = tree;
    this.base = base;
  }

  /** No merge takes a worktree's ignored files, but the coordinator names and keeps them. */
  private async ignoredChange(): Promise<{ ignored?: FullPatch["ignored"]; stats: string }> {
    const { depot, folder, sent } = this;
    const { snapshots } = depot;
    if (!this.isWorktree) return { stats: sent.stats };
    const { links } = await depot.open();
    const outside = (await snapshots.outside(folder)).filter((path) => !isAmong(path, this.made));
    const found = await survey(snapshots, folder.path, outside, COPIED);
    const repositories = found.skipped.map((path) => posix.dirname(path));
    const files = found.files.filter(({ path }) => !isAmong(path, [...links, ...repositories]));
    const unsent = [...found.large, ...found.replaceable, ...repositories].filter((path) => !isAmong(path, links));
    const stats = JSON.stringify([files.map(({ path, stats }) => [path, stats?.size, stats?.ctimeMs]), unsent]);
    if (stats === sent.stats) return { stats };
    const empty = await snapshots.emptyTree(folder);
    return {
      ignored: { base: sent.tree || empty, tree: (await copyOutside(snapshots, folder, files)) ?? empty, unsent },
      stats,
    };
  }

  private async level(base: string): Promise<void> {
    const { depot, folder } = this;
    const { snapshots } = depot;
    const mine = await snapshots.take(folder, { skip: [...(await depot.open()).links, ...this.made] });
    const { ignored, stats } = await this.ignoredChange();
    const wanted = ignored ? [mine, ignored.tree] : [mine];
    const have = ignored ? [base, ignored.base] : [base];
    const patch: FullPatch | undefined =
      mine === base && !ignored ? undefined : { base, tree: mine, ignored, pack: await pack(snapshots, wanted, have) };
    const theirs = await this.exchange(patch, [mine]);
    if (ignored) this.sent = { tree: ignored.tree, stats };
    if (theirs.tree !== mine) {
      await unpack(snapshots, theirs.pack);
      // Only the files that others changed are written, since a tool may be at work on the rest.
      await apply(snapshots, folder, await snapshots.differences(folder, mine, theirs.tree));
      await snapshots.run(["read-tree", "--reset", theirs.tree], folder);
    }
    this.agreed = theirs.tree;
    // A worktree's base moves when it is rebased, and comes with the next exchange that sends nothing.
    if (patch || theirs.base === theirs.tree || theirs.base === this.base) return;
    await unpack(snapshots, theirs.pack);
    await amendHead(snapshots, folder, this.name, await snapshots.differences(folder, this.base, theirs.base));
    this.base = theirs.base;
  }
}
