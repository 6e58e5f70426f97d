import { killUnderLoad } from "../../test/faults/kills.js";

/** node bench/faults/kills.js [KILLS] */
const kills = Number(process.argv[2] ?? 200);
const found = await killUnderLoad(kills);
console.table({ kills, ...found });
if (found.lost > 0 || found.paidTwice > 0 || found.done !== found.payments || !found.intact) process.exitCode = 1;
