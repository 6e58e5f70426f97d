import { expect, test } from "vitest";
import { soak } from "./soak/soak.js";

test("a short soak pays nothing twice, loses nothing and keeps its cap", async () => {
  const outcome = await soak({ requests: 120, kills: 3, cap: 300, jobs: 4 });
  expect(outcome).toMatchObject({
    "paid twice": 0,
    lost: 0,
    kills: 3,
    "old runs pruned": 2,
    revisions: "3,3",
    "logs verify": true,
  });
  expect(outcome["fullest window"]).toBeLessThanOrEqual(300);
}, 240_000);
