import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { isInside } from "../procedure/paths.js";
import { renamePatiently } from "../process/rename.js";
import { codeOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";
import { fields, type GitOptions, git, readingIn, withoutGitVariables } from "./git.js";
import { misspelled } from "./spelling.js";
import { including, writeUserSettings } from "./user-settings.js";

/** A folder whose files are kept. `index` is Pawl's own record of them, apart from any that the user or an agent has. */
export interface Folder {
  path: string;
  index: string;
  /** The repository to run git on, if not that of the snapshots. */
  gitDir?: string;
}

/** A path that differs between two snapshots. A version is "MODE HASH", or null where the file is absent. */
export interface Difference {
  path: string;
  from: string | null;
  to: string | null;
  /** The permissions that `to` gets, since git knows only whether a file is executable. */
  mode?: number;
}

/** Where the user's repository stands. `commit` is empty on a branch that has none yet. */
export interface Head {
  branch: string;
  commit: string;
}

/** The workspace is too large for a snapshot that nothing depends on. */
export class TooLarge extends Error {}

const OPTIONAL = { listingBytes: 2_000_000, newBytes: 200_000_000 };
/** A snapshot holds a file's very bytes, whatever a .gitattributes asks for. */
const VERBATIM = "* -text -filter -ident -working-tree-encoding\n";
const ALWAYS_IGNORED = "node_modules\n__pycache__\n.venv\n";

/**
 * Snapshots of a workspace and its worktrees, as trees in a git repository of Pawl's own. The user's repository is
 * only ever read. Every file is copied, since the user's objects may be pruned at any time.
 */
export class Snapshots {
  readonly gitDir: string;
  /** A second repository that sees both the snapshots and the user's history. Worktrees belong to it. */
  readonly historyDir: string;
  /** Whether the snapshots use the user's objects after all, as a worker's short-lived ones can. */
  borrows = false;
  /** Whether snapshots are as the user's git would commit them, through its filters. They then borrow its objects. */
  asCommitted = false;
  private prepared?: Promise<void>;
  /** Whether the workspace lies in a repository of the user's that doesn't ignore it. */
  private tracked?: boolean;

  constructor(
    readonly root: string,
    readonly workspace: string,
    /** A folder that is never part of a snapshot, even if it lies in the workspace. */
    private readonly home: string,
    private readonly env: () => Env,
  ) {
    this.gitDir = join(root, "git");
    this.historyDir = join(root, "history");
  }

  /** Runs git on Pawl's repository, untouched by the user's configuration. */
  run(
    args: readonly string[],
    { path, index, gitDir = this.gitDir }: Folder,
    input?: string,
    bytesMax?: number,
  ): Promise<string> {
    const identity = {
      GIT_AUTHOR_NAME: "Pawl",
      GIT_AUTHOR_EMAIL: "pawl@localhost",
      GIT_COMMITTER_NAME: "Pawl",
      GIT_COMMITTER_EMAIL: "pawl@localhost",
    };
    const env = { ...this.bareEnv(), ...identity, GIT_DIR: gitDir, GIT_WORK_TREE: path, GIT_INDEX_FILE: index };
    return git(args, { cwd: path, env, input, bytesMax });
  }

  /** With the user's own configuration. */
  userEnv(): Env {
    return withoutGitVariables(this.env());
  }

  bareEnv(): Env {
    // Git for Windows knows this name too, and can't open the one that Node has for the null device there.
    return { ...this.userEnv(), GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  }

  /** For a command that needs only the objects of one of Pawl's repositories, and no folder. */
  objectsOf(gitDir = this.gitDir): GitOptions {
    return { cwd: this.root, env: { ...this.bareEnv(), GIT_DIR: gitDir } };
  }

  /** Runs git on the user's repository. It takes no lock and writes nothing. */
  ask(args: readonly string[], bytesMax?: number): Promise<string> {
    return git(args, { ...readingIn(this.workspace, this.env()), bytesMax });
  }

  /** As `ask`, for a question that git answers with its exit status. */
  confirms(...args: string[]): Promise<boolean> {
    return this.ask(args).then(
      () => true,
      () => false,
    );
  }

  prepare(): Promise<void> {
    this.prepared ??= this.setUp().catch((error) => {
      this.prepared = undefined;
      throw error;
    });
    return this.prepared;
  }

  dropHistory(): Promise<void> {
    rmSync(this.historyDir, { recursive: true, force: true });
    this.prepared = undefined;
    return this.prepare();
  }

  /** The paths that a snapshot would have, with nested repositories among them as folders. With `ignored`, the rest. */
  async list(
    folder: Folder,
    { ignored = false, bytesMax }: { ignored?: boolean; bytesMax?: number } = {},
  ): Promise<string[]> {
    const theirs = folder.path === this.workspace && this.tracked;
    const which = ignored ? ["--others", "--ignored", "--directory"] : theirs ? ["--others", "--cached"] : ["--others"];
    const args = ["ls-files", "-z", "--exclude-standard", ...which];
    // An index that doesn't exist makes every file "other".
    const output = await (theirs
      ? this.ask(args, bytesMax)
      : this.run(args, { ...folder, index: `${folder.index}.none` }, undefined, bytesMax));
    const home = `${relative(folder.path, this.home).replaceAll("\\", "/")}/`;
    return fields(output)
      .filter((path) => !path.startsWith(home))
      .map((path) => path.replace(/\/$/, ""));
  }

  /** The tree of a folder's files as they are: tracked or not, but not ignored. `skip` are left out. */
  async take(folder: Folder, { optional = false, skip = [] as readonly string[] } = {}): Promise<string> {
    await this.prepare();
    // One operation runs at a time, so a lock here was left by a daemon that died.
    rmSync(`${folder.index}.lock`, { force: true });
    const listed = await this.list(folder, { bytesMax: optional ? OPTIONAL.listingBytes : undefined }).catch(
      (error) => {
        throw codeOf(error) === "output" ? new TooLarge("the workspace has too many files") : error;
      },
    );
    await this.run(["add", "--update"], folder);
    const known = new Set(fields(await this.run(["ls-files", "-z"], folder)));
    const added = listed
      .filter((path) => !known.has(path) && !isAmong(path, skip))
      .flatMap((path) => {
        const stats = statOf(join(folder.path, path));
        return stats?.isFile() || stats?.isSymbolicLink() ? { path, size: stats.size } : [];
      });
    if (optional && added.reduce((sum, { size }) => sum + size, 0) > OPTIONAL.newBytes)
      throw new TooLarge("the workspace is too large");
    const renamed = new Set(added.length > 0 ? misspelled(folder.path, [...known, ...pathsOf(added)]) : []);
    await this.drop(folder, [...renamed]);
    await this.add(
      folder,
      pathsOf(added).filter((path) => !renamed.has(path)),
    );
    return this.writeTree(folder);
  }

  /** Copies these files into the repository as they are on the disk, and lists them in the folder's index. */
  async add(folder: Folder, paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    await this.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], folder, nulTerminated(paths));
  }

  /** Takes these paths out of the folder's index, and touches no file. */
  async drop(folder: Folder, paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    await this.run(["update-index", "--force-remove", "-z", "--stdin"], folder, nulTerminated(paths));
  }

  /** The tree of the folder's index. */
  async writeTree(folder: Folder): Promise<string> {
    return (await this.run(["write-tree"], folder)).trim();
  }

  /** The versions of these paths as they are on the disk, ignored or not. Their contents are kept. */
  async versions(folder: Folder, paths: readonly string[]): Promise<Map<string, string>> {
    const renamed = new Set(misspelled(folder.path, paths));
    const files = paths.filter((path) => isFileAt(folder.path, path) && !renamed.has(path));
    if (files.length === 0) return new Map();
    const scratch = this.scratch(folder);
    await this.add(scratch, files);
    return entriesOf(await this.run(["ls-files", "-z", "--stage"], scratch), 1);
  }

  async entries(folder: Folder, tree: string): Promise<Map<string, string>> {
    return entriesOf(await this.run(["ls-tree", "-r", "-z", tree], folder), 2);
  }

  /** Gives paths their `to` version in a folder's index, and touches no file. */
  async note(folder: Folder, changes: readonly Difference[]): Promise<void> {
    const entries = changes.map(({ path, from, to }) => `${to ?? from?.replace(/\w/g, "0")}\t${path}`);
    if (entries.length > 0) await this.run(["update-index", "-z", "--index-info"], folder, nulTerminated(entries));
  }

  /** The same folder with an empty index, which lasts until this is next asked for. */
  scratch(folder: Folder): Folder {
    const index = `${folder.index}.apply`;
    for (const file of [index, `${index}.lock`]) rmSync(file, { force: true });
    return { ...folder, index };
  }

  /** What the folder's last snapshot lacks: ignored files, nested repositories and empty folders. */
  async outside(folder: Folder): Promise<string[]> {
    const output = await this.run(["ls-files", "-z", "--others", "--directory"], folder);
    return fields(output).map((path) => path.replace(/\/$/, ""));
  }

  /** The tree that these changes make of `tree`, or of nothing. */
  async treeWith(folder: Folder, tree: string | undefined, changes: readonly Difference[]): Promise<string> {
    const scratch = this.scratch(folder);
    if (tree) await this.run(["read-tree", tree], scratch);
    await this.note(scratch, changes);
    return this.writeTree(scratch);
  }

  async emptyTree(folder: Folder): Promise<string> {
    return (await this.run(["mktree"], folder)).trim();
  }

  isHome(path: string): boolean {
    return relative(path, this.home) === "";
  }

  /** Null if the workspace is in no repository. */
  async head(): Promise<Head | null> {
    await this.prepare();
    if (!this.tracked) return null;
    const [commit = "", branch = ""] = (
      await this.ask(["rev-parse", "HEAD", "--abbrev-ref", "HEAD"])
        .catch(async () => `\n${await this.ask(["symbolic-ref", "--short", "HEAD"])}`)
        .catch(() => "")
    ).split("\n");
    return { commit, branch };
  }

  async differences(folder: Folder, from: string, to: string): Promise<Difference[]> {
    if (from === to) return [];
    const parts = fields(await this.run(["diff-tree", "-r", "-z", "--no-renames", from, to], folder));
    return parts.flatMap((part, i) => {
      if (i % 2 === 1) return [];
      const [fromMode, toMode, fromHash, toHash] = part.slice(1).split(" ");
      const version = (mode?: string, hash?: string): string | null => (mode === "000000" ? null : `${mode} ${hash}`);
      return { path: parts[i + 1] ?? "", from: version(fromMode, fromHash), to: version(toMode, toHash) };
    });
  }

  private async setUp(): Promise<void> {
    this.tracked =
      (await this.confirms("rev-parse", "--show-toplevel")) && !(await this.confirms("check-ignore", "-q", "."));
    const [format = "sha1", found] = this.tracked
      ? (await this.ask(["rev-parse", "--show-object-format", "--git-common-dir"])).trim().split("\n")
      : [];
    const common = found && resolve(this.workspace, found);
    const excludes = [ALWAYS_IGNORED, ...(common ? await this.excludesOf(common) : [])].join("\n");
    // Snapshots that were begun with the user's objects go on needing them.
    const borrows = this.borrows || this.asCommitted || existsSync(join(this.gitDir, "objects/info/alternates"));
    for (const gitDir of [this.gitDir, this.historyDir])
      if (!existsSync(gitDir)) await this.create(gitDir, format, excludes);
    if (common) await writeUserSettings(this, common);
    // These are written every time, since the workspace may have moved.
    const theirs = common ? `${join(common, "objects")}\n` : "";
    writeFileSync(join(this.historyDir, "objects/info/alternates"), `../../git/objects\n${theirs}`);
    if (borrows && common) writeFileSync(join(this.gitDir, "objects/info/alternates"), theirs);
    if (common && existsSync(join(common, "shallow")))
      writeFileSync(join(this.historyDir, "shallow"), readFileSync(join(common, "shallow")));
  }

  private async create(gitDir: string, format: string, excludes: string): Promise<void> {
    const draft = `${gitDir}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(join(draft, "info"), { recursive: true });
    await git(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`, draft], {
      cwd: this.root,
      env: this.bareEnv(),
    });
    // Snapshots are reachable from no branch, so a collection would delete them.
    writeFileSync(join(draft, "config"), "[gc]\n\tauto = 0\n\tpruneExpire = never\n", { flag: "a" });
    if (this.asCommitted)
      writeFileSync(join(draft, "config"), including("../", ["filters", "fetching"]), { flag: "a" });
    else writeFileSync(join(draft, "info/attributes"), VERBATIM);
    writeFileSync(join(draft, "info/exclude"), excludes);
    renamePatiently(draft, gitDir);
  }

  /** So that a worktree ignores what the user does. */
  private async excludesOf(common: string): Promise<string[]> {
    const personal = (await this.ask(["config", "--path", "core.excludesFile"]).catch(() => "")).trim();
    return [join(common, "info/exclude"), personal]
      .filter((path) => path && existsSync(path))
      .map((path) => `${readFileSync(path, "utf8")}\n`);
  }
}

export function pathsOf(files: ReadonlyArray<{ path: string }>): string[] {
  return files.map(({ path }) => path);
}

/** Whether a path is one of these, or lies in one. */
export function isAmong(path: string, paths: readonly string[]): boolean {
  return paths.some((other) => isInside(path, other));
}

export function nulTerminated(lines: readonly string[]): string {
  return lines.map((line) => `${line}\0`).join("");
}

/** Versions by path, from lines that give a mode, other fields of which one is the hash, a tab and the path. */
function entriesOf(output: string, hashField: number): Map<string, string> {
  return new Map(
    fields(output).map((line) => {
      const tab = line.indexOf("\t");
      const parts = line.slice(0, tab).split(" ");
      return [line.slice(tab + 1), `${parts[0]} ${parts[hashField]}`];
    }),
  );
}

/** Whether a file or a link is there, and not one that is reached through a link. */
export function isFileAt(root: string, path: string): boolean {
  const stats = statOf(join(root, path));
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return false;
  for (let parent = dirname(path); parent !== "."; parent = dirname(parent))
    if (!statOf(join(root, parent))?.isDirectory()) return false;
  return true;
}

/** Undefined if there is nothing there, which includes a path that leads through a file. */
export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
