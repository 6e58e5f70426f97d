import { rm } from "node:fs/promises";
import { prepareCommand } from "../engine/checks/command.js";
import { branchOf, commitMessage, runBranch } from "../engine/item/branch.js";
import { Decision } from "../engine/item/decision.js";
import { newItem } from "../engine/item/state.js";
import type { Answers } from "../engine/jobs.js";
import { clip, listed } from "../engine/messages/clip.js";
import type { Procedure } from "../procedure/model.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { FinalCommand } from "../protocol/events.js";
import type { Item } from "../protocol/items.js";
import type { Env } from "../protocol/operator.js";
import type { RunRecord } from "../store/store.js";
import type { Attempts } from "../workspace/commit/attempts.js";
import { Committer } from "../workspace/commit/committer.js";
import { hookedMessage } from "../workspace/commit/hooks.js";
import { copyLocalFiles } from "../workspace/commit/local-files.js";
import { checkBranches, headOf, neverStarted } from "../workspace/commit/readiness.js";
import { removeAll } from "../workspace/remove.js";
import type { Worktrees } from "../workspace/worktrees.js";
import { runJob } from "./jobs.js";
import { worktreesOf } from "./session.js";

/** Before a run with `commit` is stored: finds out whatever would make every item fail, while that costs no model request. */

interface Trial {
  run: Pick<RunRecord, "id" | "definition">;
  procedure: Procedure;
  batch(): Iterable<Item>;
  home: string;
  env: Env;
  warn(text: string): void;
}

type Prepared = Pick<FinalCommand, "run" | "env" | "seconds">;

interface Tried {
  text: string;
  exit: number | null;
  output: string;
}

const OUTPUT_MAX = 3000;
const ONLY_COMMITTED =
  'A worktree has only what is committed. Commit what the check needs, have --setup make it (as in --setup "npm ci && npm run build"), or list it under share';

/** Returns the commit that new branches start at. Throws an InputError, with nothing left behind. */
export async function prepareCommits(trial: Trial): Promise<string> {
  const { run, procedure, home, env, warn } = trial;
  const { workspace, params } = run.definition;
  const head = await headOf(workspace, env, warn);
  const worktrees = worktreesOf({ ...run, definition: { ...run.definition, head } }, procedure, home, { env });
  const attempts = worktrees.attempts as Attempts;
  const committer = new Committer(worktrees, attempts, head);
  const config = { run: run.id, procedure, params, workspace, home, worktrees: "", sources: [], catalog: [] };
  const branches = new Set<string>();
  let first: Decision | undefined;
  for (const item of trial.batch()) {
    const decision = new Decision(config, newItem(item), Date.now());
    const branch = branchOf(config, decision.facts());
    if (typeof branch !== "string") throw new InputError(`item ${item.key} has no branch: ${branch.cause}`);
    branches.add(branch);
    first ??= decision;
    if (runBranch(config) !== null) break;
  }
  const [branch] = branches;
  if (!first || branch === undefined) return head;
  try {
    await checkBranches(worktrees.snapshots, [...branches]);
    const { id, base } = await committer.checkOut("", { id: "trial", branch, share: procedure.share });
    const made = procedure.setup === undefined ? [] : await attempts.slots.unignoredFolders(id);
    if (made.length > 0)
      warn(
        `setup makes ${listed(made, 5)}, so nothing that an agent puts there is committed. If it should be, commit a file there first, such as .gitkeep.`,
      );
    await tryCommit(committer, id, branch, commitMessage(config, first.item.key, first.facts()));
    await tryChecks(trial, worktrees, { id, base }, commandsOf(first));
    await worktrees.inTurn(async () => {
      await attempts.tidy(id, base);
      await attempts.end(id);
    });
    // What its checks wrote is of no item.
    await rm(worktrees.layout.copies, { force: true });
    const tip = await committer.repository.tip(branch);
    if (runBranch(config) !== null && !tip.exists) await committer.repository.publish(branch, tip, head);
    return runBranch(config) === null ? head : tip.commit;
  } catch (error) {
    await removeAll(worktrees.layout.root);
    throw error instanceof InputError ? error : new InputError(`no worktree could be made: ${messageOf(error)}`);
  }
}

async function tryCommit(committer: Committer, id: string, branch: string, message: string): Promise<void> {
  const { repository } = committer;
  const hooked = await hookedMessage(repository, message, () => committer.hookPlace(id));
  if ("refused" in hooked)
    throw new InputError(`${hooked.refused}\n  fix: give a message that it takes, with --message or commit.message`);
  const { commit, tree } = await repository.tip(branch);
  await repository.commit(tree, commit, message).catch((error) => {
    throw new InputError(
      `git can't sign a commit here:\n${messageOf(error)}\n  fix: unlock your key in an agent that needs no terminal, or run \`git config commit.gpgSign false\``,
    );
  });
}

/** The commands that must pass, but for those that are filled from evidence. */
function commandsOf(decision: Decision): Prepared[] {
  const checks = [...decision.procedure.states.values()].flatMap(({ next }) => next.flatMap(({ require }) => require));
  const commands = checks.flatMap((check) => {
    const prepared =
      check.kind === "command" &&
      !check.fails &&
      !check.if &&
      prepareCommand(decision, check.command, decision.facts());
    return prepared && !("cause" in prepared) ? prepared : [];
  });
  return [...new Map(commands.map((command) => [String(command.run), command])).values()];
}

/** None runs in the user's checkout, since a check may write files, as `eslint --fix` does. */
async function tryChecks(
  trial: Trial,
  worktrees: Worktrees,
  { id, base }: Answers["check_out"],
  commands: Prepared[],
): Promise<void> {
  const attempts = worktrees.attempts as Attempts;
  const { path } = worktrees.layout.folder(id);
  const failed: Array<[Prepared, Tried]> = [];
  for (const command of commands) {
    const tried = await tryCommand(trial, path, command);
    const { exit, output } = tried;
    if (exit === null)
      refuse(tried, "can't be run in a worktree", "correct the command, or give the check a longer timeout");
    if (exit === 126 || exit === 127 || (exit && typeof command.run === "string" && neverStarted(command.run, output)))
      refuse(tried, `can't be run in a worktree (exit ${exit})`, `check its spelling. ${ONLY_COMMITTED}`);
    if (exit !== 0) failed.push([command, tried]);
  }
  if (failed.length === 0) return;
  // A check that mends what it finds would pass the second time on its own edits.
  await worktrees.inTurn(() => attempts.tidy(id, base));
  await worktrees.look({ kind: "look", folder: id, base, lines: false, clean: true });
  const lacking = await copyLocalFiles(worktrees.snapshots, path, attempts.slots.known(id));
  const doubt = ` A worktree lacks ${listed(lacking, 5)}: if the check needs those, have --setup make them or list them under share.`;
  for (const [command, tried] of failed) {
    if ((await tryCommand(trial, path, command)).exit === 0)
      refuse(tried, `passes with your checkout's files, and exits ${tried.exit} in a worktree`, ONLY_COMMITTED);
    trial.warn(
      `the check \`${tried.text}\` fails before any work (exit ${tried.exit}), so an item is done only if its own work makes it pass.${lacking.length > 0 ? doubt : ""}`,
    );
  }
}

async function tryCommand({ run, env, home }: Trial, cwd: string, command: Prepared): Promise<Tried> {
  const { workspace, directory } = run.definition;
  const text = [command.run].flat().join(" ");
  try {
    const { exit, stdout, stderr } = await runJob(
      { kind: "command", ...command, cwd, copyOf: workspace },
      { ...env, PAWL_AGENT_OF: home },
      directory,
    );
    return { text, exit, output: clip(`${stdout}${stderr}`.trim(), OUTPUT_MAX) };
  } catch (error) {
    return { text, exit: null, output: messageOf(error) };
  }
}

function refuse({ text, output }: Tried, what: string, fix: string): never {
  throw new InputError(`the check \`${text}\` ${what}${output && `:\n${output}`}\n  fix: ${fix}`);
}
