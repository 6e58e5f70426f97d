import { InvalidArgumentError } from "commander";
import type { Price } from "../protocol/price.js";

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
  const [, input, output] = /^(\d*\.?\d+), ?(\d*\.?\d+)$/.exec(text) ?? [];
  if (!input || !output) throw new InvalidArgumentError("Give dollars for a million tokens in and out, such as 3,15.");
  return { input: Number(input), output: Number(output) };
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
