import { relative, resolve, sep } from "node:path";
import { glob } from "tinyglobby";

const SKIPPED = ["node_modules", ".git"];

/** The files under `baseDir` that match, as sorted paths from `workspace` with forward slashes. */
export async function matchFiles(patterns: string[], baseDir: string, workspace: string): Promise<string[]> {
  const negated = patterns.filter((pattern) => /^!(?!\()/.test(pattern));
  const paths = new Set<string>();
  // One at a time, so that a pattern that names node_modules doesn't open it to the others.
  for (const pattern of patterns.filter((pattern) => !negated.includes(pattern))) {
    const skipped = SKIPPED.filter((name) => !pattern.split(/[/{},()|]/).includes(name));
    // `**` doesn't match `..`, so a pattern that climbs needs its skips to climb too.
    const climb = /^(\.\.\/)*/.exec(pattern)?.[0] ?? "";
    const ignore = skipped.map((name) => `${climb}**/${name}/**`);
    const found = await glob([pattern, ...negated], { cwd: baseDir, ignore, dot: true, expandDirectories: false });
    for (const path of found.filter((path) => !path.split("/").some((part) => skipped.includes(part)))) {
      paths.add(relative(workspace, resolve(baseDir, path)).replaceAll(sep, "/"));
    }
  }
  return [...paths].sort();
}
