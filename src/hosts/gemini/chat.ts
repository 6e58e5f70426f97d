import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { valueAt } from "../../protocol/json.js";
import { textOf } from "../payload.js";
import { countOf, Tail, type Used } from "../transcript.js";

/** Follows Gemini CLI's transcripts, for usage and the model's last words. */
export class Chat {
  said?: string;
  private readonly tails = new Map<string, Tail>();
  /** A message is written again each time that it changes. */
  private readonly counted = new Set<unknown>();

  constructor(
    private readonly path: string,
    private readonly session: string,
  ) {
    // What was spent before now is either not this run's or already counted.
    this.own();
    this.subagents();
  }

  /** The usage that is new in the conversation itself. */
  own(): Used[] {
    return this.read(this.path);
  }

  subagents(): Used[] {
    const folder = join(dirname(this.path), this.session);
    try {
      return readdirSync(folder).flatMap((name) => this.read(join(folder, name)));
    } catch {
      return [];
    }
  }

  private read(path: string): Used[] {
    const tail = this.tails.get(path) ?? new Tail(path);
    this.tails.set(path, tail);
    return [...tail.records()].flatMap(({ id, type, content, tokens, model }) => {
      if (type === "gemini" && path === this.path && typeof content === "string") this.said = content;
      if (!tokens || this.counted.has(id)) return [];
      this.counted.add(id);
      const input = countOf(valueAt(tokens, "input"));
      const output = Math.max(0, countOf(valueAt(tokens, "total")) - input);
      return { input, output, cached: countOf(valueAt(tokens, "cached")), model: textOf(model) };
    });
  }
}
