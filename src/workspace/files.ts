import { createHash } from "node:crypto";
import { createReadStream, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, parse, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { glob } from "tinyglobby";
import { normalizePath } from "../procedure/paths.js";

const LINKS_MAX = 40;
/** What tools write while a check runs, and nobody means by `**`. */
const GENERATED = [".git", "node_modules", "__pycache__"];

/** A hash of every file that matches, by its path in the workspace. */
export async function hashFiles(globs: readonly string[], workspace: string): Promise<Record<string, string>> {
  const ignore = GENERATED.filter((name) => !globs.some((pattern) => pattern.includes(name))).map(
    (name) => `**/${name}/**`,
  );
  const hashes: Array<[string, string]> = [];
  for (const path of (await glob(globs, { cwd: workspace, dot: true, ignore })).sort()) {
    const hash = createHash("sha256");
    await pipeline(createReadStream(resolve(workspace, path)), hash);
    hashes.push([path, hash.digest("base64url").slice(0, 22)]);
  }
  return Object.fromEntries(hashes);
}

/**
 * Every file that a path might mean, through symbolic links, whether or not it exists yet. `link/..` has two
 * meanings: the system follows the link first, and hosts that tidy the path don't.
 */
export function realPaths(path: string, cwd: string): string[] {
  const expanded = path.replace(/^~(?=$|[/\\])/, homedir());
  const spelled =
    process.platform === "win32" ? expanded.replace(/^\/([a-z])\//i, "$1:/") : expanded.replaceAll("\\", "/");
  // Elsewhere a drive letter is a path on some other machine, which can only be compared as it is written.
  if (process.platform !== "win32" && /^[A-Za-z]:\//.test(spelled)) return [normalizePath(spelled)];
  const whole = isAbsolute(spelled) ? spelled : `${cwd}/${spelled}`;
  return [...new Set([follow(whole), follow(resolve(whole))].map((real) => normalizePath(real)))];
}

function follow(path: string, links = { count: 0 }): string {
  const { root } = parse(path);
  let real = root;
  for (const part of path.slice(root.length).split(/[/\\]/)) {
    const target = linkTarget(join(real, part));
    if (target !== undefined && ++links.count > LINKS_MAX) throw new Error(`${path} has too many symbolic links`);
    real = target === undefined ? join(real, part) : follow(isAbsolute(target) ? target : `${real}/${target}`, links);
  }
  return real;
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}
