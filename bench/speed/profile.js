import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../test/support/sandbox.js";
import { agentOf, batch, median } from "./support.js";

/** Where the daemon's time goes in a gate request. */

const [WARM_UP, ITEMS] = [3000, 1000];
const PARTS = [
  "reading and validating the request",
  "deciding",
  "masking secrets",
  "serialising, and the SQLite append",
  "bookkeeping, and sending the reply",
];

export default async function profile() {
  const box = batch(WARM_UP + ITEMS + 1);
  mkdirSync(box.env.PAWL_HOME);
  const daemon = box.spawn(process.execPath, [join(ROOT, "bench/speed/timed-daemon.js"), box.env.PAWL_HOME]);
  try {
    await once(daemon.child.stderr, "data");
    await agentOf(await box.json("start")).work(WARM_UP + ITEMS);
  } finally {
    await box.close();
  }
  const requests = JSON.parse((await daemon.done).out).slice(-3 * ITEMS);
  if (requests.some((marks) => marks.length !== PARTS.length + 1)) throw new Error("the timers miss a part");
  return PARTS.map((part, i) => ({
    part,
    µs: Math.round(1000 * median(requests.map((marks) => marks[i + 1] - marks[i]))),
  }));
}
