import { agentsFor } from "../fleet/agents.js";
import { load } from "../load/prepare.js";
import { openRun } from "../open/index.js";
import { needsOf } from "../procedure/family.js";
import { checkOutput } from "../views/terminal/results.js";
import { connect, type Subcommand } from "./common.js";
import { type DriveFlags, dispatchOf, drive, follows } from "./drive.js";
import { AGAIN, driving, opening } from "./flags.js";
import { type LaunchFlags, launchOf, shareBaseUrl } from "./launch.js";
import { type OpenFlags, requestOf } from "./open.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    driving(opening(command.option(...AGAIN))).option(
      "--resume",
      "carry on with this procedure's latest run here, if it has one",
    ),
  action: run,
};

async function run(
  file: string | undefined,
  flags: OpenFlags & LaunchFlags & DriveFlags & { resume?: boolean },
  hostArgs: string[],
): Promise<number> {
  if (flags.out) checkOutput(flags.out);
  const operator = connect();
  const launch = launchOf(flags, hostArgs);
  const earlier =
    flags.resume &&
    (await operator.call("latestOf", { ...load(requestOf(file, flags, launch)).pinned, ...follows(flags) }));
  if (earlier) return (await import("./resume.js")).resume(earlier, flags, hostArgs);
  const { access, driver, dispatch } = await openRun(
    requestOf(file, flags, launch),
    async ({ procedure, definition }) => {
      const needs = needsOf(procedure);
      shareBaseUrl(launch, needs.agents, definition.judge);
      const driver = await agentsFor(launch, needs, operator.home, process.env);
      if (flags.do !== undefined && flags.until === undefined)
        console.error("With no --until, nothing checks the work: an item is done when the agent stops.");
      const dispatch = dispatchOf(flags, { fresh: 1, contextTokens: driver.contextTokens }, launch);
      return { operator, dispatch, driver };
    },
  );
  return drive(operator, access, driver, dispatch, flags);
}
