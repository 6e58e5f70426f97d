import { cpus } from "node:os";

/** npm run bench [-- PART…]. Each figure is a ratio of two things that are measured in turns. */

const PARTS = ["gate", "profile", "engine", "scale", "ledger", "loop", "requests"];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : PARTS;
// This one needs a second checkout, so it runs only when it is named.
const known = [...PARTS, "release"];
if (chosen.some((part) => !known.includes(part))) throw new Error(`the parts are ${known.join(", ")}`);

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}. Times are medians.`);
for (const part of chosen) console.table(await (await import(`./${part}.js`)).default());
