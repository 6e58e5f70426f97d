import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { parse, stringify } from "yaml";
import type { ProcedureSyntax } from "../../procedure/syntax.js";
import { anchored } from "../../process/spawn.js";
import { InputError } from "../../protocol/errors.js";
import { type JsonObject, valueAt } from "../../protocol/json.js";
import { shipped } from "../../protocol/shipped.js";
import type { Labels } from "../labels.js";
import { pythonTools } from "./python.js";
import { KEY, type Referral, referralTools } from "./referral.js";
import { type Row, readFile } from "./rows.js";
import { readTask, type Task } from "./task.js";

export interface Experiment {
  /** The text of a procedure, which takes its items from `items`. */
  procedure: string;
  /** JSON: each row's inputs alone. */
  items: string;
  labels: Labels;
  sop: string;
}

export interface ExperimentOptions {
  /** A procedure whose guards stand in for the default ones. */
  own?: { file: string; text: string };
  /** The folder that the procedure will be saved in. */
  out: string;
  python?: string;
  say(text: string): void;
}

/** A task folder as an evaluation. */
export async function experimentOf(folder: string, options: ExperimentOptions): Promise<Experiment> {
  const task = readTask(folder);
  const { key, inputs, outputs, rows, referral, sop } = task;
  const python = await pythonFor(folder, task, options);
  const server = {
    command: process.execPath,
    args: [shipped("dist/eval/sop-bench/server.js"), resolve(folder), ...(python ? [python] : [])],
  };
  const guards: Partial<ProcedureSyntax> = options.own
    ? moved(options.own, options.out)
    : referral
      ? orderOnly(task, referral)
      : onceOnly(task);
  const [name = referral ? "referral" : "task"] = Object.keys(guards.servers ?? {});
  const output = outputs.map(({ name }) => [name, `last(calls.submit_decision).args[${JSON.stringify(name)}]`]);
  const cell = (row: Row, column: string): string => row[column]?.trim() ?? "";
  const itemOf = (row: Row): Row => Object.fromEntries(inputs.map((column) => [column, cell(row, column)]));
  const labelOf = (row: Row): Row => Object.fromEntries(outputs.map(({ name, column }) => [name, cell(row, column)]));
  return {
    procedure: stringify({
      ...guards,
      // A procedure that hands out the SOP step by step says so with empty instructions.
      instructions: guards.instructions === "" ? "" : sop,
      items: { types: valueAt(guards as JsonObject, "items.types"), key },
      servers: { [name]: server },
      output: Object.fromEntries(output),
    }),
    items: JSON.stringify(rows.map(itemOf)),
    labels: new Map(rows.map((row) => [cell(row, key), labelOf(row)])),
    sop,
  };
}

/** The Python that loads the task's tools. Undefined if a referral task is to be served without one. */
async function pythonFor(
  folder: string,
  { referral, tools }: Task,
  { python, say }: ExperimentOptions,
): Promise<string | undefined> {
  const program = anchored(python) ?? "python3";
  try {
    if (!existsSync(join(folder, "tools.py")))
      throw new InputError(`${folder} is not a whole SOP-Bench task folder: it has no tools.py`);
    (await pythonTools(program, folder)).close();
    const code = readFile(folder, "tools.py");
    const absent = tools.map(({ name }) => name).filter((name) => !code.includes(name));
    const mismatch = `${join(folder, "toolspecs.json")} offers ${absent.join(", ")}, which tools.py doesn't have`;
    if (absent.length > 0 && absent.length === tools.length) throw new InputError(mismatch);
    if (absent.length > 0) say(`pawl: warning: ${mismatch}`);
    return program;
  } catch (error) {
    if (!referral || python !== undefined || !(error instanceof InputError)) throw error;
    referralTools(folder, referral);
    say(`Pawl serves this task's tools itself, since ${error.message}`);
    return undefined;
  }
}

/** With the paths of its children as they are from `out`. */
function moved({ file, text }: NonNullable<ExperimentOptions["own"]>, out: string): Partial<ProcedureSyntax> {
  const syntax = parse(text, { merge: true }) as ProcedureSyntax;
  for (const step of new Set(Object.values(syntax.states).flatMap(({ each, best_of }) => each ?? best_of ?? [])))
    step.procedure = relative(resolve(out), resolve(dirname(file), step.procedure)).replaceAll("\\", "/");
  return syntax;
}

/** A task's files don't say which calls a row needs. So these guards only hold the agent to one row, and to one decision. */
function onceOnly({ name, key, inputs, tools }: Task): JsonObject {
  const field = (column: string): string => `item[${JSON.stringify(column)}]`;
  const naming = tools.filter(({ inputSchema }) => valueAt(inputSchema, `properties.${key}`));
  const bind = { [key]: field(key) };
  const shown = inputs.map((column) => `${column}: {{${field(column)}}}`).join("\n");
  return {
    pawl: 1,
    name,
    tools: {
      ...Object.fromEntries(naming.map((tool) => [tool.name, { bind }])),
      submit_decision: { bind, irreversible: true, limits: { calls: 1 } },
    },
    states: {
      work: {
        do: `Follow the procedure for this row, and submit its output.\n${shown}`,
        allow: [...tools.map((tool) => tool.name), "submit_decision"],
        next: [{ to: "done", require: [{ called: ["submit_decision"] }] }],
      },
      done: { end: "done" },
    },
  };
}

/** These guards read only which tools were called, for which account and in what order. The decision is the agent's. */
function orderOnly({ name, tools }: Task, { retrievals }: Referral): JsonObject {
  const onward = (to: string, ...called: string[]): JsonObject[] => [{ to, require: [{ called }] }];
  return {
    pawl: 1,
    name,
    let: {
      recorded_action: "last(calls.record_analysis).args.action",
      // Empty in the baselines' task, which is written before any call.
      recap: `size(calls.record_analysis) == 0 ? "" : ', "' + string(recorded_action) + '"'`,
    },
    tools: {
      "referral.*": { bind: { [KEY]: `item.${KEY}` } },
      submit_decision: {
        irreversible: true,
        limits: { calls: 1 },
        require: [
          {
            that: "args.action == recorded_action",
            message: 'Change it to action="{{recorded_action}}", which you recorded.',
          },
        ],
      },
    },
    allow: tools.map((tool) => tool.name),
    states: {
      investigate: {
        do: `Retrieve the records of account {{item.${KEY}}}.`,
        next: onward("analyse", ...Object.keys(retrievals)),
      },
      analyse: {
        do: "Score the account by the procedure, and record the action that it gives.",
        allow: ["record_analysis"],
        next: onward("decide", "record_analysis"),
      },
      decide: {
        do: "Submit the action that you recorded{{recap}}.",
        allow: ["record_analysis", "submit_decision"],
        next: onward("done", "submit_decision"),
      },
      done: { end: "done" },
    },
  };
}
