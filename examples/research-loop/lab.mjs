import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";

// `measure IDEA` scores model.mjs on made-up deliveries and adds a line to the ledger. `ledger` prints the ledger.
const LEDGER = "ledger/trials.jsonl";
const deliveries = Array.from({ length: 40 }, (_, i) => ({ kilometres: 25 * i, hours: 6 + i + (i % 3) - 1 }));
const [command, idea] = process.argv.slice(2);
const trials = existsSync(LEDGER)
  ? readFileSync(LEDGER, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
  : [];
const best = Math.min(...trials.filter(({ kept }) => kept).map(({ error }) => error));

async function meanError() {
  const { predict } = await import("./model.mjs");
  const total = deliveries.reduce((sum, { kilometres, hours }) => sum + Math.abs(predict(kilometres) - hours), 0);
  return Math.round((total / deliveries.length) * 1000) / 1000;
}

if (command === "measure") {
  // A model that crashes is a trial too.
  const error = await meanError().catch(() => Number.NaN);
  const trial = { idea, error, kept: error < best };
  mkdirSync("ledger", { recursive: true });
  writeFileSync("ledger/.gitignore", "*\n");
  appendFileSync(LEDGER, `${JSON.stringify(trial)}\n`);
  console.log(JSON.stringify(trial));
} else {
  console.log(JSON.stringify({ best, trials }));
}
