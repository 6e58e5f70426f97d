import { Command } from "commander";
import { VERSION } from "../protocol/version.js";
import { attaching } from "./groups/attaching.js";
import type { Commands } from "./groups/commands.js";
import { fleet } from "./groups/fleet.js";
import { mcp } from "./groups/mcp.js";
import { measuring } from "./groups/measuring.js";
import { people } from "./groups/people.js";
import { running } from "./groups/running.js";
import { verifying } from "./groups/verifying.js";
import { watching } from "./groups/watching.js";

export function program(hostArgs: string[], exitWith: (code: number) => void): Command {
  const pawl = new Command("pawl")
    .description("Keeps an LLM agent on a procedure through a long, unattended run.")
    .version(VERSION)
    .exitOverride()
    .helpCommand(false)
    .addHelpText(
      "after",
      "\nExit codes: 0 all done, 1 failed or skipped items, 2 bad usage or input, 3 unfinished and resumable.",
    );
  const commands: Commands = {
    hostArgs,
    heading: (text) => void pawl.commandsGroup(text),
    add: (usage, description, action) =>
      pawl
        .command(usage)
        .description(description)
        .option("--json", "print JSON")
        .action(async (...args) => exitWith(await action(...args))),
  };
  for (const group of [running, watching, people, verifying, measuring, attaching, mcp, fleet]) group(commands);
  return pawl;
}
