import type { Plan } from "../load/prepare.js";
import { type Connection, openRun, type RunRequest } from "../open/index.js";
import { metered } from "../procedure/family.js";
import { type QuickFlags, quickProcedure } from "../procedure/quick.js";
import { parseAgent } from "../protocol/agent-name.js";
import { InputError } from "../protocol/errors.js";
import { type Launch, UNDRIVEN } from "../protocol/events.js";
import type { ModelChoice, RunAccess, SourceFlags } from "../protocol/operator.js";
import { confirm, onTerminal, type Printing, warn } from "./common.js";
import { procedureFile } from "./procedure-file.js";

/** From a command line to the run that it asks for. */

export interface OpenFlags extends Printing, QuickFlags {
  commit?: boolean;
  branch?: string;
  message?: string;
  setup?: string;
  key?: string;
  param?: string[];
  judge?: string;
  baseUrl?: string;
  notify?: string;
  observe?: boolean;
  again?: boolean;
  skipDone?: boolean;
  follow?: boolean;
  poll?: number;
}

export function requestOf(file: string | undefined, flags: OpenFlags, launch?: Launch): RunRequest {
  const { provider } = parseAgent(launch?.agent ?? "");
  const model = flags.judge ?? (process.env.PAWL_JUDGE || (provider && launch?.agent));
  // --base-url belongs to the agent's provider, if the agent has one.
  const sameServer = !provider || provider === parseAgent(model ?? "").provider;
  const judge: ModelChoice | undefined =
    model === undefined ? undefined : { model, baseUrl: sameServer ? flags.baseUrl : undefined };
  return {
    procedure: procedureOf(file, flags),
    flags: flags.do === undefined ? sourceFlagsOf(flags) : undefined,
    items: flags.items,
    params: flags.param,
    workspace: process.cwd(),
    env: process.env,
    judge,
    judgeOption: "--judge PROVIDER/MODEL",
    notify: flags.notify,
    observe: flags.observe,
    skipDone: flags.skipDone,
    open: flags.poll ? "polled" : flags.follow ? "followed" : undefined,
    warn,
    say: console.error,
    confirm: onTerminal(flags) && !flags.again ? confirm : undefined,
  };
}

/** For an agent that Pawl doesn't start. `connect` is given the limits that need usage reports, and may refuse them. */
export function openUndriven(
  request: RunRequest,
  connect: (limits: string[]) => Omit<Connection, "dispatch">,
): Promise<Connection & { access: RunAccess }> {
  return openRun(request, ({ procedure }) => ({ ...connect(metered(procedure)), dispatch: UNDRIVEN }));
}

/** Naming a branch or a message asks for commits. */
export function sourceFlagsOf({ commit, branch, message, setup, key }: OpenFlags): SourceFlags | undefined {
  const named = { ...(branch !== undefined && { branch }), ...(message !== undefined && { message }) };
  const commits = commit || Object.keys(named).length > 0;
  return commits || (setup ?? key) !== undefined ? { commit: commits ? named : undefined, setup, key } : undefined;
}

function procedureOf(file: string | undefined, flags: OpenFlags): Plan["procedure"] {
  const { do: task, until, only, protect } = flags;
  if (task === undefined && until === undefined) {
    if (only || protect)
      throw new InputError(
        "--only and --protect go with --do. In a procedure file, require `changes: { only, protect }`",
      );
    return { file: procedureFile(file, ", or pass --items FILE --do TEXT --until COMMAND") };
  }
  if (file !== undefined)
    throw new InputError(`--do and --until stand in for a procedure file, so they can't go with ${file}`);
  if (!task?.trim()) throw new InputError("--until needs --do, which says what the agent is to do");
  return { name: "(--do and --until)", text: quickProcedure(flags, sourceFlagsOf(flags)) };
}
