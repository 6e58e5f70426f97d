import type { Operator } from "../client/operator.js";
import { type Agents, runWith } from "../fleet/agents.js";
import { bareName } from "../procedure/tools.js";
import { keepHeapSmall } from "../process/heap.js";
import type { Dispatch, Launch } from "../protocol/events.js";
import type { Briefing, RunAccess } from "../protocol/operator.js";
import type { Outcome } from "../runner/runner.js";
import { Progress } from "../views/terminal/progress.js";
import { resultsTable, writeResults } from "../views/terminal/results.js";
import { exitCodeOf, summary } from "../views/terminal/status.js";
import { allResults, onTerminal, type Printing, print, standingOf, warn } from "./common.js";
import type { LaunchFlags } from "./launch.js";
import { Questions } from "./questions.js";
import { stopOnSignals } from "./signals.js";

/** What `run` and `resume` share: driving an open run in front of the user. */

export interface DriveFlags extends Printing {
  out?: string;
  follow?: boolean;
  /** In seconds. */
  poll?: number;
}

export function follows({ follow, poll }: DriveFlags): Pick<Dispatch, "follow"> {
  return follow || poll ? { follow: true } : {};
}

/** What the flags leave out is as in `defaults`. With no `launch`, the run has an agent of its own. */
export function dispatchOf(
  flags: LaunchFlags & DriveFlags,
  defaults: Pick<Dispatch, "fresh" | "contextTokens">,
  launch?: Launch,
): Dispatch {
  return {
    fresh: flags.fresh ?? defaults.fresh,
    upTo: flags.limit ?? null,
    contextTokens: flags.contextTokens ?? defaults.contextTokens,
    ...follows(flags),
    runner: launch ? { pid: process.pid, launch } : null,
  };
}

const ROWS_SHOWN_MAX = 40;

export async function drive(
  operator: Operator,
  access: RunAccess,
  driver: Agents,
  dispatch: Dispatch,
  flags: DriveFlags,
): Promise<number> {
  const { fatal, broken } = await oversee(operator, access, driver, dispatch, flags);
  const code = await conclude(operator, access.run, flags);
  if (fatal) console.error(`pawl: ${fatal}`);
  if (fatal) return 2;
  return broken && dispatch.follow ? 4 : code;
}

/** Has the agents work, with progress and questions on the terminal, until nothing is left to hand out. */
export async function oversee(
  operator: Operator,
  access: RunAccess,
  driver: Agents,
  dispatch: Dispatch,
  flags: DriveFlags,
): Promise<Outcome> {
  const { run } = access;
  const stop = stopOnSignals();
  if (dispatch.follow) keepHeapSmall();
  const briefing = await operator.call("briefing", { run });
  (flags.json ? console.error : console.log)(preamble(run, briefing, driver, dispatch));
  for (const warning of sessionWarnings(briefing, dispatch)) warn(warning);

  const progress = new Progress(process.stderr);
  const questions = onTerminal(flags) ? new Questions(operator, run, progress, stop.interrupt) : undefined;
  const over = new AbortController();
  const seconds = flags.poll;
  if (seconds)
    void import("./poll.js").then(({ poll }) =>
      poll(operator, run, seconds, over.signal, (text) => progress.say(text)),
    );
  const running = runWith(driver, {
    operator,
    access,
    briefing,
    jobs: dispatch.runner?.launch.jobs ?? 1,
    say: (text) => progress.say(text),
    env: process.env,
    signal: stop.signal,
    onProgress(latest) {
      progress.update(latest);
      if (latest.asking > 0 || questions?.open) questions?.look().catch(() => {});
    },
    expectsAnswer: async () => (await questions?.look()) ?? false,
  });
  return running.finally(() => {
    over.abort();
    questions?.close();
    progress.hide();
  });
}

/** Writes `--out`, and prints the table of outcomes and the summary. Returns the exit code. */
export async function conclude(operator: Operator, run: string, flags: DriveFlags): Promise<number> {
  const [status, results] = await Promise.all([standingOf(operator, run), allResults(operator, run)]);
  if (flags.out) await writeResults(flags.out, results);
  const started = results.filter((result) => result.status !== "pending");
  const cut = started.length - ROWS_SHOWN_MAX;
  // In a long table, the rows that need a look come before the cut.
  if (cut > 0) started.sort((a, b) => Number(a.status === "done") - Number(b.status === "done"));
  const more = cut > 0 ? `\n${cut} more rows: pawl results ${run}` : "";
  const table = started.length > 0 ? `\n${resultsTable(started.slice(0, ROWS_SHOWN_MAX))}${more}\n` : "";
  print(flags, status, `${table}\n${summary(status)}${flags.out ? `\nResults are in ${flags.out}.` : ""}`);
  return exitCodeOf(status);
}

/** A worker runs several contexts on its one set of servers, whatever `--jobs` says. */
function sessionWarnings({ unbound }: Briefing, { runner }: Dispatch): string[] {
  if ((runner?.launch.jobs ?? 1) === 1 && !runner?.launch.fleet) return [];
  return unbound.map((tool) => {
    const [server] = tool.split(".");
    return (
      `the jobs share one session of server "${server}", and its irreversible tool ${bareName(tool)} has no \`bind\`. ` +
      "If the server remembers what was last opened, the call may act on another job's item.\n" +
      `  fix: set \`session: context\` on "${server}", or \`bind\` the argument that names the item`
    );
  });
}

function preamble(
  run: string,
  briefing: Briefing,
  driver: Agents,
  { fresh, upTo, runner, contextTokens, follow }: Dispatch,
): string {
  const granted = briefing.builtIn.filter((tool) => driver.offers.includes(tool));
  const lacking = briefing.builtIn.filter((tool) => !granted.includes(tool));
  const contexts =
    fresh === 0 ? "one context for all items" : `a fresh context for every ${fresh === 1 ? "item" : `${fresh} items`}`;
  const jobs = runner?.launch.jobs ?? 1;
  const pace = [
    runner?.launch.agent,
    runner?.launch.fleet && "on workers",
    jobs > 1 && `${jobs} at once`,
    briefing.apart ? "a fresh context for every attempt" : contexts,
    contextTokens && `renewed past ${contextTokens} tokens`,
  ];
  const escalate = runner?.launch.escalate;
  const others = [
    briefing.agents.length > 0 && `${briefing.agents.join(", ")} where a state names it`,
    escalate && `${escalate} for later attempts`,
  ].filter(Boolean);
  const crowded =
    (jobs > 1 || runner?.launch.fleet) && briefing.sharesFiles
      ? " (shared: agents can overwrite each other's edits, unless the procedure has `workspace: isolated`)"
      : "";
  return [
    `Run        ${run}${upTo === null ? "" : `, the first ${upTo} items`}${follow ? ", which stays up for new items until it is stopped" : ""}`,
    `Agent      ${pace.filter(Boolean).join(", ")}${driver.priced ? "" : " (pass --price to see cost)"}`,
    ...(others.length > 0 ? [`           ${others.join("; ")}`] : []),
    `Workspace  ${briefing.workspace}${crowded}`,
    `Tools      ${[...granted, ...briefing.proxied].join(", ") || "only Pawl's own"}${lacking.length > 0 ? ` (this agent has no ${lacking.join(" or ")})` : ""}`,
    `Limits     ${briefing.limits.join("\n           ")}`,
  ].join("\n");
}
