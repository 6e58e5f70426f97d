import { DESK_PLANTS, simulateDesk } from "../../test/faults/simulation/desk.js";
import { FOLDER_PLANTS, simulateFolders } from "../../test/faults/simulation/folders.js";
import { PLANTS, simulate } from "../../test/faults/simulation/simulate.js";

/** node bench/faults/simulate.js [SCHEDULES] [FIRST SEED], or with `plants` to see each planted fault found. */

const STRIDE = 1000;
/** A schedule on a real folder costs as much as hundreds in memory, so each stride has only this many. */
const FOLDERS = 2;
const DESKS = 100;
const [what = "100000", first = "1"] = process.argv.slice(2);

if (what === "plants") {
  for (const [name, plant] of Object.entries(PLANTS)) showFound(name, await simulate({ count: STRIDE, plant }));
  for (const [name, plant] of Object.entries(FOLDER_PLANTS))
    showFound(name, await simulateFolders({ count: 20, plant }));
  for (const [name, plant] of Object.entries(DESK_PLANTS))
    showFound(name, await simulateDesk({ count: STRIDE, plant }));
} else {
  const tally = {};
  const end = Number(first) + Number(what);
  for (let from = Number(first); from < end && !process.exitCode; from += STRIDE) {
    const broken =
      (await simulate({ from, count: Math.min(STRIDE, end - from), tally })).broken ??
      (await simulateDesk({ from, count: DESKS, tally })).broken ??
      (await simulateFolders({ from, count: FOLDERS, tally })).broken;
    if (broken) {
      console.error(`Seed ${broken.seed}:`, broken.error);
      process.exitCode = 1;
    } else console.error(`${tally.schedules} schedules`);
  }
  console.table(tally);
}

function showFound(name, { broken }) {
  console.log(`${name}: ${broken ? `seed ${broken.seed}, ${broken.error.message.split("\n")[0]}` : "NOT FOUND"}`);
  if (!broken) process.exitCode = 1;
}
