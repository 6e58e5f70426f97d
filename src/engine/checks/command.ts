import type { Facts } from "../../procedure/expression/index.js";
import type { Command } from "../../procedure/model.js";
import { fill, joined, render, type Template } from "../../procedure/template.js";
import type { CommandOutcome, FinalCommand } from "../../protocol/events.js";
import { asText, type JsonObject } from "../../protocol/json.js";
import type { Decision } from "../item/decision.js";
import { type CheckFailure, failureOf } from "../item/failure.js";
import { folderOf } from "../item/state.js";
import type { CommandJob } from "../jobs.js";
import { clip } from "../messages/clip.js";
import { type Checker, unsettled } from "./checker.js";

const OUTPUT_SHOWN_MAX = 4000;
/** The shell's own codes for a command that it could not start. */
const NOT_RUNNABLE = [126, 127];

type Ran = CommandOutcome & { work: string };
type Prepared = Pick<FinalCommand, "run" | "env" | "seconds">;

export const command: Checker<"command"> = {
  test: (check, { decision, subject, facts }) =>
    commandFailure(unsettled(decision, subject) ?? runCommand(decision, check.command, facts), check.fails),
  asks({ command: { run }, fails }, facts) {
    const text = typeof run === "string" ? run.trim() : run.map((word) => render(word, facts)).join(" ");
    return `\`${text}\` must ${fails ? "fail" : "pass"} when Pawl runs it`;
  },
};

export function commandFailure(outcome: Ran | CheckFailure, fails: boolean): CheckFailure | undefined {
  if ("cause" in outcome) return outcome;
  const { exit, work } = outcome;
  const output = [outcome.stdout, outcome.stderr]
    .map((text) => text.trimEnd())
    .filter(Boolean)
    .join("\n");
  const detail = output ? `Output of \`${work}\`:\n${clip(output, OUTPUT_SHOWN_MAX)}` : undefined;
  if (NOT_RUNNABLE.includes(exit))
    return { kind: "error", code: "command", cause: `\`${work}\` could not be run (exit ${exit})`, detail };
  if ((exit !== 0) === fails) return undefined;
  if (fails)
    return {
      kind: "false",
      code: "command",
      cause: `Pawl ran \`${work}\`, which must fail here, and it passed`,
      detail,
    };
  return {
    kind: "false",
    code: "command",
    cause: `Pawl ran \`${work}\` and it exited ${exit}`,
    next: "fix what it reports, then try again",
    detail,
  };
}

/** Runs a command for a check, or with `step` for an `enter` step, whose outcome outlasts later edits. */
export function runCommand(decision: Decision, command: Command, facts: Facts, step?: string): Ran | CheckFailure {
  const prepared = prepareCommand(decision, command, facts);
  if ("cause" in prepared) return prepared;
  return runPrepared(
    decision,
    prepared,
    step ?? JSON.stringify([prepared.run, command.as]),
    command.as,
    step !== undefined,
  );
}

export function prepareCommand(decision: Decision, command: Command, facts: Facts): Prepared | CheckFailure {
  const run = typeof command.run === "string" ? command.run : fillWords(command.run, facts);
  if (typeof run === "object" && "cause" in run) return run;
  const env = {
    ...variables("ITEM", facts.item),
    ...variables("PARAM", facts.params),
    ...variables("ARG", facts.args ?? {}),
    PAWL_KEY: decision.item.key,
  };
  return { run, env, seconds: command.seconds };
}

export function runPrepared(
  decision: Decision,
  { run, env, seconds }: Prepared,
  id: string,
  as?: string,
  lasting = false,
): Ran | CheckFailure {
  const work = clip([run].flat().join(" "), 300);
  const answer = decision.ask(id, commandJob(decision, { run, env, seconds }), {
    fragile: !lasting,
    onAsk: () => decision.emit({ type: "work_asked", work }),
    onArrival: (arrived) =>
      decision.emit(
        "problem" in arrived
          ? { type: "work_failed", work, problem: arrived.problem }
          : { type: "command_ran", work, as, lasting, ...arrived.value },
      ),
  });
  return "problem" in answer
    ? { kind: "error", code: "command", cause: `\`${work}\` did not finish: ${answer.problem}` }
    : { ...answer.value, work };
}

export function commandJob(decision: Decision, { run, env, seconds }: Prepared): CommandJob {
  const copyOf = folderOf(decision.item) === null ? undefined : decision.config.workspace;
  return { kind: "command", cwd: decision.workspace, run, env, seconds, copyOf };
}

function fillWords(templates: readonly Template[], facts: Facts): string[] | CheckFailure {
  const texts: string[] = [];
  for (const template of templates) {
    const filled = fill(template, facts);
    if (!filled.ok) return failureOf(filled, "a template");
    texts.push(joined(filled.value));
  }
  return texts;
}

function variables(prefix: string, values: JsonObject): Record<string, string> {
  const nameOf = (key: string): string => `PAWL_${prefix}_${key.toUpperCase().replace(/[^A-Z0-9]+/g, "_")}`;
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [nameOf(key), asText(value ?? "")]));
}
