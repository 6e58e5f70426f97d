/** Apart from what they mean, so that the command line can list them without loading it. */
export const CONDITIONS = [
  "plain",
  "system",
  "remind",
  "remind-loop",
  "item-loop",
  "stop-only",
  "gates-only",
  "pawl",
] as const;
export type Condition = (typeof CONDITIONS)[number];
