import { Argument, Command } from "commander";
import { VERSION } from "../protocol/version.js";
import { price, repeated, wholeNumber } from "./common.js";

const JOBS_MAX = 200;

/** The command line. Each command's code is loaded only when it runs, which keeps `status` quick. */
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
  // biome-ignore lint/suspicious/noExplicitAny: commander passes each command its own arguments and flags
  const add = (usage: string, description: string, action: (...args: any[]) => Promise<number>): Command =>
    pawl
      .command(usage)
      .description(description)
      .option("--json", "print JSON")
      .action(async (...args) => exitWith(await action(...args)));

  pawl.commandsGroup("Everyday:");
  add("demo", "watch a scripted agent cut corners, then be held to a procedure", async (flags) =>
    (await import("./demo.js")).demo(flags),
  );
  quick(
    add("init [example]", "write a procedure, or copy an example", async (name, flags) =>
      (await import("./init.js")).init(name, flags),
    ),
  ).option("--out <path>", "where to write it");
  driving(
    opening(
      add("run [file]", "drive an agent through the batch; arguments after -- go to the host", async (file, flags) =>
        (await import("./run.js")).run(file, flags, hostArgs),
      ),
    ),
  );
  add("status [run]", "how far a run is, and whether it needs you", async (run, flags) =>
    (await import("./status.js")).status(run, flags),
  );
  add("results [run]", "each item's outcome", async (run, flags) =>
    (await import("./results.js")).results(run, flags),
  ).option("--out <file>", "write them as .csv, .tsv, .json or .jsonl");
  driving(
    add("resume [run]", "carry on with a run, with its budgets renewed", async (run, flags) =>
      (await import("./resume.js")).resume(run, flags, hostArgs),
    ),
  ).option("--base-url <url>", "the address of the model's server");
  add("log [run]", "every call, result, refusal and transition", async (run, flags) =>
    (await import("./log.js")).log(run, flags),
  ).option("--item <key>", "only this item's");

  pawl.commandsGroup("When an item needs a person:");
  const act = (usage: string, description: string): Command =>
    add(usage, description, async (key, words, flags, command) =>
      (await import("./act.js")).act(command.name(), key, words, flags),
    ).option("--run <run>", "by default, the latest");
  act("approve <key> [comment...]", "allow the one action that it waits for");
  act("reject <key> [reason...]", "forbid that action");
  act("answer <key> <text...>", "answer its question");
  act("resolve <key> [comment...]", "say whether its irreversible call took effect")
    .option("--ran", "it did")
    .option("--not-run", "it did not, and may be made again")
    .option("--result <json>", "what it would have returned");
  act("skip <key> [reason...]", "end it as skipped");
  act("retry <key> [advice...]", "give it a fresh attempt")
    .option("--from <state>", "go back to this state, with the files and evidence as they were there")
    .option("--keep-files", "with --from: leave the files as they are");
  act("abort [key] [reason...]", "end it as failed; with no key, stop the run");

  pawl.commandsGroup("For an agent that you drive yourself:");
  opening(
    add("start [file]", "open a run, and print its address and token", async (file, flags) =>
      (await import("./start.js")).start(file, flags),
    ),
  ).option("--reports-usage", "the agent posts to the usage route, so tokens and usd can be limited");
  add("daemon", "start, stop or ask after the daemon", async (action, flags) =>
    (await import("./daemon.js")).daemon(action, flags),
  ).addArgument(new Argument("<action>").choices(["start", "stop", "status"]));
  return pawl;
}

function quick(command: Command): Command {
  return command
    .option("--items <file>", "the items: a table, JSON, or one on each line")
    .option("--do <text>", "with no procedure file: the task, which may hold {{item.value}}")
    .option("--until <command>", "with --do: an item is done when this command passes");
}

function opening(command: Command): Command {
  return quick(command)
    .option("--param <name=value>", "set one of the procedure's params", repeated)
    .option("--judge <provider/model>", "the model for judge checks")
    .option("--base-url <url>", "the address of the model's server")
    .option("--notify <command>", "run this when an item waits or the run stops early");
}

function driving(command: Command): Command {
  return command
    .option("--agent <agent>", "claude (the default), or PROVIDER/MODEL")
    .option("--agent-bin <path>", "the host's program")
    .option("--price <in,out>", "for PROVIDER/MODEL: dollars for a million tokens", price)
    .option("--fresh <n>", "items for each context; 1 by default, 0 for one context", wholeNumber(0))
    .option("--jobs <n>", "how many agents work at once; 1 by default", wholeNumber(1, JOBS_MAX))
    .option("--context-tokens <n>", "go on in a fresh context past this size; 0 for never", wholeNumber(0))
    .option("--limit <n>", "try only the first n items", wholeNumber(1))
    .option("--out <file>", "write the results as .csv, .tsv, .json or .jsonl");
}
