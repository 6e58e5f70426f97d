import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { isObject, type JsonObject, parseJson } from "../protocol/json.js";
import { type Tokens, usageOf } from "../protocol/price.js";
import type { FollowingPort } from "./port.js";

const CHUNK = 1 << 20;
const NEWLINE = 10;

/** Reads what has been added to a host's transcript, a file of JSON lines. */
export class Tail {
  private offset = 0;

  constructor(private readonly path: string) {}

  /** The whole lines since the last call. A file that is missing has none yet. */
  *records(): Generator<JsonObject> {
    let file: number;
    try {
      file = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    } catch {
      return;
    }
    try {
      const stat = fstatSync(file);
      const size = stat.isFile() ? stat.size : 0;
      for (let span = CHUNK; this.offset < size; ) {
        const buffer = Buffer.allocUnsafe(Math.min(span, size - this.offset));
        const read = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, this.offset));
        const end = read.lastIndexOf(NEWLINE) + 1;
        if (end === 0 && read.length < span) return;
        if (end === 0) span *= 2;
        this.offset += end;
        for (const line of read.toString("utf8", 0, end).split("\n")) {
          const record = line && parseJson(line);
          if (isObject(record)) yield record;
        }
      }
    } finally {
      closeSync(file);
    }
  }
}

/** One model request. */
export interface Used extends Tokens {
  model?: string;
  /** The host's own figure, which stands in for a model that the price list lacks. */
  cost?: number;
}

/** `own`: the requests are the main conversation's, so they tell its size. */
export async function reportUsage({ gate, price, agent }: FollowingPort, used: Used[], own: boolean): Promise<void> {
  for (const { model, cost = 0, ...tokens } of used) {
    const usage = await usageOf(tokens, { model, price, listedAs: model });
    const usd = price ? usage.usd : usage.usd || cost;
    await gate({ route: "usage", agent, ...usage, usd, context: own ? usage.tokens : 0 });
  }
}

export function countOf(value: unknown): number {
  return typeof value === "number" && value > 0 ? value : 0;
}
