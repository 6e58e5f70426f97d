import { expect, test } from "vitest";
import { Broken } from "./simulation/oracle.js";
import { PLANTS, simulate } from "./simulation/simulate.js";

test("the promises hold through crashes, power cuts and lost, repeated and reordered requests", async () => {
  const { broken, tally } = await simulate({ count: 300 });
  expect(broken).toBeUndefined();
  for (const fault of ["crash before a write", "crash after a write", "power cut", "reply lost", "request held back"])
    expect(tally[fault], fault).toBeGreaterThan(20);
});

test.each(Object.keys(PLANTS))("the simulation notices when %s", async (name) => {
  const { broken } = await simulate({ count: 1000, plant: PLANTS[name] });
  expect(broken?.error).toBeInstanceOf(Broken);
});
