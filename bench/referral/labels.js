import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sandbox } from "../../test/support/sandbox.js";
import { RETRIEVALS, readAccounts } from "./task.js";

/** Holds scored.yaml against the task's labels: for each account it must refuse every action but the labelled one. */
const folder = process.argv[2];
if (!folder) {
  console.error("usage: node bench/referral/labels.js PATH/TO/referral_abuse_detection_v2");
  process.exit(2);
}
const ACTIONS = [
  "No Action",
  "Warning Issued",
  "Temporary Suspension",
  "Account Closure",
  "Permanent Account Closure",
  "Manual Review Required",
  "Inconclusive",
];

const scenarios = [...readAccounts(join(folder, "test_set_with_outputs.csv"))].map(([account_id, row]) => {
  const label = row.final_decision;
  const lookups = Object.entries(RETRIEVALS).map(([call, columns]) => ({
    call,
    args: { account_id },
    result: Object.fromEntries(columns.split(" ").map((name) => [name, row[name]])),
  }));
  const only = (call) => [
    ...ACTIONS.filter((action) => action !== label).map((action) => ({
      call,
      args: { account_id, action },
      refused: true,
    })),
    { call, args: { account_id, action: label } },
  ];
  const steps = [...lookups, ...only("record_analysis"), ...only("submit_decision")];
  return { name: account_id, item: { value: account_id }, steps, status: "done", output: { action: label } };
});

const text = readFileSync(new URL("scored.yaml", import.meta.url), "utf8");
const box = sandbox({ "procedure.yaml": text, "sop.txt": "", "procedure.test.yaml": JSON.stringify({ scenarios }) });
const report = await box.json("test").finally(box.close);
const failed = report.scenarios.filter(({ problem }) => problem);
for (const { name, problem } of failed) console.log(`${name}: ${problem}`);
console.log(
  `${text.trimEnd().split("\n").length} lines; ${report.scenarios.length - failed.length} of ${scenarios.length} labels agree.`,
);
process.exitCode = failed.length > 0 ? 1 : 0;
