import type { Tool } from "@modelcontextprotocol/server";
import { asText, type JsonObject } from "../../protocol/json.js";
import { type Outcome, serveTools } from "../serve.js";
import { pythonTools } from "./python.js";
import { type Referral, referralTools } from "./referral.js";
import { readTask } from "./task.js";

/** A program: `server.js FOLDER [PYTHON]` serves a task's tools on stdio. With no Python it is a referral task. */

const [folder = ".", python] = process.argv.slice(2);
const { tools, key, outputs, rows, referral } = readTask(folder);
const theirs = python ? await pythonTools(python, folder) : undefined;
const call = theirs?.call ?? referralTools(folder, referral as Referral);
const keys = new Set(rows.map((row) => row[key]?.trim()));
process.stdin.on("end", () => theirs?.close());

const properties = outputs.map(({ name, values }) => [name, { type: "string", enum: values }]);
const inputSchema = {
  type: "object",
  properties: { [key]: { type: "string" }, ...Object.fromEntries(properties) },
  required: [key, ...outputs.map(({ name }) => name)],
};
/** The benchmark takes a decision from the last message. A batch needs a call for each one. */
const ADDED = referral
  ? {
      record_analysis: "Records the action that your analysis of an account arrives at",
      submit_decision: "Submits the final action for an account. It can't be undone",
    }
  : { submit_decision: "Submits the final output of the procedure. It can't be undone" };

function decide(tool: string, args: JsonObject): Outcome {
  const id = asText(args[key] ?? null);
  if (!keys.has(id)) return { said: `There is no ${key.replace(/_id$/, "")} ${id}.`, failed: true };
  const wrong = outputs.find(({ name, values }) => values && !values.includes(asText(args[name] ?? "")));
  if (wrong) return { said: `The ${wrong.name} must be one of: ${wrong.values?.join(", ")}.`, failed: true };
  return { said: tool === "record_analysis" ? "Recorded." : "Submitted." };
}

const added = Object.entries(ADDED).map(([name, description]) => ({ name, description, inputSchema }));
await serveTools("sop-bench", [...tools, ...added] as Tool[], (tool, args) =>
  Object.hasOwn(ADDED, tool) ? decide(tool, args) : call(tool, args),
);
