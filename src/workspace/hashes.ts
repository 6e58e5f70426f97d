import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { posix, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import picomatch from "picomatch";
import { glob } from "tinyglobby";
import type { Env } from "../protocol/operator.js";
import { fields, type GitOptions, git, readingIn } from "./git.js";
import { withTempFolder } from "./remove.js";

/** The files that `unchanged` compares. */

/** What tools write while a check runs, and nobody means by `**`. */
const GENERATED = [".git", "node_modules", "__pycache__"];
const IGNORED = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];

/**
 * A hash of every file that matches, by its path in the workspace. Unless a glob names it, a file in a folder that git
 * ignores is left out, and so is an ignored file that is not among those `known` from the first hashes.
 */
export async function hashFiles(
  globs: readonly string[],
  workspace: string,
  env: Env,
  known?: readonly string[],
): Promise<Record<string, string>> {
  const ignore = GENERATED.filter((name) => !globs.some((pattern) => pattern.includes(name))).map(
    (name) => `**/${name}/**`,
  );
  const [paths, ignored] = await Promise.all([
    glob(globs, { cwd: workspace, dot: true, ignore }),
    ignoredIn(workspace, env),
  ]);
  const before = new Set(known);
  const patterns = globs.filter((pattern) => !pattern.startsWith("!")).map((pattern) => posix.normalize(pattern));
  const counts = (path: string): boolean => {
    if (before.has(path)) return true;
    if (ignored.has(path)) return !known || patterns.some((pattern) => namesFile(pattern, path));
    const parts = path.split("/");
    const depth = parts.findIndex((_, i) => ignored.has(parts.slice(0, i + 1).join("/")));
    return depth < 0 || patterns.some((pattern) => namesPart(pattern, path, parts.slice(depth)));
  };
  const hashes: Array<[string, string]> = [];
  for (const path of paths.filter(counts).sort()) hashes.push([path, await hashFile(resolve(workspace, path))]);
  return Object.fromEntries(hashes);
}

export async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("base64url").slice(0, 22);
}

/** `.env`, `*.log` and `logs/*` name an ignored file, and a glob that would take any file at any depth doesn't. */
function namesFile(pattern: string, path: string): boolean {
  return !/(^|\/)\*\*(\/\*)?$/.test(pattern) && picomatch.isMatch(path, pattern, { dot: true });
}

/** Whether a glob spells out the ignored folder, or something in it that leads to the file. */
function namesPart(pattern: string, path: string, parts: readonly string[]): boolean {
  const spelled = pattern.split("/").filter((segment) => /^[^*?]/.test(segment));
  const named = spelled.some((segment) => parts.some((part) => picomatch.isMatch(part, segment, { dot: true })));
  return named && picomatch.isMatch(path, [pattern, posix.join(pattern, "**")], { dot: true });
}

/** The files and folders that an ignore rule names. Without git there are none. */
async function ignoredIn(workspace: string, env: Env): Promise<Set<string>> {
  const options = readingIn(workspace, env);
  const listing = await git(IGNORED, options).catch(() => undefined);
  // A plain folder's .gitignore counts too, and so does that of a folder which its repository ignores whole.
  const plain = listing === undefined || fields(listing).includes("./");
  const paths = fields(plain ? await listPlain(options).catch(() => "") : listing);
  // Git also lists a folder that only happens to hold nothing but ignored files, and then it lists those as well.
  const parents = new Set(paths.map((path) => `${posix.dirname(path)}/`));
  return new Set(paths.filter((path) => !parents.has(path)).map((path) => path.replace(/\/$/, "")));
}

function listPlain(options: GitOptions): Promise<string> {
  return withTempFolder(async (empty) => {
    await git(["init", "--quiet", "--bare", "--template=", empty], options);
    return git([`--git-dir=${empty}`, "--work-tree=.", ...IGNORED], options);
  });
}
