import { InvalidArgumentError } from "commander";
import type { Price } from "../protocol/price.js";
import { secondsIn } from "../protocol/span.js";

/** Parsers for the values of flags. */

export function wholeNumber(least: number, most = Infinity): (text: string) => number {
  return (text) => {
    if (!/^\d{1,15}$/.test(text) || Number(text) < least || Number(text) > most)
      throw new InvalidArgumentError(
        `Give a whole number, ${most === Infinity ? `${least} or more` : `from ${least} to ${most}`}.`,
      );
    return Number(text);
  };
}

export const jobCount = wholeNumber(1, 200);

export function price(text: string): Price {
  const [, input, output, cached] = /^(\d*\.?\d+), ?(\d*\.?\d+)(?:, ?(\d*\.?\d+))?$/.exec(text) ?? [];
  if (!input || !output)
    throw new InvalidArgumentError(
      "Give dollars for a million tokens in and out, such as 3,15, or 3,15,0.3 with cached ones.",
    );
  return { input: Number(input), output: Number(output), ...(cached && { cached: Number(cached) }) };
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function decimal(most: number): (text: string) => number {
  return (text) => {
    if (!/^(\d+\.?|\d*\.\d+)$/.test(text) || Number(text) > most)
      throw new InvalidArgumentError(
        most === 1 ? "Give a number from 0 to 1, such as 0.9." : "Give a number, such as 2.50.",
      );
    return Number(text);
  };
}

/** In seconds. A bare number could mean any unit, and `prune --before 30` must not mean seconds. */
export function duration(least: number): (text: string) => number {
  return (text) => {
    const seconds = /^[\d.]+$/.test(text) && text !== "0" ? Number.NaN : secondsIn(text);
    if (!(seconds >= least))
      throw new InvalidArgumentError(
        `Give a span with its unit, such as 30s, 10m, 12h or 90d${least > 0 ? `, of at least ${least * 1000}ms` : ""}.`,
      );
    return seconds;
  };
}
