import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { devNull } from "node:os";
import { join, relative, resolve } from "node:path";
import { codeOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";
import { fields, git, withoutGitVariables } from "./git.js";

/** A folder whose files are kept. `index` is Pawl's own record of them, apart from any that the user or an agent has. */
export interface Folder {
  path: string;
  index: string;
}

/** A path that differs between two snapshots. A version is "MODE HASH", or null where the file is absent. */
export interface Difference {
  path: string;
  from: string | null;
  to: string | null;
}

/** The workspace is too large for a snapshot that nothing depends on. */
export class TooLarge extends Error {}

const OPTIONAL = { listingBytes: 2_000_000, newBytes: 200_000_000 };
/** A snapshot holds a file's very bytes, whatever a .gitattributes asks for. */
const VERBATIM = "* -text -filter -ident -working-tree-encoding\n";
const ALWAYS_IGNORED = "node_modules\n__pycache__\n.venv\n";

/**
 * Snapshots of a workspace and its worktrees, as trees in a git repository of Pawl's own. The user's repository is
 * only ever read: for what it ignores, and for its objects, which saves copying them.
 */
export class Snapshots {
  readonly gitDir: string;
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
  }

  /** Runs git on Pawl's repository, untouched by the user's configuration. */
  run(args: readonly string[], { path, index }: Folder, input?: string, bytesMax?: number): Promise<string> {
    const identity = {
      GIT_AUTHOR_NAME: "Pawl",
      GIT_AUTHOR_EMAIL: "pawl@localhost",
      GIT_COMMITTER_NAME: "Pawl",
      GIT_COMMITTER_EMAIL: "pawl@localhost",
    };
    const env = { ...this.bareEnv(), ...identity, GIT_DIR: this.gitDir, GIT_WORK_TREE: path, GIT_INDEX_FILE: index };
    return git(args, { cwd: path, env, input, bytesMax });
  }

  bareEnv(): Env {
    return { ...withoutGitVariables(this.env()), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
  }

  /** Runs git on the user's repository. It takes no lock and writes nothing. */
  ask(args: readonly string[], bytesMax?: number): Promise<string> {
    return git(args, {
      cwd: this.workspace,
      env: { ...withoutGitVariables(this.env()), GIT_OPTIONAL_LOCKS: "0" },
      bytesMax,
    });
  }

  async prepare(): Promise<void> {
    const succeeds = (...args: string[]): Promise<boolean> =>
      this.ask(args).then(
        () => true,
        () => false,
      );
    this.tracked ??= (await succeeds("rev-parse", "--show-toplevel")) && !(await succeeds("check-ignore", "-q", "."));
    if (existsSync(this.gitDir)) return;
    const draft = `${this.gitDir}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(join(draft, "info"), { recursive: true });
    const [format = "sha1", common] = this.tracked
      ? (await this.ask(["rev-parse", "--show-object-format", "--git-common-dir"])).trim().split("\n")
      : [];
    await git(["init", "--quiet", "--bare", "--template=", `--object-format=${format}`, draft], {
      cwd: this.root,
      env: this.bareEnv(),
    });
    // Snapshots are reachable from no branch, so a collection would delete them.
    writeFileSync(join(draft, "config"), "[gc]\n\tauto = 0\n\tpruneExpire = never\n", { flag: "a" });
    writeFileSync(join(draft, "info/attributes"), VERBATIM);
    writeFileSync(join(draft, "info/exclude"), ALWAYS_IGNORED);
    if (common) await this.borrowFrom(resolve(this.workspace, common), draft);
    renameSync(draft, this.gitDir);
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
        throw codeOf(error) === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER"
          ? new TooLarge("the workspace has too many files")
          : error;
      },
    );
    await this.run(["add", "--update"], folder);
    const known = new Set([...fields(await this.run(["ls-files", "-z"], folder)), ...skip]);
    const added = listed
      .filter((path) => !known.has(path))
      .flatMap((path) => {
        const stats = statOf(join(folder.path, path));
        return stats?.isFile() || stats?.isSymbolicLink() ? { path, size: stats.size } : [];
      });
    if (optional && added.reduce((sum, { size }) => sum + size, 0) > OPTIONAL.newBytes)
      throw new TooLarge("the workspace is too large");
    if (added.length > 0)
      await this.run(
        ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
        folder,
        added.map(({ path }) => `${path}\0`).join(""),
      );
    return (await this.run(["write-tree"], folder)).trim();
  }

  async differences(folder: Folder, from: string, to: string): Promise<Difference[]> {
    const parts = fields(await this.run(["diff-tree", "-r", "-z", "--no-renames", from, to], folder));
    return parts.flatMap((part, i) => {
      if (i % 2 === 1) return [];
      const [fromMode, toMode, fromHash, toHash] = part.slice(1).split(" ");
      const version = (mode?: string, hash?: string): string | null => (mode === "000000" ? null : `${mode} ${hash}`);
      return { path: parts[i + 1] ?? "", from: version(fromMode, fromHash), to: version(toMode, toHash) };
    });
  }

  /** So that a worktree has the user's history, and ignores what the user does. */
  private async borrowFrom(common: string, draft: string): Promise<void> {
    writeFileSync(join(draft, "objects/info/alternates"), `${join(common, "objects")}\n`);
    if (existsSync(join(common, "shallow"))) copyFileSync(join(common, "shallow"), join(draft, "shallow"));
    const personal = (await this.ask(["config", "--path", "core.excludesFile"]).catch(() => "")).trim();
    for (const file of [join(common, "info/exclude"), personal].filter((path) => path && existsSync(path))) {
      writeFileSync(join(draft, "info/exclude"), `${readFileSync(file, "utf8")}\n`, { flag: "a" });
    }
  }
}

/** Undefined if there is nothing there, which includes a path that leads through a file. */
export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}
