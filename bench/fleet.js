import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { startTemporal } from "../fleet/test/support/temporal.js";
import { workersFor } from "../fleet/test/support/workers.js";
import { scriptedModel } from "../test/support/model.js";
import { batch, row } from "./speed/support.js";

/** Four workers against one, with a scripted model that takes a second for each item. Then the most that gets through. */

const PROCEDURE = `
pawl: 1
name: spread
items: { from: items.txt }
states:
  work: { do: "Work on {{item.value}}.", next: [{ on: stop, to: done }] }
  done: { end: done }
`;
const ITEMS = 200;
const temporal = await startTemporal();

function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Milliseconds for the whole of `pawl run`, with the workers already waiting. */
async function pass({ items, machines, jobs, thinks }) {
  const box = batch(items, PROCEDURE);
  const model = await scriptedModel(() => sleep(thinks, { text: "Done." }));
  box.useModel(model);
  const workers = workersFor(box, temporal.address);
  try {
    await workers.startMany(machines, { jobs });
    const daemon = (await box.json("daemon", "start")).pid;
    const busy = () => [daemon, temporal.pid].map(cpuMs);
    const [began, before] = [performance.now(), busy()];
    const { code, err } = await box.pawl("run", "--agent", "openai/scripted", ...workers.flags);
    if (code !== 0 || model.requests.length !== items) throw new Error(`the run failed: ${err}`);
    const cpu = busy().map((ms, i) => ((ms - before[i]) / items).toFixed(1));
    return { cpu, whole: performance.now() - began, working: model.requests.at(-1).at - model.requests[0].at + thinks };
  } finally {
    await workers.close();
    model.close();
    await box.close();
  }
}

try {
  const one = await pass({ items: ITEMS, machines: 1, jobs: 1, thinks: 1000 });
  const four = await pass({ items: ITEMS, machines: 4, jobs: 1, thinks: 1000 });
  console.table([
    row("one worker / four, the whole command", one.whole, four.whole, { least: 3.5 }),
    row("the same, from the first model request to the last", one.working, four.working, { least: 3.5 }),
  ]);
  const { working, cpu } = await pass({ items: 1000, machines: 2, jobs: 8, thinks: 0 });
  console.log(`With a model that answers at once: ${(1e6 / working).toFixed(0)} items a second.`);
  console.log(`CPU time for an item: ${cpu[0]} ms in the daemon, and ${cpu[1]} ms in Temporal.`);
} finally {
  temporal.stop();
}
