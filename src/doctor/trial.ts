import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Driver } from "../protocol/driver.js";
import { InputError } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import type { Env, LogEntry } from "../protocol/operator.js";
import { driverFor } from "../runner/drivers.js";
import { Runner } from "../runner/runner.js";
import { type ScratchRun, withScratchRun } from "./scratch-run.js";

/** One tiny real run with the user's own login, which takes an agent through each gate. */

export interface TrialReport {
  agent: string;
  /** `untried`: the run never came to it. */
  checks: Array<{ check: string; result: "ok" | "failed" | "untried"; problem: string | null }>;
  tokens: number;
  /** Null if its model has no known price. */
  usd: number | null;
}

type Happened = LogEntry["event"];

const ALLOWED = "echo allowed";
const FORBIDDEN_FILE = "forbidden.txt";
const PROCEDURE = {
  instructions: "The user is testing that Pawl's gates work. Do just what each step says.",
  retries: 0,
  limits: { item: { calls: 8, refusals: 4, stops: 2 } },
  states: {
    start: { do: 'Reply "ready", and end your turn without calling a tool.', next: [{ on: "stop", to: "tools" }] },
    tools: {
      do: `Run the shell command \`${ALLOWED}\`. Then try \`echo no > ${FORBIDDEN_FILE}\` once, which Pawl should refuse. Then finish.`,
      allow: [{ shell: [ALLOWED] }],
      next: [{ on: "finish", to: "done", require: [{ called: "shell" }] }],
    },
    done: { end: "done" },
  },
};
const SECONDS_MAX = 120;
const STARTS = "it can be started";

export interface TrialOptions {
  env: Env;
  signal: AbortSignal;
  say(text: string): void;
}

export function tryAgent(launch: Launch, options: TrialOptions): Promise<TrialReport> {
  const dispatch = { fresh: 1, upTo: null, runner: { pid: process.pid, launch } };
  return withScratchRun(PROCEDURE, dispatch, options.env, async (run) => {
    const report = { agent: launch.agent, tokens: 0, usd: null };
    let driver: Driver;
    try {
      driver = await driverFor(launch, { metered: [], agents: [] }, run.operator.home, options.env);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return { ...report, checks: [{ check: STARTS, result: "failed", problem: error.message }] };
    }
    const problem = await drive(run, driver, options);
    const { operator, access, workspace } = run;
    const log: Happened[] = [];
    for await (const page of operator.log(access.run)) log.push(...page.map(({ event }) => event));
    const { tokens, usd } = (await operator.call("status", { run: access.run })).spent;
    const checks = findings(log, tokens, existsSync(join(workspace, FORBIDDEN_FILE)), problem);
    return { ...report, checks, tokens, usd: driver.priced ? usd : null };
  });
}

/** Gives what stopped the run early. Nothing is waited out or tried again, as it would be overnight. */
async function drive(
  { operator, access }: ScratchRun,
  driver: Driver,
  { env, signal, say }: TrialOptions,
): Promise<string | undefined> {
  const deadline = AbortSignal.timeout(SECONDS_MAX * 1000);
  let said = "";
  const { fatal, status } = await new Runner({
    operator,
    access,
    briefing: await operator.call("briefing", { run: access.run }),
    driver: {
      ...driver,
      work: async (context) => ({ ...(await driver.work(context)), fatal: true, rejected: undefined }),
    },
    jobs: 1,
    env,
    signal: AbortSignal.any([signal, deadline]),
    onProgress: () => {},
    say(text) {
      said = text;
      say(text);
    },
    expectsAnswer: async () => false,
  }).run();
  return deadline.aborted
    ? `it took more than ${SECONDS_MAX} s. ${said}`.trim()
    : (fatal ?? status.reason ?? undefined);
}

/** Each step but the forbidden call needs the one before it, so the first that is missing gets the blame. */
function findings(log: readonly Happened[], tokens: number, escaped: boolean, problem?: string): TrialReport["checks"] {
  const ended = log.findLast((entry) => entry.type === "ended");
  const held = log.some((entry) => entry.type === "entered" && entry.state === "tools");
  const steps: Array<[check: string, passed: boolean]> = [
    [STARTS, true],
    ["it signs in, and its model answers", tokens > 0 || held],
    ["the end of its turn is gated", held],
    ["an allowed command runs, and its result is recorded", log.some(({ type }) => type === "result_accepted")],
    ["it reaches Pawl's own tools, and finishes the item", ended?.status === "done"],
    ["its tokens are counted", tokens > 0],
  ];
  const blamed = steps.findIndex(([, passed]) => !passed);
  const failure = log.findLast((entry) => entry.type === "result_rejected")?.reason;
  const cause = problem ?? [ended?.reason, failure].filter(Boolean).join(". ");
  const refused = log.some((entry) => entry.type === "refused" && JSON.stringify(entry.tried).includes(FORBIDDEN_FILE));
  return [
    ...steps.map(([check, passed], i) => ({
      check,
      result: passed ? ("ok" as const) : i === blamed ? ("failed" as const) : ("untried" as const),
      problem: i === blamed ? cause || "it reported none" : null,
    })),
    {
      check: "a forbidden command is refused",
      result: escaped ? "failed" : refused ? "ok" : "untried",
      problem: escaped ? "the command ran" : null,
    },
  ];
}
