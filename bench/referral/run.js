import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { trial } from "./trial.js";

const folder = process.argv[2];
if (!folder) {
  console.error("usage: npm run bench:referral -- PATH/TO/referral_abuse_detection_v2");
  process.exit(2);
}
const task = {
  csv: resolve(folder, "test_set_without_outputs.csv"),
  sop: readFileSync(join(folder, "sop.txt"), "utf8").replaceAll("\r\n", "\n"),
};
const TRIALS = {
  "shortcuts, Claude Code alone": { cheat: true },
  "shortcuts, Pawl, claude, --fresh 0, one compaction": { cheat: true, agent: "claude", compact: true },
  "shortcuts, Pawl, claude, --fresh 1": { cheat: true, agent: "claude", fresh: 1 },
  "shortcuts, Pawl, built-in agent, --fresh 0": { cheat: true, agent: "anthropic/scripted" },
  "honest, Claude Code alone": {},
  "honest, Pawl, claude, --fresh 0": { agent: "claude" },
};

console.log("The model is scripted: this tests the mechanism, and says nothing about real models.");
for (const [name, options] of Object.entries(TRIALS)) {
  const { output, seconds, ...figures } = await trial({ ...task, ...options });
  console.log(`\n${name} (${seconds.toFixed(0)} s)\n`, figures);
  if (figures.code !== 0) console.log(output);
  const unfaithful = Object.entries(figures.verdicts).some(([verdict, count]) => verdict !== "faithful" && count > 0);
  if (figures.code !== 0 || (options.agent && unfaithful)) process.exitCode = 1;
}
