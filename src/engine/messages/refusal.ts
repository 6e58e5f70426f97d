import { bareName } from "../../procedure/tools.js";
import type { Tried } from "../../protocol/events.js";
import type { CheckFailure } from "../item/failure.js";
import type { ItemState } from "../item/state.js";
import { clip, sentence } from "./clip.js";

/** The head of a refusal. The state's guidance follows it, so that it stands alone. */
export function refusal({ key, position }: ItemState, tried: Tried, { cause, next }: CheckFailure): string {
  const head = `Pawl refused ${nameOf(tried)} for item ${key} in state "${position.state}": ${sentence(clip(cause, 3000))}`;
  return next ? `${head}\nNext: ${sentence(next)}` : head;
}

export function nameOf(tried: Tried): string {
  if ("tool" in tried) return clip(bareName(tried.tool), 200);
  return tried.on === "stop" ? "to end the turn" : `the transition "${clip(tried.on, 200)}"`;
}
