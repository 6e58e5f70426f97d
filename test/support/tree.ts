import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export function git(box, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  return execFileSync("git", [...identity, ...args], {
    cwd: box.work,
    env: { ...box.env, GIT_OPTIONAL_LOCKS: "0" },
    encoding: "utf8",
    stdio: "pipe",
  });
}

export function commitAll(box) {
  git(box, "init");
  git(box, "add", "-A");
  git(box, "commit", "-m", "Start");
}

/** Every file under a folder, with its mode and its bytes. */
export function contents(folder, prefix = "") {
  const entries = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return Object.entries(contents(path, `${prefix}${name}/`));
    return [
      [
        prefix + name,
        stats.isSymbolicLink()
          ? `→ ${readlinkSync(path)}`
          : `${(stats.mode & 0o777).toString(8)} ${readFileSync(path, "latin1")}`,
      ],
    ];
  });
  return Object.fromEntries(entries);
}

/** The worktrees that Pawl has on disk, over all runs. */
export function worktrees(box) {
  const work = join(box.env.PAWL_HOME, "work");
  return readdirSync(work).flatMap((run) => readdirSync(join(work, run, "trees")));
}
/** Gives the sandbox's user a git identity. */
export function identify(box) {
  writeFileSync(join(box.env.HOME, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
}
