import { ensureDaemon, findDaemon, stopDaemon } from "../client/daemon.js";
import { pawlHome } from "../protocol/home.js";
import { connectAsPerson, type Printing, print, type Subcommand } from "./common.js";
import { choosing } from "./flags.js";

export const subcommand: Subcommand = {
  flags: (command) => choosing(command, ["start", "stop", "status"]),
  action: daemon,
};

async function daemon(action: "start" | "stop" | "status", flags: Printing): Promise<number> {
  if (action === "stop") await stopDaemon(connectAsPerson().home);
  const address = await (action === "start" ? ensureDaemon : findDaemon)(pawlHome());
  const text = address
    ? `The daemon is running: process ${address.pid}, at ${address.url}.`
    : "The daemon is not running.";
  print(flags, { running: address !== undefined, pid: address?.pid ?? null, url: address?.url ?? null }, text);
  return 0;
}
