import { realpathSync, statSync } from "node:fs";
import { agentsFor } from "../fleet/agents.js";
import { InputError } from "../protocol/errors.js";
import { checkOutput } from "../views/terminal/results.js";
import { connectAsPerson, runMeant, type Subcommand } from "./common.js";
import { conclude, type DriveFlags, dispatchOf, drive, follows } from "./drive.js";
import { warnIfEdited } from "./edited.js";
import { driving } from "./flags.js";
import { type LaunchFlags, launchOf } from "./launch.js";
import { sourceOf } from "./poll.js";
import { announce } from "./start.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    driving(command)
      .option("--base-url <url>", "the address of the model's server")
      .option("--workspace <folder>", "where the run's workspace is now, if it has moved"),
  action: resume,
};

export async function resume(
  name: string | undefined,
  flags: LaunchFlags & DriveFlags & { workspace?: string },
  hostArgs: string[],
): Promise<number> {
  if (flags.out) checkOutput(flags.out);
  const operator = connectAsPerson();
  const { run, runner, fresh, contextTokens, ...needs } = await operator.call("dispatch", {
    run: await runMeant(operator, name),
  });
  await warnIfEdited(operator, run);
  if (flags.poll) sourceOf(await operator.call("definition", { run }));
  const { follow } = follows(flags);
  if (!follow && (await operator.call("status", { run })).status === "finished") return conclude(operator, run, flags);
  const { env } = process;
  const workspace = flags.workspace === undefined ? undefined : folderNamed(flags.workspace);
  if (!runner && flags.agent === undefined) {
    if (
      follow ??
      flags.escalate ??
      flags.agentBin ??
      flags.temporal ??
      flags.jobs ??
      flags.baseUrl ??
      flags.price ??
      flags.out ??
      hostArgs[0]
    )
      throw new InputError(`run ${run} has its own agent. Pass --agent to have Pawl drive it.`);
    const dispatch = dispatchOf(flags, { fresh, contextTokens });
    return announce(operator, await operator.call("resume", { run, dispatch, env, workspace }), flags);
  }
  const launch = launchOf(flags, hostArgs, runner?.launch);
  const driver = await agentsFor(launch, needs, operator.home, env);
  const defaults = {
    fresh: runner ? fresh : 1,
    contextTokens: launch.agent === runner?.launch.agent ? contextTokens : driver.contextTokens,
  };
  const dispatch = dispatchOf(flags, defaults, launch);
  return drive(operator, await operator.call("resume", { run, dispatch, env, workspace }), driver, dispatch, flags);
}

function folderNamed(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`--workspace ${path}: there is no such folder`);
  return realpathSync(path);
}
