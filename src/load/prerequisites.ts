import { languageModel } from "../models/providers.js";
import { delegationOf, family, needsGit, runsCommands, sharedIn, usesWorktrees } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import { InputError } from "../protocol/errors.js";
import { pawlHome } from "../protocol/home.js";
import type { Env, ModelChoice } from "../protocol/operator.js";
import { git } from "../workspace/git.js";

export interface Means {
  judge: ModelChoice | undefined;
  /** How this caller's user names a judge. */
  judgeOption: string;
  workspace: string;
  env: Env;
  /** An observed run touches no files, so it needs no git. */
  observe?: boolean;
}

/** Throws an InputError if the procedure needs a judge or git, and would find out only in the middle of an item. */
export async function checkNeeds(procedure: Procedure, means: Means): Promise<void> {
  const { judge, judgeOption, workspace, env } = means;
  for (const check of judgings(procedure)) {
    const choice = check.model === undefined || check.model === judge?.model ? judge : { model: check.model };
    if (!choice)
      throw new InputError(
        `the procedure has a judge check, and no model to judge with. Pass ${judgeOption}, or give the check a \`model\`.`,
      );
    await languageModel(choice, env);
  }
  if (needsGit(procedure) && !means.observe) {
    await git(["--version"], { cwd: workspace, env }).catch(() => {
      throw new InputError("the procedure uses worktrees or rollback, which need git, and git is not on the PATH");
    });
  }
  if (usesWorktrees(procedure) && !means.observe) await checkIsolation(procedure, means);
}

/** Only a command can be misled about whose code it runs. */
async function checkIsolation(procedure: Procedure, { workspace, env }: Means): Promise<void> {
  if (!runsCommands(procedure)) return;
  const { isolationProblems } = await import("../workspace/isolation.js");
  const problems = await isolationProblems(workspace, sharedIn(procedure), pawlHome(env), env);
  if (problems.length === 0) return;
  const lines = problems.slice(0, 10).map((problem) => `  ${problem}.`);
  throw new InputError(
    ["a check in a worktree would see your checkout's code, and not the attempt's:", ...lines].join("\n"),
  );
}

/** The checks and the picks that need a model. */
function judgings(root: Procedure): Array<{ model?: string }> {
  return family(root).flatMap(({ checks, states }) => {
    const picks = [...states.values()]
      .map(delegationOf)
      .flatMap((step) => (step?.kind === "best_of" && step.pick.by === "judge" ? step.pick : []));
    return [...checks.filter((check) => check.kind === "judge"), ...picks];
  });
}
