import { LRUCache } from "lru-cache";
import { isObject, type JsonObject, valueAt } from "../../protocol/json.js";
import { textOf } from "../payload.js";
import { countOf, Tail, type Used } from "../transcript.js";

const EXITS_KEPT = 1000;

/** Follows Codex's transcript, for three things that its hooks don't say: the round, exit statuses and usage. */
export class Rollout {
  /** Rises once every call of a message has its output, which is before the model speaks again. */
  round = 0;
  readonly exits = new LRUCache<string, number>({ max: EXITS_KEPT });
  private readonly unanswered = new Set<string>();
  private readonly tail: Tail;
  private model?: string;

  constructor(path: string) {
    this.tail = new Tail(path);
    // What was spent before now is either not this run's or already counted.
    this.advance();
  }

  /** Takes in what is new, and returns its usage. */
  advance(): Used[] {
    const used: Used[] = [];
    for (const { type, payload } of this.tail.records()) {
      if (!isObject(payload)) continue;
      if (type === "response_item") this.takeItem(payload);
      else if (type === "event_msg") this.takeEvent(payload);
      else if (type === "turn_context") this.model = textOf(payload.model);
      else if (type === "token_usage_record")
        used.push({
          model: this.model,
          cached: countOf(valueAt(payload, "usage.cached_input_tokens")),
          input: countOf(valueAt(payload, "usage.input_tokens")),
          output: countOf(valueAt(payload, "usage.output_tokens")),
        });
    }
    return used;
  }

  private takeItem({ type, call_id }: JsonObject): void {
    if (typeof call_id !== "string" || typeof type !== "string") return;
    if (type.endsWith("_call")) this.unanswered.add(call_id);
    else if (this.unanswered.delete(call_id) && this.unanswered.size === 0) this.round++;
  }

  private takeEvent({ type, item }: JsonObject): void {
    if (type === "task_started") {
      this.unanswered.clear();
      this.round++;
    }
    if (!isObject(item) || typeof item.id !== "string" || typeof item.exit_code !== "number") return;
    this.exits.set(item.id, item.exit_code);
  }
}
