import { expect, test } from "vitest";
import { Broken } from "./simulation/oracle.js";
import { PLANTS, simulate } from "./simulation/simulate.js";
import { FAULT_NAMES } from "./simulation/world.js";

test("the promises hold through every kind of fault", async () => {
  const { broken, tally } = await simulate({ count: 300 });
  expect(broken).toBeUndefined();
  for (const fault of FAULT_NAMES) expect(tally[fault], fault).toBeGreaterThan(20);
});

/** These show only in rare schedules, so the search starts at one that is known to show each. */
const KNOWN_SEEDS = {
  "an approval is not flushed": 696,
  "a respelled call is another call": 893,
  "a mask reaches a tool": 518,
};

test.each(Object.keys(PLANTS))("the simulation notices when %s", async (name) => {
  const { broken } = await simulate({ from: KNOWN_SEEDS[name], count: 1000, plant: PLANTS[name] });
  expect(broken?.error).toBeInstanceOf(Broken);
  expect((await simulate({ from: broken.seed, count: 1 })).broken).toBeUndefined();
});
