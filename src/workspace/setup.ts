import { clip } from "../engine/messages/clip.js";
import { SETUP_SECONDS } from "../procedure/model.js";
import { runCommand } from "../process/command.js";
import { messageOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";

/** Runs the procedure's `setup` in a worktree. Throws with its output if it fails. */
export async function runSetup(setup: string, cwd: string, env: Env, signal?: AbortSignal): Promise<void> {
  const { exit, stdout, stderr } = await runCommand(setup, { cwd, env, seconds: SETUP_SECONDS, signal }).catch(
    (error) => {
      throw new Error(`the setup \`${setup}\` did not finish: ${messageOf(error)}`);
    },
  );
  if (exit !== 0) throw new Error(`the setup \`${setup}\` exited ${exit}:\n${clip(`${stdout}${stderr}`.trim(), 4000)}`);
}
