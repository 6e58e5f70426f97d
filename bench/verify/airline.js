import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { ROOT, sandbox } from "../../test/support/sandbox.js";

/** Replays τ-bench's airline conversations, and sets what is flagged beside the benchmark's own verdicts. */
export async function airline(file) {
  const records = JSON.parse(readFileSync(file, "utf8"));
  const box = sandbox();
  const results = await box.json("replay", join(ROOT, "examples/airline"), resolve(file)).finally(box.close);
  const rows = records.map((record, i) => ({ ...record, ...results[i] }));
  for (const [name, reward] of [
    ["failed", 0],
    ["successful", 1],
  ]) {
    const all = rows.filter((row) => row.reward === reward);
    const flagged = all.filter(({ refusals }) => refusals.length > 0);
    console.log(`${flagged.length} of ${all.length} ${name} conversations are flagged.`);
    for (const { task_id, trial, refusals } of reward === 1 ? flagged : [])
      for (const { rule, reason } of refusals) console.log(`  task ${task_id}, trial ${trial}: ${rule}: ${reason}`);
  }
}
