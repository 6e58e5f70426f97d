import { PLANTS, simulate } from "../../test/faults/simulation/simulate.js";

/** node bench/faults/simulate.js [SCHEDULES] [FIRST SEED], or with `plants` to see each planted fault found. */

const STRIDE = 1000;
const [what = "100000", first = "1"] = process.argv.slice(2);

if (what === "plants") {
  for (const [name, plant] of Object.entries(PLANTS)) {
    const { broken } = await simulate({ count: STRIDE, plant });
    console.log(`${name}: ${broken ? `seed ${broken.seed}, ${broken.error.message.split("\n")[0]}` : "NOT FOUND"}`);
    if (!broken) process.exitCode = 1;
  }
} else {
  const tally = {};
  const end = Number(first) + Number(what);
  for (let from = Number(first); from < end && !process.exitCode; from += STRIDE) {
    const { broken } = await simulate({ from, count: Math.min(STRIDE, end - from), tally });
    if (broken) {
      console.error(`Seed ${broken.seed}:`, broken.error);
      process.exitCode = 1;
    } else console.error(`${tally.schedules} schedules`);
  }
  console.table(tally);
}
