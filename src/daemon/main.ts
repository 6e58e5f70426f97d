import { setTimeout as sleep } from "node:timers/promises";
import { findDaemon } from "../client/daemon.js";
import { keepHeapSmall } from "../process/heap.js";
import { messageOf } from "../protocol/errors.js";
import { startDaemon } from "./daemon.js";

/** The daemon's process. Commands start it with the state folder as its argument. */

const IDLE_SECONDS = 300;
const LOCK_TRIES = 200;

async function main(home: string): Promise<void> {
  const idleMs = (Number(process.env.PAWL_IDLE_SECONDS) || IDLE_SECONDS) * 1000;
  // Whoever has the lock is either starting, and will do, or stopping, and will let go.
  for (let tries = 0; tries < LOCK_TRIES && !(await findDaemon(home)); tries++) {
    const daemon = await startDaemon(home, idleMs);
    if (daemon) {
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, daemon.stop);
      process.send?.({ ready: true }, () => process.disconnect());
      keepHeapSmall();
      await daemon.stopped;
      return;
    }
    await sleep(25 + Math.random() * 50);
  }
}

// Its log is on the store's disk, and must not end it when that is full.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
process.on("unhandledRejection", (error) => console.error(error));
main(process.argv[2] ?? "").then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    if (process.connected) process.send?.({ problem: messageOf(error) }, () => process.exit(1));
    else process.exit(1);
  },
);
