import { accessSync, constants, existsSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { capture } from "../../process/spawn.js";
import { type GitOptions, git, gitBytes } from "../git.js";
import type { Snapshots } from "../snapshots.js";

export interface Tip {
  commit: string;
  tree: string;
  /** False for a branch that is still to be made. */
  exists: boolean;
  /** The folder in which it is checked out, if any. */
  checkedOut?: string;
}

interface Facts {
  common: string;
  hooks: string;
  signs: boolean;
}

/** Time for a signing key to be unlocked. */
const SIGNING_SECONDS = 60;

/** The user's repository. All that is ever written there is a commit's objects and its branch. */
export class UserRepository {
  private known?: Promise<Facts>;

  /** `start`: the commit that a new branch begins at. */
  constructor(
    private readonly snapshots: Snapshots,
    private readonly start: string,
  ) {}

  facts(): Promise<Facts> {
    this.known ??= this.read().catch((error) => {
      this.known = undefined;
      throw error;
    });
    return this.known;
  }

  async tip(branch: string): Promise<Tip> {
    const ref = `refs/heads/${branch}`;
    const format = "--format=%(refname) %(objectname) %(tree) %(worktreepath)";
    const lines = (await this.snapshots.ask(["for-each-ref", format, ref])).split("\n");
    const [, commit, tree, ...folder] = lines.find((line) => line.startsWith(`${ref} `))?.split(" ") ?? [];
    if (commit && tree) return { commit, tree, exists: true, checkedOut: folder.join(" ") || undefined };
    const first = await this.snapshots.ask(["rev-parse", "--verify", `${this.start}^{tree}`]);
    return { commit: this.start, tree: first.trim(), exists: false };
  }

  /** The path of one of the user's hooks, if they have it. */
  async hook(name: string): Promise<string | undefined> {
    const path = join((await this.facts()).hooks, name);
    try {
      accessSync(path, constants.X_OK);
      return path;
    } catch {
      return undefined;
    }
  }

  /** A commit with the user's identity and signature. It stays among Pawl's objects until it is published. */
  async commit(tree: string, parent: string, message: string): Promise<string> {
    const args = ["git", "commit-tree", tree, "-p", parent, ...((await this.facts()).signs ? ["-S"] : [])];
    const { exit, stdout, stderr } = await capture(args, {
      ...this.amongSnapshots(),
      input: message,
      seconds: SIGNING_SECONDS,
    });
    if (exit !== 0) throw new Error(stderr.trim() || `git made no commit in ${SIGNING_SECONDS} s`);
    return String(stdout).trim();
  }

  /** Moves a branch from `tip` to `commit`, and throws if it is no longer there. */
  async publish(branch: string, tip: Tip, commit: string): Promise<void> {
    const place = { cwd: this.snapshots.workspace, env: this.snapshots.userEnv() };
    const durably = ["-c", "core.fsync=loose-object,reference"];
    if (commit !== tip.commit) {
      const wanted = { ...this.amongSnapshots(), input: `${commit}\n^${tip.commit}\n` };
      const pack = await gitBytes(["pack-objects", "--revs", "--stdout", "--quiet", "--window=0"], wanted);
      await git([...durably, "unpack-objects", "-q"], { ...place, input: pack });
    }
    const move = ["update-ref", "-m", "pawl", `refs/heads/${branch}`, commit, tip.exists ? tip.commit : ""];
    await git([...durably, ...move], place);
  }

  contains(tip: Tip, commit: string): Promise<boolean> {
    return this.snapshots.confirms("merge-base", "--is-ancestor", commit, tip.commit);
  }

  /** Removes the lock that git left on a branch, if it was killed while it moved that to one of `commits`. */
  async unlock(branch: string, commits: readonly string[]): Promise<void> {
    const lock = join((await this.facts()).common, `refs/heads/${branch}.lock`);
    if (existsSync(lock) && commits.includes(readFileSync(lock, "utf8").trim())) rmSync(lock, { force: true });
  }

  private amongSnapshots(): GitOptions {
    const { workspace, gitDir } = this.snapshots;
    return { cwd: workspace, env: { ...this.snapshots.userEnv(), GIT_OBJECT_DIRECTORY: join(gitDir, "objects") } };
  }

  private async read(): Promise<Facts> {
    const { snapshots } = this;
    const paths = await snapshots.ask(["rev-parse", "--git-common-dir", "--git-path", "hooks"]);
    const [common = "", hooks = ""] = paths
      .trim()
      .split("\n")
      .map((path) => resolve(snapshots.workspace, path));
    const signs = await snapshots.ask(["config", "--type=bool", "commit.gpgSign"]).catch(() => "");
    return { common, hooks, signs: signs.trim() === "true" };
  }
}
