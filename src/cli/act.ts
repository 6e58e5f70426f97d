import type { Operator } from "../client/operator.js";
import { InputError } from "../protocol/errors.js";
import type { PersonAct } from "../protocol/events.js";
import { parseJson } from "../protocol/json.js";
import type { InboxEntry } from "../protocol/operator.js";
import { actionText, approvalText } from "../views/terminal/remedies.js";
import { counted, oneLine } from "../views/terminal/text.js";
import {
  confirm,
  connectAsPerson,
  onTerminal,
  type Printing,
  person,
  print,
  runMeant,
  type Subcommand,
} from "./common.js";
import { printed } from "./inbox.js";
import { refuseMoreKeys, targetOf } from "./target.js";

/** What a person can do to an item: approve, reject, answer, resolve, skip, retry and abort. */

export interface ActFlags extends Printing {
  run?: string;
  wait?: string;
  ran?: boolean;
  notRun?: boolean;
  result?: string;
  from?: string;
  keepFiles?: boolean;
  failed?: boolean;
  cause?: string;
  agent?: string;
}

const DONE: Record<PersonAct["act"], string> = {
  approve: "Approved",
  reject: "Rejected",
  answer: "Answered",
  resolve: "Resolved",
  skip: "Left unanswered",
  abort: "Left unanswered",
  retry: "Left unanswered",
};

export const subcommand: Subcommand = {
  flags(command) {
    command
      .option("--run <run>", "by default, this workspace's latest")
      .option("--wait <id>", "only if the item still waits for this; `pawl inbox` gives the id");
    if (command.name() === "resolve")
      command
        .option("--ran", "it did")
        .option("--not-run", "it did not, and may be made again")
        .option("--result <json>", "what it would have returned");
    if (command.name() === "retry")
      command
        .option("--failed", "every failed item; any words are advice to them all")
        .option("--cause <id>", "as --failed, for the items of one cause; `pawl status` gives the id")
        .option("--agent <agent>", "the agent that tries again, such as a stronger model")
        .option("--from <state>", "go back to this state, with the files and evidence as they were there")
        .option("--keep-files", "with --from: leave the files as they are");
  },
  action: (key, words, flags, _hostArgs, name) => act(name, key, words, flags),
};

async function act(name: PersonAct["act"], key: string | undefined, words: string[], flags: ActFlags): Promise<void> {
  const operator = connectAsPerson();
  if (flags.failed || flags.cause !== undefined) return retryFailed(operator, [key ?? [], words].flat(), flags);
  if (key === undefined && name === "retry")
    throw new InputError("name the item to retry, or pass --failed or --cause");
  if (key === undefined) return stopRun(operator, flags);
  const action = actOf(name, words.join(" ").trim() || undefined, flags);
  const { run, waiting } = await targetOf(operator, key, flags);
  await tryAgent(operator, run, flags);
  // The answer to a question may well be another item's key.
  if (name !== "answer")
    await refuseMoreKeys(operator, name, run, key, words, flags.ran ? " --ran" : flags.notRun ? " --not-run" : "");
  // An item that has waited before may have been seen with its earlier request.
  if ((name === "approve" || name === "resolve") && waiting && waiting.number > 1 && !flags.wait && onTerminal(flags)) {
    console.error(`${oneLine(key)} has waited before. It now asks:\n${question(waiting)}`);
    if (!(await confirm(`Is this what you mean to ${name}?`))) throw new InputError("nothing was changed");
  }
  const { settled, ...result } = await operator.call("act", {
    run,
    key,
    act: action,
    by: person(),
    wait: flags.wait ?? waiting?.id,
  });
  if (name === "retry") await (await import("./edited.js")).warnIfEdited(operator, run);
  const { status } = await operator.call("status", { run });
  const next = result.approval
    ? ` So far: ${approvalText(result.approval)}.`
    : result.status === "pending" && status === "incomplete"
      ? ` To carry on: pawl resume ${run}`
      : "";
  print(
    flags,
    { ...result, run, settled: settled && printed(settled) },
    `${settled ? `${DONE[name]}, in run ${run}:\n${question(settled)}\n` : ""}${oneLine(key)} is now ${result.status}.${next}`,
  );
}

async function retryFailed(operator: Operator, words: string[], flags: ActFlags): Promise<void> {
  const { cause, agent: runs } = flags;
  const [flag, which] = cause === undefined ? ["--failed", "every failed item"] : ["--cause", "every item of a cause"];
  if ((flags.from ?? flags.keepFiles ?? flags.wait) !== undefined)
    throw new InputError(`--from, --keep-files and --wait go with the key of one item, and not with ${flag}`);
  const run = await runMeant(operator, flags.run);
  const [key] = await operator.call("known", { run, keys: words.slice(0, 1) });
  if (key !== undefined) throw new InputError(`${flag} retries ${which}, so it can't go with the key ${oneLine(key)}`);
  await tryAgent(operator, run, flags);
  const request = { run, text: words.join(" ").trim() || undefined, runs, by: person() };
  const { retried, left } = await (cause === undefined
    ? operator.call("retryFailed", request)
    : operator.page("retryCause", { ...request, cause }));
  await (await import("./edited.js")).warnIfEdited(operator, run);
  const { status } = await operator.call("status", { run });
  const lines = [
    `${counted(retried.length, "failed item")} of run ${run} will be tried again.${status === "incomplete" ? ` To carry on: pawl resume ${run}` : ""}`,
    ...left.map((cause) => `Not retried: ${oneLine(cause)}`),
  ];
  print(flags, { run, retried }, lines.join("\n"));
}

/** Throws if the agent of `--agent` can't be started here. The daemon answers for a user, and for a run with no runner. */
async function tryAgent(operator: Operator, run: string, { agent }: ActFlags): Promise<void> {
  if (agent === undefined || operator.token) return;
  const { runner, metered, agents } = await operator.call("dispatch", { run });
  if (!runner || runner.launch.fleet) return;
  const { driverFor } = await import("../runner/drivers.js");
  await driverFor(runner.launch, { metered, agents: [...agents, agent] }, operator.home, process.env);
}

async function stopRun(operator: Operator, flags: ActFlags): Promise<void> {
  if (flags.wait !== undefined) throw new InputError("--wait goes with the key of an item");
  const run = await runMeant(operator, flags.run);
  print(
    flags,
    await operator.call("abort", { run, by: person() }),
    `Run ${run} is stopped, and its work is kept. To carry on: pawl resume ${run}`,
  );
}

function question({ text, action }: InboxEntry): string {
  return `  ${oneLine(text)}${action ? `\n  ${actionText(action)}` : ""}`;
}

function actOf(
  act: PersonAct["act"],
  text: string | undefined,
  { ran, notRun, result, from, keepFiles, agent }: ActFlags,
): PersonAct {
  if (act === "answer") {
    if (text === undefined) throw new InputError("the answer is empty");
    return { act, text };
  }
  if (keepFiles && from === undefined) throw new InputError("--keep-files goes with --from");
  if (act === "retry") return { act, text, from, keepFiles, runs: agent };
  if (act !== "resolve") return { act, text };
  if (Boolean(ran) === Boolean(notRun))
    throw new InputError("find out whether the call took effect, then pass --ran or --not-run");
  if (notRun && result !== undefined) throw new InputError("a call that did not run has no --result");
  return { act, ran: Boolean(ran), text, result: result === undefined ? undefined : (parseJson(result) ?? result) };
}
