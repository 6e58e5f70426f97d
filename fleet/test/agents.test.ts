import { expect, test } from "vitest";
import { refunded, refunds } from "./support/refunds.js";
import { fleetScene } from "./support/scene.js";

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
