import type { Answers, CommandJob, Job } from "../engine/jobs.js";
import type { Servers } from "../mcp/upstream/servers.js";
import { askJudge, parseChoice, parseVerdict } from "../models/judge.js";
import { runCommand } from "../process/command.js";
import type { CallReport } from "../protocol/agent.js";
import type { CommandOutcome } from "../protocol/events.js";
import type { Env, ModelChoice, RunDefinition } from "../protocol/operator.js";
import type { Tokens } from "../protocol/price.js";
import { realPaths } from "../workspace/files.js";
import { hashFiles } from "../workspace/hashes.js";
import { worktreeEnv } from "../workspace/worktree-env.js";
import type { RunFiles } from "./files.js";

/** What jobs act on. */
export interface Surroundings {
  definition: RunDefinition;
  servers: Servers;
  files: RunFiles;
  env: Env;
  /** Takes the answer to a call that came after its timeout. */
  answered?(id: string, report: CallReport): Promise<unknown>;
  /** Counts the tokens of a judge. */
  used(choice: ModelChoice, tokens: Tokens): Promise<void>;
}

/** Systems refuse to start a program with a much longer variable. */
const VARIABLE_MAX = 32_000;

/** Carries out a job that reaches outside the daemon, for the item `key`. Throws if it has no answer. */
export async function perform(
  job: Exclude<Job, { kind: "settle" }>,
  key: string,
  world: Surroundings,
  signal: AbortSignal,
): Promise<Answers[Job["kind"]]> {
  switch (job.kind) {
    case "command":
    case "hash":
    case "resolve":
    case "call":
      return performOnAgentMachine(job, { ...world, directory: world.definition.directory }, signal);
    case "judge":
      return parseVerdict(await consult(job, world, signal));
    case "choose":
      return parseChoice(await consult(job, world, signal), job.count);
    default:
      return world.files.perform(job, key, signal);
  }
}

/** Carries out a job that has to be done on the agent's own machine. `directory` is the procedure's folder there. */
export async function performOnAgentMachine(
  job: Extract<Job, { kind: "command" | "hash" | "resolve" | "call" }>,
  world: Pick<Surroundings, "servers" | "env" | "answered"> & { directory: string },
  signal: AbortSignal,
): Promise<Answers[Job["kind"]]> {
  switch (job.kind) {
    case "command":
      return runJob(job, world.env, world.directory, signal);
    case "hash":
      return hashFiles(job.globs, job.cwd, world.env, job.known);
    case "resolve":
      return job.paths.map((path) => realPaths(path, job.cwd));
    case "call": {
      if (job.command) return runOnce(job.command, world);
      const { report, late } = await world.servers.call(job.tool, job.args, job);
      late?.then((answer) => answer && world.answered?.(job.id, answer)).catch(console.error);
      return report;
    }
  }
}

/** It is seen through, whatever becomes of its item, since ending it would only leave its outcome unknown. */
async function runOnce(job: CommandJob, { env, directory }: { env: Env; directory: string }): Promise<CallReport> {
  const outcome = await runJob(job, env, directory);
  const output = `${outcome.stdout}${outcome.stderr}`.trim();
  return outcome.exit === 0
    ? { result: outcome }
    : { result: null, error: `it exited ${outcome.exit}${output && `: ${output}`}` };
}

export function runJob(
  job: Job & { kind: "command" },
  given: Env,
  directory: string,
  signal?: AbortSignal,
): Promise<CommandOutcome> {
  const values = Object.entries(job.env).filter(([, value]) => value.length <= VARIABLE_MAX && !value.includes("\0"));
  const outer = job.copyOf === undefined ? given : worktreeEnv(given, job.copyOf, job.cwd);
  const env = { ...outer, ...Object.fromEntries(values), PAWL_PROCEDURE_DIR: directory };
  return runCommand(job.run, { cwd: job.cwd, env, seconds: job.seconds, signal });
}

async function consult(
  job: Job & { kind: "judge" | "choose" },
  { definition: { judge }, servers, env, used }: Surroundings,
  signal: AbortSignal,
): Promise<string> {
  const choice = job.model === undefined || job.model === judge?.model ? judge : { model: job.model };
  if (!choice) throw new Error("no model is set to judge: start the run with --judge PROVIDER/MODEL");
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error(`it timed out after ${job.seconds} s`)), job.seconds * 1000);
  signal.addEventListener("abort", () => deadline.abort());
  const count = (tokens: Tokens): Promise<void> => used(choice, tokens);
  return askJudge(choice, servers.secrets.hide(job.prompt), env, deadline.signal, count).finally(() =>
    clearTimeout(timer),
  );
}
