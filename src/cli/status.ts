import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import { stringify } from "../protocol/exact-json.js";
import type { ItemSummary, Status, TreeNode } from "../protocol/operator.js";
import { exitCodeOf, summary } from "../views/terminal/status.js";
import { connect, type Printing, print, runMeant, type Subcommand } from "./common.js";

const ITEMS_SHOWN_MAX = 20;
const WATCH_MS = 1000;

type Look = Status & { items: ItemSummary[]; plans: TreeNode[] };

export const subcommand: Subcommand = {
  flags: (command) => command.option("--watch", "keep showing it until the run has finished or stopped"),
  action: status,
};

async function status(run: string | undefined, flags: Printing & { watch?: boolean }): Promise<number> {
  const operator = connect();
  const current = await look(operator, await runMeant(operator, run));
  if (flags.watch) return watch(operator, current, flags);
  print(flags, current, summary(current, current.items, current.plans));
  return exitCodeOf(current);
}

async function look(operator: Operator, run: string): Promise<Look> {
  const current = await operator.call("status", { run });
  const items = await operator.call("itemSummaries", { run: current.run, limit: ITEMS_SHOWN_MAX });
  return { ...current, items, plans: await operator.call("trees", { run: current.run }) };
}

/** Until the run has finished or stopped. One that waits for a person is watched on, since an answer may come. */
async function watch(operator: Operator, first: Look, { json }: Printing): Promise<number> {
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
      const { upTo } = await operator.call("dispatch", { run: current.run });
      const state = JSON.stringify([current.status, current.counts]);
      if (screen) screen.draw(frame(current, upTo, summary(current, current.items, current.plans)));
      else if (state !== shown) console.log(json ? stringify(current) : headline(current, upTo));
      shown = state;
      await sleep(WATCH_MS, undefined, { signal: stop.signal }).catch(() => {});
      current = await look(operator, current.run);
    }
  } finally {
    screen?.close();
  }
  console.log(json ? stringify(current) : summary(current, current.items, current.plans));
  return exitCodeOf(current);
}
