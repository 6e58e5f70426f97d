import { existsSync, readlinkSync, statSync } from "node:fs";
import { mkdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { codeOf } from "../protocol/errors.js";
import { entriesOf, findPointers, lies, type Pointers, realOf, spellingsOf } from "./pointers.js";
import { removeAll } from "./remove.js";
import { statOf } from "./snapshots.js";

/**
 * Giving a worktree the paths that it shares with the workspace. Each is one link, unless it leads back into the project,
 * as an editable install does. Then the worktree gets a folder of links, in which those parts lead to its own files.
 */

/** Older systems cut a longer first line of a script. */
const SHEBANG_MAX = 127;
/** An empty folder that tells a folder of links from one that an agent made. */
const MIRROR_MARK = ".pawl-shared";

export async function linkShared(workspace: string, worktree: string, links: readonly string[]): Promise<void> {
  for (const link of links.filter((path) => !statOf(join(worktree, path)))) {
    const [source, target] = [join(workspace, link), join(worktree, link)];
    await mkdir(dirname(target), { recursive: true });
    const mirror = new Mirror(workspace, worktree, links, target, await findPointers(workspace, link));
    const { real, own } = mirror.pointers;
    const twin = join(worktree, relative(workspace, real));
    if (real !== source && lies(real, workspace) && existsSync(twin)) await makeLink(twin, target, source);
    else if (own.size > 0) await mirror.folder(real, false);
    else await makeLink(source, target, source);
  }
}

/** Removes the links and folders of links, and leaves whatever an agent has put in their place. */
export async function unlinkShared(worktree: string, links: readonly string[]): Promise<void> {
  await removeAll(...links.map((link) => join(worktree, link)).filter(isLinked));
}

/** The shared paths that hold something of an agent's, as after `sed -i` or a clean install. */
export function replacedLinks(worktree: string, links: readonly string[]): string[] {
  return links.filter((link) => statOf(join(worktree, link)) && !isLinked(join(worktree, link)));
}

function isLinked(path: string): boolean {
  return statOf(path)?.isSymbolicLink() || existsSync(join(path, MIRROR_MARK));
}

class Mirror {
  private readonly parents = new Set<string>();

  constructor(
    private readonly workspace: string,
    private readonly worktree: string,
    private readonly links: readonly string[],
    private readonly target: string,
    readonly pointers: Pointers,
  ) {
    for (const path of pointers.own)
      for (let parent = dirname(path); parent.length > pointers.real.length; parent = dirname(parent))
        this.parents.add(parent);
  }

  /** With `whole`, everything in it is copied. */
  async folder(source: string, whole: boolean): Promise<void> {
    const { own, copies, real } = this.pointers;
    await mkdir(this.moved(source));
    if (source === real) await mkdir(join(this.target, MIRROR_MARK));
    // Python would take one worktree's compiled file for another's.
    const entries = (await entriesOf(source)).filter(({ name }) => name !== "__pycache__");
    for (const entry of entries) {
      const path = join(source, entry.name);
      const [copied, original] = [whole || own.has(path), copies.get(path)];
      if (original) await makeLink(this.moved(original), this.moved(path), path);
      else if (entry.isSymbolicLink()) await makeLink(this.targetOf(path), this.moved(path), path);
      else if (entry.isDirectory() && (copied || this.parents.has(path))) await this.folder(path, copied);
      else if (entry.isFile() && copied) await this.copy(path);
      else await makeLink(path, this.moved(path), path);
    }
  }

  /** Where a path of the workspace is in the worktree. */
  private moved(path: string): string {
    const { real } = this.pointers;
    return lies(path, real)
      ? join(this.target, relative(real, path))
      : join(this.worktree, relative(this.workspace, path));
  }

  private targetOf(link: string): string {
    const written = resolve(dirname(link), readlinkSync(link));
    return lies(written, this.pointers.real) ? this.moved(written) : this.redirected(written);
  }

  /** A folder that the worktree lacks is an ignored one, and no attempt's code. */
  private redirected(path: string): string {
    const real = realOf(path);
    if (!lies(real, this.workspace)) return path;
    const shared = this.links.some((link) => lies(real, join(this.workspace, link)));
    return !shared && statOf(real)?.isDirectory() && !existsSync(this.moved(real)) ? path : this.moved(real);
  }

  private async copy(path: string): Promise<void> {
    const [bytes, { mode }] = await Promise.all([readFile(path), stat(path)]);
    const name = basename(path);
    const binary = bytes.includes(0) && !name.endsWith(".exe");
    const content = binary ? bytes : Buffer.from(this.rewrite(path, bytes.toString("latin1")), "latin1");
    await writeFile(this.moved(path), content, { mode });
  }

  /** The text is bytes, since a script needn't be UTF-8. */
  private rewrite(path: string, text: string): string {
    const bytesOf = (string: string): string => Buffer.from(string).toString("latin1");
    const pairs = [
      [this.pointers.real, this.target],
      [this.workspace, this.worktree],
    ] as const;
    const moves = new Map(
      pairs.flatMap(([from, to]) =>
        spellingsOf(from).map((spelling, i) => [bytesOf(spelling), bytesOf(spellingsOf(to)[i] ?? to)]),
      ),
    );
    const any = [...moves.keys()].map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
    const replace = (part: string): string =>
      part.replace(new RegExp(`(?:${any})(?![\\w.-])`, "g"), (found) => moves.get(found) ?? found);
    if (/\.(pth|egg-link)$/.test(path)) {
      // A line may be relative, or reach the project through a link.
      return text.replace(/[^\r\n]+/g, (line) =>
        /^(#|import\s|\.$)/.test(line)
          ? replace(line)
          : bytesOf(this.redirected(resolve(dirname(path), Buffer.from(line, "latin1").toString()))),
      );
    }
    const [, python] = /^#!(\/\S*\/python[\d.]*)\n/.exec(text) ?? [];
    const moved = python && replace(python);
    if (!python || !moved || (moved.length < SHEBANG_MAX - 2 && !/\s/.test(moved))) return replace(text);
    // This is a script to both the shell and Python, and pip writes the same where a first line can't hold the path.
    return `#!/bin/sh\n'''exec' "${moved.replace(/["$`\\]/g, "\\$&")}" "$0" "$@"\n' '''\n${replace(text.slice(python.length + 3))}`;
  }
}

/** `like` is what the link stands for. On Windows a folder gets a junction, which takes no privilege. */
async function makeLink(target: string, path: string, like: string): Promise<void> {
  try {
    await symlink(target, path, existsSync(like) && statSync(like).isDirectory() ? "junction" : "file");
  } catch (cause) {
    if (process.platform !== "win32" || codeOf(cause) !== "EPERM") throw cause;
    const fix = "Turn on Developer Mode, or make the file with `setup` and take it out of `share`";
    throw new Error(`${like} can't be shared with a worktree, since Windows won't let you link to a file. ${fix}`, {
      cause,
    });
  }
}
