import type { Answers, Job } from "../engine/jobs.js";
import { askJudge } from "../models/judge.js";
import type { Usage } from "../protocol/agent.js";
import type { Env, RunDefinition } from "../protocol/operator.js";
import { runCommand } from "../workspace/command.js";
import { hashFiles, realPaths } from "../workspace/files.js";
import type { Servers } from "./servers.js";

/** What jobs act on. */
export interface Surroundings {
  definition: RunDefinition;
  servers: Servers;
  env: Env;
  used(usage: Usage): void;
}

/** Systems refuse to start a program with a much longer variable. */
const VARIABLE_MAX = 32_000;

/** Carries out a job that reaches outside the daemon. Throws if it has no answer. */
export async function perform(
  job: Exclude<Job, { kind: "settle" }>,
  world: Surroundings,
  signal: AbortSignal,
): Promise<Answers[Job["kind"]]> {
  const { workspace, directory, judge } = world.definition;
  switch (job.kind) {
    case "command": {
      const values = Object.entries(job.env).filter(
        ([, value]) => value.length <= VARIABLE_MAX && !value.includes("\0"),
      );
      const env = { ...world.env, ...Object.fromEntries(values), PAWL_PROCEDURE_DIR: directory };
      return runCommand(job.run, { cwd: workspace, env, seconds: job.seconds, signal });
    }
    case "hash":
      return hashFiles(job.globs, workspace);
    case "resolve":
      return job.paths.map((path) => realPaths(path, job.cwd));
    case "call":
      return (await world.servers.call(job.tool, job.args)).report;
    case "judge": {
      const choice = job.model === undefined || job.model === judge?.model ? judge : { model: job.model };
      if (!choice) throw new Error("no model is set to judge: start the run with --judge PROVIDER/MODEL");
      const deadline = new AbortController();
      const timer = setTimeout(
        () => deadline.abort(new Error(`it timed out after ${job.seconds} s`)),
        job.seconds * 1000,
      );
      signal.addEventListener("abort", () => deadline.abort());
      return askJudge(choice, job.prompt, world.env, deadline.signal, world.used).finally(() => clearTimeout(timer));
    }
  }
}
