import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isAlive } from "../../src/process/alive.js";
import { holdRefunds, refunded, refunds, script } from "./support/refunds.js";
import { EVENTUALLY, fleetScene, historyOf, temporalClient } from "./support/scene.js";

test("a waiting item holds no worker, a run limit stops the run, and both go on with resume", async () => {
  const { procedure, ...rest } = refunds(6, { require: [{ approval: "Pay?", if: 'item.value == "R1"' }] });
  const box = await fleetScene({ ...rest, procedure: { ...procedure, limits: { run: { calls: 7 } } } });
  await box.workers.start();

  const { code, out } = await box.run().done;
  expect([code, refunded(box)]).toEqual([3, ["R2", "R3", "R4"]]);
  expect(out).toContain("it exceeded its calls limit (7)");
  expect((await box.json("status")).counts).toMatchObject({ waiting: 1, done: 3, active: 0 });

  await box.pawl("approve", "R1");
  expect((await box.resume().done).code).toBe(0);
  expect(refunded(box)).toEqual(["R2", "R3", "R4", "R1", "R5", "R6"]);

  // The second term took three contexts, which made five calls.
  const { run } = await box.json("status");
  const { pages } = await historyOf(await temporalClient(), `pawl/${run}/1`);
  const activities = pages.flatMap((page) => page.activities);
  expect(activities).toHaveLength(3);
  const input = JSON.parse(Buffer.from(activities[0].input.payloads[0].data).toString());
  expect(input).toEqual({ run, coordinator: expect.stringMatching(/^127\.0\.0\.1:\d+$/) });
});

test("a worker that is frozen past its lease makes no call when it wakes, and the item is done once", async () => {
  let frozen: unknown;
  const box = await fleetScene({
    ...refunds(1),
    script(view) {
      // The model's order to pay is on its way to a worker that won't read it until later.
      if (view.latest.includes("PAY") && !frozen) frozen = sleeper.signal("SIGSTOP");
      return script(view);
    },
  });
  const sleeper = await box.workers.start();
  const coordinator = box.run("--lease", "6");
  await expect.poll(() => frozen, EVENTUALLY).toBe(true);
  const hold = holdRefunds(box, 2);
  await box.workers.start();
  await expect.poll(hold.caught, EVENTUALLY).toBe("R1");

  sleeper.signal("SIGCONT");
  await expect.poll(() => sleeper.seen.out, EVENTUALLY).toContain("Lost a lease");
  hold.release();
  expect([(await coordinator.done).code, refunded(box)]).toEqual([0, ["R1"]]);
  expect((await box.pawl("log")).out).toMatch(/lost its lease on R1: its worker fell silent/);
});

test("a call that is under way when the daemon dies is reported to the next one, and nobody is asked", async () => {
  const box = await fleetScene(refunds(3));
  const hold = holdRefunds(box, 1);
  await box.workers.start();
  const coordinator = box.run();
  await expect.poll(hold.caught, EVENTUALLY).toBe("R1");
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  hold.release();

  expect([(await coordinator.done).code, refunded(box).sort()]).toEqual([0, ["R1", "R2", "R3"]]);
  expect(await box.events("person_acted")).toEqual([]);
});

test("Ctrl-C, on a worker or the coordinator, ends the check that is running there and loses nothing", async () => {
  const check = 'echo $$ >> "$TOOL_LOG"; test -e "$TOOL_LOG.go" || sleep 600';
  const states = { work: { next: [{ on: "stop", to: "done", require: [{ command: check }] }] }, done: { end: "done" } };
  const box = await fleetScene({ procedure: { states }, script: () => ({ text: "Done." }) });
  const checking = async (before) => {
    await expect.poll(() => box.served().at(-1) ?? before, EVENTUALLY).not.toBe(before);
    return box.served().at(-1);
  };
  const ended = (pid) => expect.poll(() => isAlive(pid), EVENTUALLY).toBe(false);
  const leaver = await box.workers.start();
  const coordinator = box.run();

  const firstCheck = await checking(0);
  leaver.child.kill("SIGINT");
  expect((await leaver.done).code).toBe(0);
  await ended(firstCheck);

  await box.workers.start();
  const secondCheck = await checking(firstCheck);
  coordinator.child.kill("SIGINT");
  expect((await coordinator.done).code).toBe(3);
  await ended(secondCheck);
  const { run } = await box.json("status");
  const { status, pages } = await historyOf(await temporalClient(), `pawl/${run}/1`);
  expect([status, pages.at(-1).status]).toEqual(["CANCELLED", expect.stringMatching(/CANCELLED|COMPLETED/)]);

  writeFileSync(`${box.env.TOOL_LOG}.go`, "");
  expect((await box.resume("--no-temporal").done).code).toBe(0);
  expect([await box.events("attempt_failed"), await box.events("agent_lapsed")]).toEqual([[], []]);
});
