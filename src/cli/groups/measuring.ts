import { InvalidArgumentError, Option } from "commander";
import { CONDITIONS, type Condition } from "../../eval/names.js";
import { suggest } from "../../protocol/suggest.js";
import { jobCount, price, repeated, wholeNumber } from "../common.js";
import type { Commands } from "./commands.js";

export function measuring({ add, heading, hostArgs }: Commands): void {
  heading("Measuring:");
  add("eval [file]", "compare an agent's work with and without Pawl, against labels", async (file, flags) =>
    (await import("../eval.js")).evalCommand(file, flags, hostArgs),
  )
    .option("--labels <file>", "a table of each item's key and its right outputs")
    .option("--sop-bench <folder>", "a SOP-Bench task, in place of the items, the labels and the servers")
    .addOption(
      new Option("--conditions <list>", `all, or some of ${CONDITIONS.join(", ")}`)
        .argParser(conditions)
        .default(["remind-loop", "item-loop", "pawl"], "remind-loop,item-loop,pawl"),
    )
    .option("--seeds <n>", "trials of each condition, each in an order of its own", wholeNumber(1, 1000), 1)
    .option("--items <file>", "the items: a table, JSON, or one on each line")
    .option("--skip <n>", "leave out the first n items", wholeNumber(0))
    .option("--limit <n>", "take only n items", wholeNumber(1))
    .option("--param <name=value>", "set one of the procedure's params", repeated)
    .option("--agent <agent>", "as for pawl run")
    .option("--agent-bin <path>", "the host's program")
    .option("--base-url <url>", "the address of the model's server")
    .option("--price <in,out>", "for PROVIDER/MODEL: dollars for a million tokens", price)
    .option("--judge <provider/model>", "the model for judge checks")
    .option("--fresh <n>", "for pawl and gates-only: items for each context; 1 by default, 0 for one", wholeNumber(0))
    .option("--jobs <n>", "how many contexts of a trial work at once; 1 by default", jobCount)
    .option("--context-tokens <n>", "go on in a fresh context past this size; 0 for never", wholeNumber(0))
    .option("--max-calls <n>", "for each item, with no gates; by default 5 times what it needs", wholeNumber(1))
    .option("--max-usd <dollars>", "stop once all the trials together have cost this", decimal(Infinity))
    .option("--max-tokens <n>", "stop once they have used this many tokens", wholeNumber(1))
    .option("--approve", "give every approval that the procedure asks for")
    .option("--against <report.json>", "exit 1 if a score is clearly lower than in this report")
    .option("--out <folder>", "for the trials, the report and the plots", "pawl-eval");
  add("simulate", "the chance that every step of a task succeeds, with and without a check", async (flags) =>
    (await import("../simulate.js")).simulate(flags),
  )
    .option("--steps <n>", "steps in the task", wholeNumber(1, 1000), 20)
    .option("--p <chance>", "that one try of a step is right", decimal(1), 0.9)
    .option("--detect <share>", "of errors that the check catches", decimal(1), 0.9)
    .option("--retries <n>", "more tries of a step after a caught error", wholeNumber(0, 1000), 2)
    .option("--trials <n>", "tasks to run through the engine; 0 for the closed form alone", wholeNumber(0), 2000)
    .option("--seed <n>", "for the random numbers", wholeNumber(0), 1);
}

function conditions(text: string): Condition[] {
  if (text === "all") return [...CONDITIONS];
  const names = text.split(",").map((name) => name.trim());
  const unknown = names.find((name) => !CONDITIONS.some((condition) => condition === name));
  if (unknown !== undefined)
    throw new InvalidArgumentError(`"${unknown}" is no condition: ${suggest(unknown, [...CONDITIONS])}`);
  return [...new Set(names)] as Condition[];
}

function decimal(most: number): (text: string) => number {
  return (text) => {
    if (!/^(\d+\.?|\d*\.\d+)$/.test(text) || Number(text) > most)
      throw new InvalidArgumentError(
        most === 1 ? "Give a number from 0 to 1, such as 0.9." : "Give a number, such as 2.50.",
      );
    return Number(text);
  };
}
