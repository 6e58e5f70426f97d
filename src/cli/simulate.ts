import { type Chain, closedForm, monteCarlo, type Outlook } from "../eval/simulate.js";
import { table } from "../views/terminal/table.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { decimal, wholeNumber } from "./flag-values.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--steps <n>", "steps in the task", wholeNumber(1, 1000), 20)
      .option("--p <chance>", "that one try of a step is right", decimal(1), 0.9)
      .option("--detect <share>", "of errors that the check catches", decimal(1), 0.9)
      .option("--retries <n>", "more tries of a step after a caught error", wholeNumber(0, 1000), 2)
      .option("--lead <k>", "vote on each try until one answer leads by this many", wholeNumber(1, 20))
      .option("--trials <n>", "tasks to run through the engine; 0 for the closed form alone", wholeNumber(0), 2000)
      .option("--seed <n>", "for the random numbers", wholeNumber(0), 1),
  action: simulate,
};

async function simulate(flags: Chain & Printing & { trials: number; seed: number }): Promise<void> {
  const { steps, p, detect, retries, lead, trials, seed } = flags;
  const chain = { steps, p, detect, retries, lead };
  const exact = closedForm(chain);
  const unchecked = closedForm({ ...chain, detect: 0, lead: 1 });
  const sampled = trials > 0 ? monteCarlo(chain, trials, seed) : undefined;
  const { success, calls } = sampled ?? exact;
  const interval = sampled ? [sampled.interval.low, sampled.interval.high] : null;
  const row = (name: string, outlook: Outlook): string[] => [
    name,
    outlook.success.toFixed(3),
    outlook.calls.toFixed(1),
  ];
  const rows = [
    ["", "Success", "Calls"],
    row(lead ? "With no check and no vote" : "Without the check", unchecked),
    row("With it, closed form", exact),
    ...(sampled ? [row(`With it, ${trials} trials in the engine`, sampled)] : []),
  ];
  const doubt = interval
    ? `\n\nThe trials' 95% interval is ${interval.map((end) => end.toFixed(3)).join(" to ")}, with seed ${seed}.`
    : "";
  print(
    flags,
    { success, calls, interval, exact, unchecked, ...chain, trials, seed },
    `Steps: ${steps}, each right with chance ${p}. The check catches ${detect} of errors. Retries: ${retries}.${lead ? ` Each try is a vote to a lead of ${lead}.` : ""}\n\n${table(rows)}${doubt}`,
  );
}
