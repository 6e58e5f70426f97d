import { expect, test } from "vitest";
import { refunded, refunds } from "./support/refunds.js";
import { EVENTUALLY, fleetScene } from "./support/scene.js";

test("`once` and a quota hold over two workers and two runs, and a followed run takes new items", async () => {
  const quota = { quota: { name: "refunds", max: 3, per: "1d" }, else: "fraud" };
  const box = await fleetScene(refunds(5, { once: ["args.id"], require: [quota] }));
  await Promise.all([box.workers.start({ jobs: 2 }), box.workers.start({ jobs: 2 })]);
  expect((await box.run().done).code).toBe(1);
  const paid = refunded(box);
  expect(paid).toHaveLength(3);

  box.write({ "ids.txt": "", "more.txt": paid.join("\n") });
  const following = box.run("--follow");
  await expect.poll(() => box.json("runs"), EVENTUALLY).toHaveLength(2);
  await box.pawl("add", "--items", "more.txt");
  await expect.poll(async () => (await box.json("status")).counts.done, EVENTUALLY).toBe(3);
  expect(refunded(box)).toEqual(paid);
  box.write({ "procedure.yaml": `${box.read("procedure.yaml")}retries: 2\n` });
  expect((await box.pawl("amend")).err).toContain("Stop the run");
  await box.pawl("abort");
  expect((await following.done).code).toBe(0);
});
