import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import { post } from "../client/post.js";
import { bridge, type Target } from "../mcp/bridge.js";
import { writeWhole } from "../process/rename.js";
import { InputError, messageOf } from "../protocol/errors.js";
import { sha256 } from "../store/chain.js";
import { connect, runMeant, type Subcommand } from "./common.js";
import { opening } from "./flags.js";
import type { OpenFlags } from "./open.js";

interface McpFlags extends OpenFlags {
  as?: string;
  cwd?: string;
  again?: boolean;
}

/** The name that the gateway gives a client that names none. */
const DEFAULT_AGENT = "mcp";
const OPENING_FLAGS = ["items", "do", "until", "param", "judge", "baseUrl", "notify", "again"] as const;
const LEAVE_MS = 1500;

export const subcommand: Subcommand = {
  flags: (command) =>
    opening(command)
      .option("--as <name>", "the agent's name; clients that work at once each need their own")
      .option("--cwd <folder>", "with a file: the workspace, for a client that starts its servers elsewhere")
      .option("--again", "with a file: open a new run if the last one has finished"),
  action: mcp,
};

/** Serves a run on stdio until the client hangs up. Nothing but MCP goes to stdout. */
async function mcp(what: string | undefined, flags: McpFlags): Promise<void> {
  const { as: agent = DEFAULT_AGENT } = flags;
  if (!/^[\w.@-]{1,100}$/.test(agent)) throw new InputError("--as takes up to 100 letters, digits and any of . _ @ -");
  const operator = connect();
  if (flags.cwd !== undefined) enter(flags.cwd);
  const run = await runFor(operator, what, flags);
  const { status, reason } = await operator.call("status", { run });
  console.error(
    `Serving run ${run}. A gateway alone has no stop gate: \`pawl status\` tells whether the work is done.`,
  );
  if (status === "finished") console.error("It has finished. With a procedure file, --again opens a new run.");
  if (status === "incomplete") console.error(`It has stopped (${reason}). \`pawl resume ${run}\` carries on with it.`);

  let worked: Target | undefined;
  const served = bridge(
    async ({ method }) => {
      // Asking each time starts the daemon again if it has gone, and finds it if it has moved.
      const target = { ...(await operator.call("access", { run })), agent };
      if (method === "tools/call") worked = target;
      return target;
    },
    process.stdin,
    process.stdout,
  );
  const signalled = new Promise((end) => process.once("SIGTERM", end).once("SIGINT", end).once("SIGHUP", end));
  await Promise.race([served, signalled]);
  // Clients start spare copies of a server to probe it, and those must not free the item of the one that is at work.
  if (worked) {
    const body = { agent, interrupted: true };
    await post(`${worked.url}/leave`, worked.token, body, AbortSignal.timeout(LEAVE_MS)).catch(() => {});
  }
}

function enter(folder: string): void {
  try {
    process.chdir(folder);
  } catch (error) {
    throw new InputError(`--cwd ${folder} can't be entered: ${messageOf(error)}`);
  }
}

async function runFor(operator: Operator, what: string | undefined, flags: McpFlags): Promise<string> {
  const opens = OPENING_FLAGS.some((name) => flags[name] !== undefined);
  // A run's id has no dot and no slash.
  const isFile = what === undefined ? opens : /[./\\]/.test(what) || existsSync(what);
  if (opens && !isFile)
    throw new InputError(`the flags that open a run go with a procedure file, and ${what} is not one`);
  const name = isFile ? await standingRun(operator, what, flags) : what;
  const { run, runner } = await operator.call("dispatch", { run: await runMeant(operator, name) });
  if (runner)
    throw new InputError(
      `Pawl drives the agents of run ${run} itself. Name a run from \`pawl start\`, or a procedure file.`,
    );
  return run;
}

/**
 * The run that this command line opened before, or else a new one. A client starts its servers at every launch, and a
 * new run each time would do every irreversible thing again.
 */
async function standingRun(operator: Operator, file: string | undefined, flags: McpFlags): Promise<string> {
  const paths = [file, flags.items].map((path) => path && resolve(path));
  const key = JSON.stringify([process.cwd(), paths, flags.param?.toSorted(), flags.do, flags.until]);
  const folder = join(operator.home, "mcp");
  const note = join(folder, sha256(key));
  mkdirSync(folder, { recursive: true });
  const { tryLock } = await import("../store/lock.js");
  let lock = tryLock(`${note}.lock`);
  for (; !lock; lock = tryLock(`${note}.lock`)) await sleep(50 + Math.random() * 50);
  try {
    const run = existsSync(note) ? readFileSync(note, "utf8") : undefined;
    if (run && !(flags.again && (await operator.call("status", { run })).status === "finished")) return run;
    const opened = await open(operator, file, flags);
    writeWhole(note, opened);
    return opened;
  } finally {
    lock.release();
  }
}

async function open(operator: Operator, file: string | undefined, flags: McpFlags): Promise<string> {
  const { openUndriven, requestOf } = await import("./open.js");
  const { access } = await openUndriven(requestOf(file, flags), (limits) => {
    if (limits.length > 0)
      throw new InputError(
        `the procedure limits ${limits.join(" and ")}, which an MCP client does not report. Use \`pawl run\`.`,
      );
    return { operator };
  });
  return access.run;
}
