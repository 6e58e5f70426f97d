import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../process/rename.js";
import type { Usage } from "../protocol/agent.js";
import { codeOf, InputError, messageOf } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import { canonical, isObject, type JsonObject, parseJson } from "../protocol/json.js";
import type { Condition } from "./names.js";
import type { Trace } from "./trace.js";

/** A trial that has begun. It has a trace once it has ended. */
export interface StoredTrial {
  run: string;
  spent: Usage;
  trace?: Trace;
}

const PLAN = "plan.json";

/** Where an evaluation keeps its trials and its report. The same command, given again, carries on from it. */
export class EvalFolder {
  constructor(readonly path: string) {
    const names = this.attempt(() => {
      mkdirSync(path, { recursive: true });
      return readdirSync(path);
    });
    if (names.length > 0 && !names.includes(PLAN))
      throw new InputError(`${path} holds other files, which a report could overwrite. Name a new folder with --out.`);
    if (names.length === 0) this.write(PLAN, "{}");
  }

  /** Trials of different things must never be averaged together. Until one has begun, the plan may change. */
  pin(plan: JsonObject): void {
    const earlier = this.read(PLAN) ?? {};
    const changed = Object.keys(plan).filter((key) => canonical(earlier[key] ?? null) !== canonical(plan[key] ?? null));
    if (changed.length > 0 && readdirSync(this.path).some((name) => name.startsWith("trial-")))
      throw new InputError(
        `${this.path} holds trials with a different ${changed.join(", ")}. Name a new folder with --out, or remove this one.`,
      );
    this.write(PLAN, stringify(plan, 2));
  }

  trial(condition: Condition, seed: number): StoredTrial | undefined {
    return this.read(`trial-${condition}-${seed}.json`) as StoredTrial | undefined;
  }

  keep(condition: Condition, seed: number, trial: StoredTrial): void {
    this.write(`trial-${condition}-${seed}.json`, stringify(trial));
  }

  /** Whole or not at all. Returns the file's path. */
  write(name: string, text: string): string {
    const file = join(this.path, name);
    this.attempt(() => writeWhole(file, text));
    return file;
  }

  private read(name: string): JsonObject | undefined {
    const file = join(this.path, name);
    let text: string;
    try {
      text = readFileSync(file, "utf8");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw new InputError(`${file} can't be read: ${messageOf(error)}`);
    }
    const value = parseJson(text);
    if (!isObject(value)) throw new InputError(`${file} is damaged. Remove it, and that part is run again.`);
    return value;
  }

  private attempt<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      throw new InputError(`${this.path} can't be written to: ${messageOf(error)}`);
    }
  }
}
