import { Command } from "commander";
import { VERSION } from "../protocol/version.js";
import type { Subcommand } from "./common.js";

type Listing = [usage: string, description: string, load: () => Promise<{ subcommand: Subcommand }>];

/** By the sections of the help. Only the command that is given is loaded, which keeps `status` quick. */
const COMMANDS: Record<string, Listing[]> = {
  "Everyday:": [
    ["demo", "watch a scripted agent cut corners, then be held to a procedure", () => import("./demo.js")],
    ["init [example]", "write a procedure, draft one from an SOP, or copy an example", () => import("./init.js")],
    ["run [file]", "drive an agent through the batch; arguments after -- go to the host", () => import("./run.js")],
    ["resume [run]", "carry on with a run, with its budgets renewed", () => import("./resume.js")],
    ["status [run]", "how far a run is, and whether it needs you", () => import("./status.js")],
    ["runs", "every run in the state folder", () => import("./runs.js")],
    ["results [run]", "each item's outcome", () => import("./results.js")],
    ["log [run]", "every call, result, refusal and transition", () => import("./log.js")],
    ["diff <key>", "an attempt's own patch, as `git apply` takes it", () => import("./diff.js")],
    ["ui [run]", "follow runs and settle approvals in a browser", () => import("./ui.js")],
    ["login <server> [file]", "sign in to one of a procedure's MCP servers, with OAuth", () => import("./login.js")],
    ["logout <server> [file]", "forget that login, and have it revoked", () => import("./login.js")],
    ["graph [file]", "draw a procedure, as Mermaid or SVG", () => import("./graph.js")],
  ],
  "When an item needs a person:": [
    ["inbox [run]", "what waits for a person, by default in every run", () => import("./inbox.js")],
    ["approve <key> [comment...]", "allow the one action that it waits for", () => import("./act.js")],
    ["reject <key> [reason...]", "forbid that action", () => import("./act.js")],
    ["answer <key> <text...>", "answer its question", () => import("./act.js")],
    ["resolve <key> [comment...]", "say whether its irreversible call took effect", () => import("./act.js")],
    ["skip <key> [reason...]", "end it as skipped", () => import("./act.js")],
    [
      "retry [key] [advice...]",
      "give it a fresh attempt; with --failed or --cause, many items",
      () => import("./act.js"),
    ],
    ["abort [key] [reason...]", "end it as failed; with no key, stop the run", () => import("./act.js")],
    [
      "restore [key]",
      "get back files that were rolled back, discarded or not merged; with no key, list them",
      () => import("./restore.js"),
    ],
  ],
  "When items fail:": [
    ["why <key>", "a refusal's rule, the values that it saw, and the agent's words", () => import("./why.js")],
    ["rules [run]", "how often each rule refused, and what that cost", () => import("./rules.js")],
  ],
  "Work that keeps arriving:": [
    ["add [run]", "add the items whose keys are new", () => import("./add.js")],
    ["amend [run]", "move a run's unfinished items to the edited procedure", () => import("./amend.js")],
    [
      "records [action] [id] [reason...]",
      "list what `once` and quotas have recorded, or clear one",
      () => import("./records.js"),
    ],
    [
      "user <action> [name]",
      "add, list or remove the people who may look, approve or add items",
      () => import("./user.js"),
    ],
    ["forget [key]", "erase an item's data, arguments and results", () => import("./forget.js")],
    ["prune", "remove finished runs", () => import("./prune.js")],
    ["backup <file>", "copy the store, while it is in use", () => import("./backup.js")],
  ],
  "Verify a procedure:": [
    ["check [file]", "find dead ends, shortcuts and other faults, with no model", () => import("./check.js")],
    [
      "test [file] [scenarios...]",
      "play the scenarios beside a procedure, and show their coverage",
      () => import("./test.js"),
    ],
    [
      "replay <file> <traces...>",
      "show what would have been refused in past conversations",
      () => import("./replay.js"),
    ],
  ],
  "Measuring:": [
    ["eval [file]", "compare an agent's work with and without Pawl, against labels", () => import("./eval.js")],
    [
      "simulate",
      "the chance that every step of a task succeeds, with and without a check",
      () => import("./simulate.js"),
    ],
  ],
  "For an agent that you drive yourself:": [
    ["start [file]", "open a run, and print its address and token", () => import("./start.js")],
    ["install <host>", "let a host's conversations start procedures", () => import("./install.js")],
    [
      "guard <host> [file]",
      "keep a turn that changed files in this project from ending until checks pass",
      () => import("./guard.js"),
    ],
    ["doctor [host]", "run the installed hooks, and show which promises hold", () => import("./doctor.js")],
    ["daemon <action>", "start, stop or ask after the daemon", () => import("./daemon.js")],
    [
      "mcp [run|file]",
      "serve a run to an MCP client on stdio; a gateway alone has no stop gate",
      () => import("./mcp.js"),
    ],
  ],
  "Many machines:": [
    ["worker", "run agents for `pawl run --temporal`, in a copy of its workspace", () => import("./worker.js")],
  ],
};

/** `words` are the arguments that are not for a host. */
export async function program(
  words: readonly string[],
  hostArgs: string[],
  exitWith: (code: number) => void,
): Promise<Command> {
  const pawl = new Command("pawl")
    .description("Keeps an LLM agent on a procedure through a long, unattended run.")
    .version(VERSION)
    .exitOverride()
    .helpCommand(false)
    .addHelpText(
      "after",
      "\nExit codes: 0 all done, 1 failed or skipped items, 2 bad usage or input, 3 unfinished and resumable,\n4 a followed run broke off.",
    );
  const given = words.find((word) => !word.startsWith("-"));
  // The other commands are needed only to list them, or to suggest one.
  const first = Object.values(COMMANDS)
    .flat()
    .find(([usage]) => usage.split(" ")[0] === words[0]);
  for (const [heading, listings] of Object.entries(first ? { "Commands:": [first] } : COMMANDS)) {
    pawl.commandsGroup(heading);
    for (const [usage, description, load] of listings) {
      const command = pawl.command(usage).description(description).option("--json", "print JSON");
      if (command.name() !== given) continue;
      const { flags, action } = (await load()).subcommand;
      flags?.(command);
      command.action(async (...args) => exitWith((await action(...args.slice(0, -1), hostArgs, given)) ?? 0));
    }
  }
  return pawl;
}
