import { onTestFinished } from "vitest";
import { openDesk } from "./desk.js";

/** A repository whose check fails while any source file says "broken". */
export const PROJECT = {
  ".gitignore": "dist\n",
  "check.sh": "! grep -rq broken src\n",
  "src/a": "a\n",
  "src/b": "b\n",
  "src/c": "c\n",
  "test/t": "test\n",
  "CHANGELOG.md": "# Changes\n",
};

export function committing(require = [{ command: "sh check.sh" }], more = {}) {
  return {
    commit: { branch: "work", message: "Do {{item.id}}" },
    states: { work: { allow: ["*"], next: [{ on: "stop", to: "done", require }] }, done: { end: "done" } },
    ...more,
  };
}

export function repository(files = {}, options = {}) {
  const desk = openDesk({ ...PROJECT, ...files }, options);
  onTestFinished(desk.close);
  return Object.assign(desk, {
    subjects: (branch = "work") => desk.sh(`git log --reverse --format=%s main..${branch}`).split("\n").filter(Boolean),
    show: (path, branch = "work") => desk.sh(`git show '${branch}:${path}'`),
    /** All of the user's checkout that a run must leave alone. */
    state: () =>
      desk.sh(`git status --porcelain --ignored; git rev-parse HEAD --abbrev-ref HEAD; git ls-files --stage; git diff;
        git stash list; git worktree list; git config --local --list`),
  });
}

/** One agent does the next item with a shell command, and ends its turn. */
export async function work(run, command) {
  const agent = await run.agent();
  await agent.shell(command);
  return { ...agent, reply: await agent.stop() };
}

export async function patch(run, key, attempt) {
  return Buffer.from((await run.call("diff", { key, attempt })).patch, "base64").toString("latin1");
}

export const results = (run) => run.call("results", { from: 0, limit: 100 });
