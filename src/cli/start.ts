import type { Operator } from "../client/operator.js";
import { metered } from "../procedure/family.js";
import { InputError } from "../protocol/errors.js";
import type { RunAccess } from "../protocol/operator.js";
import { connect, type Printing, print } from "./common.js";
import { type OpenFlags, prepareRun } from "./open.js";

export async function start(
  file: string | undefined,
  flags: OpenFlags & Printing & { reportsUsage?: boolean },
): Promise<number> {
  const { procedure, definition, items } = await prepareRun(file, flags);
  const limits = metered(procedure);
  if (limits.length > 0 && !flags.reportsUsage) {
    throw new InputError(
      `the procedure limits ${limits.join(" and ")}, which Pawl can't see of an agent that it doesn't start. ` +
        "Use `pawl run`, or have the agent post to the usage route and pass --reports-usage.",
    );
  }
  const operator = connect();
  const dispatch = { fresh: 0, upTo: null, runner: null };
  return announce(
    operator,
    await operator.open({ definition, items, dispatch, env: process.env, strict: false }),
    flags,
  );
}

/** Tells the user how an agent of their own reaches the run. */
export async function announce(operator: Operator, access: RunAccess, flags: Printing): Promise<number> {
  const { limits, problems } = await operator.call("briefing", { run: access.run });
  for (const problem of problems) console.error(`pawl: warning: ${problem}`);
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
