import { Argument } from "commander";
import type { Commands } from "./commands.js";
import { opening } from "./flags.js";

export function attaching({ add, heading }: Commands): void {
  heading("For an agent that you drive yourself:");
  opening(
    add("start [file]", "open a run, and print its address and token", async (file, flags) =>
      (await import("../start.js")).start(file, flags),
    ),
  ).option("--reports-usage", "the agent posts to the usage route, so tokens and usd can be limited");
  add("daemon", "start, stop or ask after the daemon", async (action, flags) =>
    (await import("../daemon.js")).daemon(action, flags),
  ).addArgument(new Argument("<action>").choices(["start", "stop", "status"]));
}
