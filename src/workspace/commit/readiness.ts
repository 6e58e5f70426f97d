import { listed } from "../../engine/messages/clip.js";
import { InputError } from "../../protocol/errors.js";
import type { Env } from "../../protocol/operator.js";
import { fields, git, readingIn } from "../git.js";
import type { Snapshots } from "../snapshots.js";
import { checkedOutText } from "./committer.js";

/** Whether a repository can take a run's commits. What can't work is an InputError that gives the fix. */

/** How tools say that they don't know what they were asked to run. Each takes its name. */
const UNKNOWN = [
  /(?:Missing script|Unknown command|no such (?:sub)?command):? ["'`]?([\w:.-]+)/i,
  /(?:Command|Couldn't find a script named|Script not found) "([^"]+)"/,
  /No rule to make target [`']([^']+)'\./,
  /python[\d.]*: No module named (\S+)/,
  /can't open file '(?:[^']*[/\\])?([^'/\\]+)'/,
  /Cannot find module '(?:[^']*[/\\])?([^'/\\]+)'.*requireStack: \[\]/s,
  /git: '([^']+)' is not a git command/,
];

export function neverStarted(command: string, output: string): boolean {
  const words = command.split(/[\s/"';&|]+/);
  return UNKNOWN.some((pattern) => words.includes(pattern.exec(output)?.[1] ?? "\0"));
}

export async function headOf(workspace: string, env: Env, warn: (text: string) => void): Promise<string> {
  const ask = (args: string[], problem: string): Promise<string> =>
    git(args, readingIn(workspace, env)).catch((error) => {
      throw new InputError(/dubious ownership/.test(error.message) ? error.message : problem);
    });
  const start = "Run `git init && git add -A && git commit -m Start`";
  const place = await ask(
    ["rev-parse", "--show-toplevel", "--show-prefix"],
    `commit needs a git repository, and ${workspace} is in none. ${start}`,
  );
  const [top, prefix] = place.split("\n");
  if (prefix)
    throw new InputError(
      `commit needs the top of the repository, and this is its folder ${prefix}. Start the run in ${top}, with paths from there and a check such as "cd ${prefix} && npm test"`,
    );
  const head = await ask(
    ["rev-parse", "--verify", "HEAD"],
    "commit needs a commit to start from, and this repository has none. Run `git add -A && git commit -m Start`",
  );
  for (const role of ["AUTHOR", "COMMITTER"])
    await ask(
      ["var", `GIT_${role}_IDENT`],
      'git has no identity to commit with here. Run `git config user.name "Your Name"` and `git config user.email you@example.com`',
    );
  const status = await ask(
    ["status", "--porcelain", "-z", "--untracked-files=no", "--no-renames"],
    "git can't read this checkout",
  );
  const dirty = fields(status).map((line) => line.slice(3));
  if (dirty.length > 0)
    warn(`worktrees start from the last commit, so they lack your uncommitted changes to ${listed(dirty, 5)}.`);
  return head.trim();
}

export async function checkBranches(snapshots: Snapshots, branches: readonly string[]): Promise<void> {
  const [first = ""] = branches;
  const fix = "Name another with --branch or commit.branch";
  // Those that are filled from items have been made valid.
  const valid = await snapshots.ask(["check-ref-format", "--branch", first]).catch(() => "");
  const invalid = valid.trim() === first ? branches.find((name) => name === "" || name === "HEAD") : first;
  if (invalid !== undefined) throw new InputError(`git allows no branch named "${invalid}". ${fix}`);
  const listing = await snapshots.ask(["for-each-ref", "--format=%(refname:lstrip=2) %(worktreepath)", "refs/heads"]);
  const existing = new Map(
    listing
      .split("\n")
      .filter(Boolean)
      .map((line) => [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ") + 1)]),
  );
  const all = new Set([...existing.keys(), ...branches]);
  for (const name of all) {
    const folder = existing.get(name) && branches.includes(name) && existing.get(name);
    if (folder) throw new InputError(`${checkedOutText(name, folder)}, or name a new one with --branch`);
    const outer = name
      .split("/")
      .map((_, i, parts) => parts.slice(0, i).join("/"))
      .find((part) => all.has(part));
    if (outer) throw new InputError(`git can't have both the branches ${outer} and ${name}. ${fix}`);
  }
}
