import type { Status } from "./operator.js";

/** The working time that remains at the pace so far, or null before any item has ended. `upTo`: the run's `--limit`. */
export function secondsLeft(
  { status, counts, spent }: Pick<Status, "status" | "counts" | "spent">,
  upTo: number | null,
): number | null {
  const through = counts.done + counts.failed + counts.waiting;
  if (status !== "running" || through === 0) return null;
  const left = Math.min(counts.total, upTo ?? Infinity) - through - counts.skipped;
  return (Math.max(0, left) * spent.minutes * 60) / through;
}
