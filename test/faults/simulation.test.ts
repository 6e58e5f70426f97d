import { expect, test } from "vitest";
import { DESK_PLANTS, simulateDesk } from "./simulation/desk.js";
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
  "a quota counts only the calls that have come back": 46,
  "a reservation is not flushed": 25,
  "pruning drops the records": 40,
};

test.each(Object.keys(PLANTS))("the simulation notices when %s", async (name) => {
  const { broken } = await simulate({ from: KNOWN_SEEDS[name], count: 1000, plant: PLANTS[name] });
  expect(broken?.error).toBeInstanceOf(Broken);
  expect((await simulate({ from: broken.seed, count: 1 })).broken).toBeUndefined();
});

test("runs that share a ledger pay nothing twice, keep their cap and lose no item", async () => {
  const { broken, tally } = await simulateDesk({ count: 60 });
  expect(broken).toBeUndefined();
  for (const what of ["payments", "power cut", "amendment", "erasure"])
    expect(tally[`desk: ${what}`], what).toBeGreaterThan(20);
});

test.each(Object.keys(DESK_PLANTS))("the simulation notices when %s", async (name) => {
  const { broken } = await simulateDesk({ from: KNOWN_SEEDS[name], count: 300, plant: DESK_PLANTS[name] });
  expect(broken?.error).toBeInstanceOf(Broken);
  expect((await simulateDesk({ from: broken.seed, count: 1 })).broken).toBeUndefined();
});
