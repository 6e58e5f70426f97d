import { existsSync } from "node:fs";
import type { Operator } from "../client/operator.js";
import { InputError, missingWorkspace } from "../protocol/errors.js";
import type { Briefing, RunAccess } from "../protocol/operator.js";
import { connect, type Printing, print, type Subcommand, warn } from "./common.js";
import { AGAIN, opening } from "./flags.js";
import { type OpenFlags, openUndriven, requestOf } from "./open.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    opening(command)
      .option(...AGAIN)
      .option("--reports-usage", "the agent posts to the usage route, so tokens and usd can be limited"),
  action: start,
};

async function start(
  file: string | undefined,
  flags: OpenFlags & Printing & { reportsUsage?: boolean },
): Promise<number> {
  const { operator, access } = await openUndriven(requestOf(file, flags), (limits) => {
    if (limits.length > 0 && !flags.reportsUsage) {
      throw new InputError(
        `the procedure limits ${limits.join(" and ")}, which Pawl can't see of an agent that it doesn't start. ` +
          "Use `pawl run`, or have the agent post to the usage route and pass --reports-usage.",
      );
    }
    return { operator: connect(), lenient: true };
  });
  return printAccess(access, await operator.call("briefing", { run: access.run }), flags);
}

/** For a run that is taken up again: what is wrong with it, and how to reach it. */
export async function announce(operator: Operator, access: RunAccess, flags: Printing): Promise<number> {
  const briefing = await operator.call("briefing", { run: access.run });
  if (!existsSync(briefing.workspace)) warn(missingWorkspace(access.run, briefing.workspace));
  for (const problem of briefing.problems) warn(problem);
  return printAccess(access, briefing, flags);
}

/** Tells the user how an agent of their own reaches the run. */
function printAccess(access: RunAccess, { limits }: Briefing, flags: Printing): number {
  const lines = [
    `Run     ${access.run}`,
    `API     ${access.url}`,
    `MCP     ${access.url}/mcp`,
    `Token   ${access.token}`,
    `Limits  ${limits.join("\n        ")}`,
  ];
  print(flags, access, lines.join("\n"));
  return 0;
}
