import type { Operator } from "../client/operator.js";
import { demandSound, idleRules } from "../lint/index.js";
import { type Plan, type Prepared, prepare } from "../load/prepare.js";
import { checkNeeds } from "../load/prerequisites.js";
import { formatDiagnostic } from "../procedure/diagnostics.js";
import { InputError } from "../protocol/errors.js";
import type { Dispatch } from "../protocol/events.js";
import type { ModelChoice, RunAccess } from "../protocol/operator.js";
import { isAddress } from "../protocol/tools.js";
import { rerunWarning } from "./rerun-warning.js";

/** The one way to open a user's run, so that every command and the library refuse and warn alike. */

export interface RunRequest extends Plan {
  judge: ModelChoice | undefined;
  /** How this caller's user names a judge. */
  judgeOption: string;
  notify?: string;
  observe?: boolean;
  skipDone?: boolean;
  /** Shows the user something that doesn't stop the run. */
  warn(text: string): void;
  /** Tells the user what they are waiting for. */
  say?(text: string): void;
  /** Puts a question to the user, where there is one to ask. */
  confirm?(question: string): Promise<boolean>;
}

export interface Connection {
  operator: Operator;
  dispatch: Dispatch;
  /** Opens the run even if one of its servers can't be reached. */
  lenient?: boolean;
}

/**
 * Checks a run and opens it. `connect` is called once the checks have passed, and may refuse the run for a reason of
 * the caller's own. Whatever is refused is an InputError, with nothing stored.
 */
export async function openRun<C extends Connection>(
  request: RunRequest,
  connect: (prepared: Prepared) => C | Promise<C>,
): Promise<C & { access: RunAccess }> {
  const prepared = await checkRun(request);
  const connection = await connect(prepared);
  const { operator, dispatch, lenient } = connection;
  const { procedure, definition, items } = prepared;
  const rerun = await rerunWarning(operator, prepared, dispatch.upTo);
  if (rerun) request.warn(rerun);
  if (rerun && request.confirm && !(await request.confirm("Make those calls again?")))
    throw new InputError("no run was started");
  if (procedure.commit && !definition.observe) request.say?.("Trying the checks in a worktree first.");
  const { warnings = [], ...access } = await operator.open({
    definition,
    items,
    dispatch,
    env: request.env,
    strict: !lenient,
  });
  const { problems, proxied, onEntry, secretWarnings } = await operator.call("briefing", { run: access.run });
  const idle = idleRules(procedure, problems.length === 0 ? [...proxied, ...onEntry] : undefined);
  for (const warning of [...warnings, ...problems, ...secretWarnings, ...idle.map(formatDiagnostic)])
    request.warn(warning);
  return { ...connection, access };
}

/** All that can be checked with no daemon. */
export async function checkRun(request: RunRequest): Promise<Prepared> {
  const { judge, judgeOption, notify, observe, skipDone, env, warn } = request;
  const hook = notify !== undefined && isAddress(notify) ? URL.parse(notify) : undefined;
  if (hook === null || hook?.username || hook?.password)
    throw new InputError(
      "--notify is not an address that can be posted to. Give a whole URL, with no user name or password before its host.",
    );
  const { procedure, definition, items } = await prepare(request);
  demandSound(procedure, items, definition.params);
  await checkNeeds(procedure, { judge, judgeOption, workspace: definition.workspace, env, observe });
  if (observe) warn("With --observe, nothing is refused: every call runs, irreversible ones too, with no approval.");
  return { procedure, items, definition: { ...definition, judge, notify, observe, skipDone } };
}
