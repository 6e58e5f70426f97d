import { readFileSync } from "node:fs";
import { z } from "zod";
import { decodeText } from "../items/decode.js";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import { parseJson } from "../protocol/json.js";
import type { Condition } from "./names.js";
import { type Comparison, compare, MEASURES, type Measure, type Report } from "./report.js";

const outcomes = z.array(z.object({ key: z.string(), faithful: z.boolean(), correct: z.boolean() }));
const earlierReport = z.object({
  format: z.literal(1),
  trials: z.array(z.object({ condition: z.string(), seed: z.int(), items: outcomes })),
});
export type Earlier = z.infer<typeof earlierReport>["trials"];

/** Now less then. `regressed` lists the measures whose whole interval is below zero. */
export type Change = Comparison & { regressed: Measure[] };

/** Checks, before anything is spent, that there will be something to compare with. */
export function readEarlier(file: string, conditions: readonly Condition[], keys: readonly string[]): Earlier {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new InputError(
      `${file} ${codeOf(error) === "ENOENT" ? "does not exist" : `can't be read: ${messageOf(error)}`}`,
    );
  }
  const { data } = earlierReport.safeParse(parseJson(decodeText(bytes, file)));
  if (!data) throw new InputError(`${file} is not a report.json that pawl eval wrote`);
  const trials = data.trials.filter(({ condition }) => conditions.some((name) => name === condition));
  if (trials.length === 0) throw new InputError(`${file} has no trial of ${conditions.join(" or ")} to compare with`);
  const ours = new Set(keys);
  if (!trials.some(({ items }) => items.some(({ key }) => ours.has(key))))
    throw new InputError(`${file} has none of these items, so nothing can be compared`);
  return trials;
}

export function changesSince(earlier: Earlier, { conditions, trials }: Report): Change[] {
  return conditions.flatMap(({ condition }) => {
    const same = (trial: { condition: string }): boolean => trial.condition === condition;
    const change = compare(condition, trials.filter(same), earlier.filter(same));
    return change ? [{ ...change, regressed: MEASURES.filter((measure) => change[measure].high < 0) }] : [];
  });
}
