import { type Chain, closedForm, monteCarlo, type Outlook } from "../eval/simulate.js";
import { table } from "../views/terminal/text.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { decimal, wholeNumber } from "./flag-values.js";

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--steps <n>", "steps in the task", wholeNumber(1, 1000), 20)
      .option("--p <chance>", "that one try of a step is right", decimal(1), 0.9)
      .option("--detect <share>", "of errors that the check catches", decimal(1), 0.9)
      .option("--retries <n>", "more tries of a step after a caught error", wholeNumber(0, 1000), 2)
      .option("--trials <n>", "tasks to run through the engine; 0 for the closed form alone", wholeNumber(0), 2000)
      .option("--seed <n>", "for the random numbers", wholeNumber(0), 1),
  action: simulate,
};

async function simulate(flags: Chain & Printing & { trials: number; seed: number }): Promise<number> {
  const { steps, p, detect, retries, trials, seed } = flags;
  const chain = { steps, p, detect, retries };
  const exact = closedForm(chain);
  const unchecked = closedForm({ ...chain, detect: 0 });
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
    row("Without the check", unchecked),
    row("With it, closed form", exact),
    ...(sampled ? [row(`With it, ${trials} trials in the engine`, sampled)] : []),
  ];
  const doubt = interval
    ? `\n\nThe trials' 95% interval is ${interval.map((end) => end.toFixed(3)).join(" to ")}, with seed ${seed}.`
    : "";
  print(
    flags,
    { success, calls, interval, exact, unchecked, ...chain, trials, seed },
    `Steps: ${steps}, each right with chance ${p}. The check catches ${detect} of errors. Retries: ${retries}.\n\n${table(rows)}${doubt}`,
  );
  return 0;
}
