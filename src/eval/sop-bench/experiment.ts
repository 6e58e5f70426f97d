import { resolve } from "node:path";
import { parse, stringify } from "yaml";
import type { JsonObject } from "../../protocol/json.js";
import { shipped } from "../../protocol/shipped.js";
import type { Labels } from "../labels.js";
import { INPUTS, KEY, LABELS, readRows, readTask, type Task } from "./task.js";

export interface Experiment {
  /** The text of a procedure, which takes its items from `items`. */
  procedure: string;
  /** JSON: the accounts' ids alone. */
  items: string;
  labels: Labels;
}

/** A task folder as an evaluation. `own` is the text of a procedure whose guards stand in for those on order alone. */
export async function experimentOf(folder: string, own?: string): Promise<Experiment> {
  const task = readTask(folder);
  const accounts = await readRows(folder, INPUTS, Object.values(task.retrievals).flat());
  const answers = await readRows(folder, LABELS, [task.output]);
  const server = {
    command: process.execPath,
    args: [shipped("dist/eval/sop-bench/server.js"), resolve(folder)],
  };
  const guards = own === undefined ? orderOnly(task) : (parse(own, { merge: true }) as JsonObject);
  const [name = "referral"] = Object.keys(guards.servers ?? {});
  const output = { action: "last(calls.submit_decision).args.action" };
  return {
    procedure: stringify({
      ...guards,
      instructions: task.sop,
      items: { key: KEY },
      servers: { [name]: server },
      output,
    }),
    items: JSON.stringify(accounts.map(({ key }) => ({ [KEY]: key }))),
    labels: new Map(answers.map(({ key, data }) => [key, { action: data[task.output] ?? null }])),
  };
}

/** These guards read only which tools were called, for which account and in what order. The decision is the agent's. */
function orderOnly({ name, tools, retrievals }: Task): JsonObject {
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
