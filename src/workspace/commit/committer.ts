import { once } from "node:events";
import type { Answers, Job } from "../../engine/jobs.js";
import { writeWhole } from "../../process/rename.js";
import type { Change } from "../../protocol/events.js";
import { agentGitDir, standInCommit } from "../agent-repository.js";
import { appendRecord, readRecords } from "../records.js";
import type { Worktrees } from "../worktrees.js";
import type { Attempts } from "./attempts.js";
import { type HookPlace, hookedMessage, runHook } from "./hooks.js";
import { BranchQueue } from "./queue.js";
import { replay, unresolved } from "./replay.js";
import { type Tip, UserRepository } from "./repository.js";

type JobOf<Kind extends Job["kind"]> = Omit<Job & { kind: Kind }, "kind">;

/** By repository and branch, over all runs. */
const QUEUES = new Map<string, BranchQueue>();
const NAMED_MAX = 200;

/** Takes attempts from a branch's tip to a commit on it. Each job can be repeated after a crash. */
export class Committer {
  readonly repository: UserRepository;
  /** By item: the queue that it has a place in, and its name there. */
  private readonly places = new Map<string, { queue: BranchQueue; name: string }>();

  constructor(
    private readonly worktrees: Worktrees,
    private readonly attempts: Attempts,
    start: string,
  ) {
    this.repository = new UserRepository(worktrees.snapshots, start);
  }

  /** The items that have a place, in the order in which they took it. */
  get keys(): string[] {
    return [...this.places.keys()];
  }

  async checkOut(key: string, job: JobOf<"check_out">, signal?: AbortSignal): Promise<Answers["check_out"]> {
    const { worktrees, attempts } = this;
    const { branch, share, seed } = job;
    const { id, tip } = await worktrees.inTurn(async () => {
      await worktrees.snapshots.prepare();
      const tip = await this.repository.tip(branch);
      const id = await attempts.slots.take(job.id, key, share, tip.tree);
      // A setup may ask git about the project, as a build that reads its version from a tag does.
      if (worktrees.setup !== undefined) attempts.makeRepository(id, { branch, commit: tip.commit });
      return { tip, id };
    });
    await this.setUp(id, tip.tree, signal);
    await worktrees.inTurn(() => attempts.begin(id, tip.tree, { branch, commit: tip.commit }, seed));
    return { id, base: tip.tree };
  }

  async enqueue(key: string, job: JobOf<"enqueue">, signal: AbortSignal): Promise<Answers["enqueue"]> {
    const { snapshots, layout } = this.worktrees;
    const { branch, hook } = job;
    const { id, base } = job.change;
    let { tree } = job.change;
    this.leave(key);
    if (hook) {
      const conflicts = await unresolved(snapshots, layout.folder(id), base, tree);
      if (conflicts.length > 0) return { base, tree, moved: [], conflicts };
      const hooked = await this.preCommit(job.change, signal);
      if (hooked.refused !== undefined) return { base, moved: [], ...hooked };
      ({ tree } = hooked);
    }
    for (;;) {
      const queue = await this.queueOf(branch);
      const answer = await this.worktrees.inTurn(() => this.join(key, queue, { ...job, change: { id, base, tree } }));
      if (answer) {
        // Conflict markers would fail the setup.
        if (answer.base !== base)
          await this.setUp(id, answer.conflicts ? answer.base : answer.tree, signal, answer.tree);
        return answer;
      }
      await Promise.race([queue.ahead(), once(signal, "abort")]);
      signal.throwIfAborted();
    }
  }

  async land(key: string, { branch, change, message }: JobOf<"land">, signal: AbortSignal): Promise<Answers["land"]> {
    const began = performance.now();
    const { queue, name = "" } = this.places.get(key) ?? {};
    const ahead = queue?.ahead(name);
    try {
      const hooked =
        message === undefined
          ? undefined
          : await hookedMessage(this.repository, message, () => this.hookPlace(change.id, signal));
      const text = hooked && "message" in hooked ? hooked.message : undefined;
      // Those behind need not wait to hear that it won't land.
      if (text === undefined) this.leave(key);
      await Promise.race([ahead, once(signal, "abort"), ...(text === undefined ? [] : [queue?.dropped(name)])]);
      signal.throwIfAborted();
      const waited = (performance.now() - began) / 1000;
      return await this.worktrees.inTurn(async () => {
        const outcome = await this.commit(branch, change, text);
        if (outcome.commit) queue?.landed(name);
        return { waited, ...(hooked && "refused" in hooked && !outcome.commit ? hooked : outcome) };
      });
    } finally {
      this.leave(key);
    }
  }

  /** Gives up an item's place, if it has one. */
  leave(key: string): void {
    const { queue, name = "" } = this.places.get(key) ?? {};
    queue?.leave(name);
    this.places.delete(key);
  }

  hookPlace(id: string, signal?: AbortSignal): HookPlace {
    const { snapshots, layout } = this.worktrees;
    this.attempts.disturb(id);
    return { cwd: layout.folder(id).path, gitDir: agentGitDir(snapshots, id), env: this.worktrees.envIn(id), signal };
  }

  /** The change as the pre-commit hook leaves it. A file that the hook adds is no part of it. */
  async preCommit({ id, tree }: Change, signal?: AbortSignal): Promise<{ tree: string; refused?: string }> {
    const { worktrees, attempts } = this;
    const { snapshots, layout } = worktrees;
    const [hook, { head }] = [await this.repository.hook("pre-commit"), layout.note(id)];
    if (!hook || !head) return { tree };
    const place = this.hookPlace(id, signal);
    await worktrees.inTurn(async () => {
      await attempts.slots.reset(id, tree);
      attempts.makeRepository(id, head);
    });
    const refused = await runHook(hook, [], place);
    return worktrees.inTurn(async () => {
      const written = await snapshots.differences(layout.folder(id), tree, (await attempts.slots.scan(id)).tree);
      const changes = written.filter(({ from }) => from !== null);
      const hooked = changes.length > 0 ? await snapshots.treeWith(layout.folder(id), tree, changes) : tree;
      await attempts.tidy(id, hooked);
      return { tree: hooked, refused };
    });
  }

  /** Undefined if the change conflicts only with others in the queue, which may yet fail. */
  private async join(
    key: string,
    queue: BranchQueue,
    { branch, change, hashed }: JobOf<"enqueue">,
  ): Promise<Answers["enqueue"] | undefined> {
    const { worktrees, attempts } = this;
    const { snapshots, layout } = worktrees;
    const { id } = change;
    const folder = layout.folder(id);
    const tip = await this.repository.tip(branch);
    let base = queue.head(tip.tree);
    let replayed = await replay(snapshots, folder, change, base);
    if (replayed.conflicts.length > 0 && base !== tip.tree) {
      base = tip.tree;
      replayed = await replay(snapshots, folder, change, base);
      if (replayed.conflicts.length === 0) return undefined;
    }
    const { tree, moved, conflicts } = replayed;
    if (conflicts.length === 0) {
      const name = `${layout.root} ${id}`;
      queue.join(name, base, tree);
      this.places.set(key, { queue, name });
    }
    // After a crash the folder may already stand elsewhere than the change says.
    if (base !== change.base || base !== layout.note(id).base) {
      await attempts.slots.reset(id, tree);
      const commit = base === tip.tree ? tip.commit : await standInCommit(snapshots, folder, base, tip.commit);
      await attempts.standOn(id, base, { branch, commit }, tree);
    }
    const hashes = hashed
      ? await worktrees.hashesOf(id, await snapshots.differences(folder, change.base, base))
      : undefined;
    return { base, tree, moved: moved.slice(0, NAMED_MAX), hashes, ...(conflicts.length > 0 && { conflicts }) };
  }

  /** With no `message` it only finds out whether the change's base is the tip. */
  private async commit(
    branch: string,
    { id, base, tree }: Change,
    message?: string,
  ): Promise<Omit<Answers["land"], "waited">> {
    const { repository } = this;
    const { layout, snapshots } = this.worktrees;
    await snapshots.prepare();
    const record = layout.path("merged", `${id}.commits`);
    const landed = (commit: string): { commit: string } => {
      writeWhole(layout.path("merged", id), tree);
      return { commit };
    };
    for (let tip: Tip = await repository.tip(branch); ; ) {
      const tried = readRecords<{ commit: string }>(record).map(({ commit }) => commit);
      for (const commit of tried) if (await repository.contains(tip, commit)) return landed(commit);
      if (tip.tree !== base) return { behind: true };
      if (message === undefined) return {};
      if (tip.checkedOut) throw new Error(checkedOutText(branch, tip.checkedOut));
      await repository.unlock(branch, tried);
      const commit = await repository.commit(tree, tip.commit, message);
      // Noted first, so that after a crash the branch is searched for it and the item is never committed twice.
      appendRecord(record, { commit }, true);
      try {
        await repository.publish(branch, tip, commit);
        return landed(commit);
      } catch (error) {
        const now = await repository.tip(branch);
        if (now.commit === tip.commit) throw error;
        tip = now;
      }
    }
  }

  /** Runs `setup` on the files of `tree` if they need it, in a worktree that `holds` those or others. */
  private async setUp(id: string, tree: string, signal?: AbortSignal, holds = tree): Promise<void> {
    const { worktrees, attempts } = this;
    if (worktrees.setup === undefined || !(await attempts.slots.needsSetup(id, tree))) return;
    if (holds !== tree) await worktrees.inTurn(() => attempts.slots.reset(id, tree));
    try {
      await worktrees.setUp(id, signal);
      await worktrees.inTurn(() => attempts.slots.noteSetup(id, tree));
    } finally {
      if (holds !== tree) await worktrees.inTurn(() => attempts.slots.reset(id, holds));
    }
  }

  private async queueOf(branch: string): Promise<BranchQueue> {
    const name = JSON.stringify([(await this.repository.facts()).common, branch]);
    const queue = QUEUES.get(name) ?? new BranchQueue();
    QUEUES.set(name, queue);
    return queue;
  }
}

export function checkedOutText(branch: string, folder: string): string {
  return `the branch ${branch} is checked out in ${folder}, and a commit would move it under those files. Run \`git switch --detach\` there, or switch to another branch`;
}
