import { canonical, groupBy, type Json } from "../../protocol/json.js";

/** The fewest further votes by which some value could be `lead` ahead of every other. It is 0 once one is. */
export function votesLacking(votes: readonly Json[], lead: number): number {
  const [first = 0, second = 0] = [...groupBy(votes, canonical).values()]
    .map(({ length }) => length)
    .sort((a, b) => b - a);
  return Math.max(0, lead - (first - second));
}
