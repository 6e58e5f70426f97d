import { once } from "node:events";
import { expect, inject, onTestFinished, test } from "vitest";
import { connect } from "../dist/index.js";
import { EVENTUALLY, historyOf, temporalClient } from "./support/scene.js";

/** The scheduler alone, with pages and batches small enough to fill. */
async function scheduled(run, attempt) {
  const place = { address: inject("temporal"), queue: run };
  const scheduler = await connect(place, { attemptsInPage: 4, pagesInBatch: 3 });
  const stop = new AbortController();
  const serving = scheduler.serve({ name: "w", slots: 5, attempt, signal: stop.signal });
  onTestFinished(async () => {
    stop.abort();
    await serving;
  });
  return scheduler.schedule({ run, coordinator: "127.0.0.1:1" }, 30);
}

test("tickets fill pages, pages fill batches, and one that a worker can't take is given out again", async () => {
  let [offered, taken] = [0, 0];
  const schedule = await scheduled("paged", async () => {
    if (++offered === 1) throw new Error("not now");
    taken++;
  });
  await schedule.add(18);
  await schedule.add(9);
  const client = await temporalClient();
  const batches = () => Promise.all([1, 2, 3].map((number) => historyOf(client, `pawl/paged/${number}`)));
  const completed = async () => (await batches()).map(({ pages }) => pages.map((page) => page.completed));
  await expect.poll(completed, EVENTUALLY).toEqual([
    [4, 4, 4],
    [4, 2, 4],
    [4, 1],
  ]);
  await schedule.close(true);
  expect([offered, taken]).toEqual([28, 27]);
  for (const { status, pages } of await batches())
    expect([status, ...pages.map((page) => page.status)]).not.toContain("RUNNING");
});

test("cancelling the workflow in Temporal reaches a running attempt, and the coordinator hears of it", async () => {
  const seen = [];
  const schedule = await scheduled("cancelled", async (_, signal) => {
    seen.push("began");
    await once(signal, "abort");
    seen.push("cancelled");
  });
  await schedule.add(1);
  await expect.poll(() => seen, EVENTUALLY).toEqual(["began"]);
  await (await temporalClient()).workflow.getHandle("pawl/cancelled/1").cancel();
  await expect.poll(() => seen, EVENTUALLY).toEqual(["began", "cancelled"]);
  await expect.poll(() => schedule.problem, EVENTUALLY).toContain("its workflow in Temporal ended");
  await schedule.close(false);
});
