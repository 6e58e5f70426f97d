import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { readTask } from "../dist/eval/sop-bench/task.js";
import { asArgument } from "../dist/protocol/arguments.js";
import { scriptedModel } from "../test/support/model.js";
import { sandbox } from "../test/support/sandbox.js";

/**
 * node bench/sop-bench.js FOLDER_OF_TASKS PYTHON runs each task of SOP-Bench under `pawl eval`. The model is scripted. It calls
 * every tool with the row's own cells, and then submits the row's labels, so every decision must be scored as correct.
 */

const ROWS = 3;
const [tasks, python] = process.argv.slice(2).map((path) => resolve(path));

function cell(text = "", schema = {}) {
  if (schema.type === "boolean") return /^true$/i.test(text);
  if (schema.type !== "array" && schema.type !== "object") return asArgument(text, schema);
  try {
    return JSON.parse(text.replaceAll("'", '"'));
  } catch {
    return schema.type === "array" ? [text] : {};
  }
}

function player({ key, rows, tools, outputs, referral }, tally) {
  return ({ body, results }) => {
    const told = body.messages[1].content;
    const row = rows.slice(0, ROWS).findLast((one) => told.includes(one[key]));
    const turn = body.messages.filter(({ role }) => role === "assistant").length;
    if (turn === 1)
      for (const { text } of results) tally[/^\w*(Error|Exception): /.test(text) ? "raised" : "answered"]++;
    const lookups = tools.map(({ name, inputSchema: { properties = {} } }) => [
      name,
      Object.fromEntries(Object.entries(properties).map(([field, schema]) => [field, cell(row[field], schema)])),
    ]);
    const decision = {
      [key]: row[key],
      ...Object.fromEntries(outputs.map(({ name, column }) => [name, row[column].trim()])),
    };
    const calls = [lookups, ...(referral ? [[["record_analysis", decision]]] : []), [["submit_decision", decision]]][
      turn
    ];
    return calls ? { calls } : { text: "Done." };
  };
}

const table = [];
for (const name of readdirSync(tasks)) {
  const folder = join(tasks, name);
  const task = readTask(folder);
  const tally = { answered: 0, raised: 0 };
  const [box, model] = [sandbox(), await scriptedModel(player(task, tally))];
  box.useModel(model);
  const flags = ["--sop-bench", folder, "--python", python, "--limit", String(ROWS), "--conditions", "item-loop,pawl"];
  const { code, out, err } = await box.pawl("eval", "--json", "--agent", "openai/scripted", ...flags);
  const correct = code === 0 ? JSON.parse(out).conditions.map((summary) => summary.correct.value) : [];
  table.push({
    name,
    rows: task.rows.length,
    labels: task.outputs.length,
    ...tally,
    correct: correct.join(" and ") || err.trim(),
  });
  if ((code !== 0 && !err.includes(folder)) || correct.some((share) => share < 1)) process.exitCode = 1;
  model.close();
  await box.close();
}
console.table(table);
