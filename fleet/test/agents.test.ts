import { expect, test } from "vitest";
import { refunded, refunds } from "./support/refunds.js";
import { EVENTUALLY, fleetScene } from "./support/scene.js";

test("a worker makes Pawl's lookups, and starts the agent that a state names", async () => {
  const desk = refunds(2);
  Object.assign(desk.procedure.states.pay, { agent: "openai/strong", enter: [{ call: "order" }, { call: "order" }] });
  const box = await fleetScene(desk);
  await box.workers.start({ jobs: 1 });
  expect((await box.run().done).code).toBe(0);
  expect(refunded(box)).toEqual(["R1", "R2"]);
  const { models } = await box.json("status");
  expect(models).toMatchObject({ "openai/scripted": { tokens: 220 }, "openai/strong": { tokens: 220 } });
});

test("a worker's sleep through a usage limit shows in the run's status", async () => {
  const box = await fleetScene({ ...refunds(1), script: () => ({ status: 429, headers: { "retry-after": "18000" } }) });
  await box.workers.start({ jobs: 1 });
  const { seen } = box.run();
  await expect.poll(() => seen.err, EVENTUALLY).toMatch(/Worker .*Waiting until/);
  await expect
    .poll(async () => ((await box.json("status")).sleep?.until - Date.now()) / 3_600_000, EVENTUALLY)
    .toBeCloseTo(5, 1);
});
