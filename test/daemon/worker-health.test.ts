import { afterEach, expect, test, vi } from "vitest";
import { WorkerHealth } from "../../src/fleet/coordinator/worker-health.js";

const HOUR = 3_600_000;
afterEach(() => vi.useRealTimers());

test("the hour that a run waits for a worker starts when the last one's sleep ends", () => {
  vi.useFakeTimers({ toFake: ["Date", "performance"] });
  const health = new WorkerHealth(30_000);
  health.joined("w");
  health.asleep("w", 5 * 3600, "the usage limit is reached");
  const after = (hours) => {
    vi.advanceTimersByTime(hours * HOUR);
    const { sleep, trouble } = health.call(true);
    return [sleep?.problem, trouble?.reason];
  };
  expect([after(4.9), after(0.5), after(1)]).toEqual([
    ["the usage limit is reached", undefined],
    [undefined, undefined],
    [undefined, "no worker came for an hour"],
  ]);
});
