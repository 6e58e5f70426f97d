import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Seed } from "../../engine/jobs.js";
import { renamePatiently } from "../../process/rename.js";
import { agentGitDir, makeAgentRepository } from "../agent-repository.js";
import type { Copies, Copy } from "../copies.js";
import type { Layout, Note } from "../layout.js";
import { removeAll } from "../remove.js";
import type { Snapshots } from "../snapshots.js";
import { refsFile } from "../user-settings.js";
import { replay } from "./replay.js";
import type { Scan } from "./scan.js";
import { Slots } from "./slots.js";

type Head = NonNullable<Note["head"]>;

/** How long a scan is trusted, where nothing that Pawl knows of has run since. */
const RECENT_MS = 1000;

/** An attempt's worktree in a run with `commit`, from its first files to its last. The caller runs one operation at a time. */
export class Attempts {
  readonly slots: Slots;
  /** By worktree: what the last tidying found, if it had nothing to take back. */
  private readonly tidied = new Map<string, Scan & { at: number }>();

  constructor(
    private readonly snapshots: Snapshots,
    private readonly layout: Layout,
    private readonly copies: Copies,
  ) {
    this.slots = new Slots(snapshots, layout, copies);
  }

  /** Makes a worktree whole, once it has the files of `base` and is set up. */
  async begin(id: string, base: string, head: Head, seed?: Seed): Promise<void> {
    await this.standOn(id, base, head, base);
    if (!seed) return;
    const folder = this.layout.folder(id);
    let { tree } = seed;
    for (const landing of seed.landed ?? []) ({ tree } = await replay(this.snapshots, folder, landing, tree));
    await this.slots.reset(id, (await replay(this.snapshots, folder, { base: seed.base, tree }, base)).tree, base);
  }

  /** Notes the base of a worktree that holds `tree`, and gives it a new repository in which `git diff` shows the rest. */
  async standOn(id: string, base: string, head: Head, tree: string): Promise<void> {
    const { snapshots, layout } = this;
    const [folder, gitDir] = [layout.folder(id), this.makeRepository(id, head)];
    if (tree !== base)
      await snapshots.run(["read-tree", "--reset", base], { ...folder, gitDir, index: join(gitDir, "index") });
    layout.setNote(id, { ...layout.note(id), base, head });
  }

  /** Its index is Pawl's, so whatever the last scan found is staged. */
  makeRepository(id: string, head: Head): string {
    this.keepRepository(id);
    const wanted = { name: id, ...head, hidden: this.slots.known(id), withRefs: true };
    const gitDir = makeAgentRepository(this.snapshots, this.layout.folder(id), wanted);
    this.slots.lendIndex(id, gitDir);
    return gitDir;
  }

  /** A worktree's files. If the agent has switched to other work of the user's, its own change is first brought back from there. */
  async scan(id: string): Promise<Scan> {
    const { snapshots, layout, slots } = this;
    this.disturb(id);
    const found = await slots.scan(id);
    const { base, head } = layout.note(id);
    const from = base && head && (await this.switchedTo(id, head));
    if (!base || !head || !from) return found;
    const { tree } = await replay(snapshots, layout.folder(id), { base: from, tree: found.tree }, base);
    await slots.reset(id, tree, found.tree);
    await this.standOn(id, base, head, tree);
    return slots.scan(id);
  }

  /** Takes back what checks or hooks have written since the worktree was at `tree`, and keeps a copy. */
  async tidy(id: string, tree: string): Promise<Copy | undefined> {
    const { snapshots, layout, slots, copies } = this;
    const found = await slots.scan(id);
    const note = layout.note(id);
    if (found.outside.length > 0)
      layout.setNote(id, { ...note, byproducts: [...new Set([...(note.byproducts ?? []), ...found.outside])] });
    const changes = await snapshots.differences(layout.folder(id), tree, found.tree);
    const copy = copies.keep({ id: `${id}-check`, key: note.key, why: "check", changes });
    await slots.reset(id, tree, found.tree);
    if (found.tree === tree) this.tidied.set(id, { ...found, at: performance.now() });
    else this.disturb(id);
    return copy;
  }

  /** Something may write in the worktree. */
  disturb(id: string): void {
    this.tidied.delete(id);
  }

  /** Keeps what a worktree has that is on no branch, and frees its folder. */
  async end(id: string): Promise<Copy | undefined> {
    const { snapshots, layout, slots } = this;
    const { key, base } = layout.note(id);
    const folder = layout.folder(id);
    const [landed, last] = [layout.receipt(id), this.tidied.get(id)];
    this.disturb(id);
    // A commit that was made straight after its checks spares a large repository one pass over its files.
    const recent = last && last.tree === landed && performance.now() - last.at < RECENT_MS ? last : undefined;
    const found = base !== undefined && existsSync(folder.path) ? (recent ?? (await this.scan(id))) : undefined;
    const changes = found && base ? await snapshots.differences(folder, landed ?? base, found.tree) : [];
    const why = changes.length > 0 ? "attempt" : "uncommittable";
    const copy = found && (await slots.clear(id, [...found.outside, ...slots.replaced(id)], { id, key, why, changes }));
    if (landed === undefined) {
      this.keepRepository(id);
      // Packages that it installed in place of the user's stay only if the branch may now need them.
      for (const path of slots.replaced(id)) await removeAll(join(folder.path, path));
    }
    const gitDir = agentGitDir(snapshots, id);
    const earlier =
      landed === undefined ? [] : readdirSync(dirname(gitDir)).filter((name) => name.startsWith(`${id}.`));
    for (const name of [id, ...earlier]) await removeAll(join(dirname(gitDir), name));
    await slots.free(id, found?.tree);
    return copy;
  }

  /** The tree of the last commit under the agent's HEAD that the agent did not make, unless that is the worktree's own. */
  private async switchedTo(id: string, { branch, commit }: Head): Promise<string | undefined> {
    const { snapshots, layout } = this;
    const gitDir = agentGitDir(snapshots, id);
    const holds = (path: string, text: string): boolean =>
      existsSync(join(gitDir, path)) && readFileSync(join(gitDir, path), "utf8").trim() === text;
    if (holds("HEAD", `ref: refs/heads/${branch}`) && holds(`refs/heads/${branch}`, commit)) return undefined;
    const ask = (args: string[], input?: string): Promise<string> =>
      snapshots.run(args, { ...layout.folder(id), gitDir }, input);
    const theirs = [commit, ...(readFileSync(refsFile(snapshots.root), "utf8").match(/^\w+/gm) ?? [])];
    try {
      const own = await ask(
        ["rev-list", "--first-parent", "--count", "--ignore-missing", "HEAD", "--stdin"],
        theirs.map((each) => `^${each}\n`).join(""),
      );
      const [under, tree] = (await ask(["rev-parse", `HEAD~${Number(own)}`, `HEAD~${Number(own)}^{tree}`])).split("\n");
      return under === commit ? undefined : tree;
    } catch {
      // It has begun a history of its own, or broken its repository. Its files are all there is to go by.
      return undefined;
    }
  }

  /** An agent's commits and its stash may hold work that its files no longer do. */
  private keepRepository(id: string): void {
    const gitDir = agentGitDir(this.snapshots, id);
    const objects = join(gitDir, "objects");
    // Beside the others, so that it still finds the user's history.
    if (existsSync(objects) && readdirSync(objects).length > 1) renamePatiently(gitDir, `${gitDir}.${Date.now()}.git`);
  }
}
