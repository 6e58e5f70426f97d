/** What one evaluation may cost. CEL has no limit of its own. Evaluation is synchronous, so one meter serves all. */

/** A step is an element of a list or a map that is visited or made, or this much text. */
export const STEPS_MAX = 2_000_000;
const CHARACTERS_IN_STEP = 64;

let steps = 0;

export function startMeter(): void {
  steps = 0;
}

export function isOverspent(): boolean {
  return steps > STEPS_MAX;
}

/** Charges for one pass over a value, and returns it. */
export function charged<T>(value: T): T {
  if (typeof value === "string") steps += value.length / CHARACTERS_IN_STEP;
  else if (Array.isArray(value)) steps += value.length;
  else if (value instanceof Map) steps += value.size;
  if (steps > STEPS_MAX) throw new Error("too many steps");
  return value;
}
