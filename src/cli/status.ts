import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import { stringify } from "../protocol/exact-json.js";
import { exitCodeOf, type Standing, summary } from "../views/terminal/status.js";
import { connect, type Printing, print, runMeant, type Subcommand, standingOf } from "./common.js";

const WATCH_MS = 1000;

export const subcommand: Subcommand = {
  flags: (command) => command.option("--watch", "keep showing it until the run has finished or stopped"),
  action: status,
};

async function status(run: string | undefined, flags: Printing & { watch?: boolean }): Promise<number> {
  const operator = connect();
  const current = await standingOf(operator, await runMeant(operator, run));
  if (flags.watch) return watch(operator, current, flags);
  print(flags, current, summary(current));
  return exitCodeOf(current);
}

/** Until the run has finished or stopped. One that waits for a person is watched on, since an answer may come. */
async function watch(operator: Operator, first: Standing, { json }: Printing): Promise<number> {
  const { Screen, frame, headline } = await import("../views/terminal/watch.js");
  const screen = process.stdout.isTTY && process.env.TERM !== "dumb" && !json ? new Screen(process.stdout) : undefined;
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop.abort());
  // In `pawl status --watch | head`, nobody is reading any more.
  process.stdout.once("error", () => stop.abort());
  let current = first;
  let shown = "";
  try {
    while (
      !stop.signal.aborted &&
      (current.following || current.status === "running" || current.status === "waiting")
    ) {
      const state = JSON.stringify([current.status, current.counts]);
      if (screen) screen.draw(frame(current));
      else if (state !== shown) console.log(json ? stringify(current) : headline(current));
      shown = state;
      await sleep(WATCH_MS, undefined, { signal: stop.signal }).catch(() => {});
      current = await standingOf(operator, current.run);
    }
  } finally {
    screen?.close();
  }
  console.log(json ? stringify(current) : summary(current));
  return exitCodeOf(current);
}
