import { ApplicationFailure, Context } from "@temporalio/activity";
import { type NativeConnection, Worker } from "@temporalio/worker";
import type { Shift } from "../../src/protocol/scheduler.js";
import type { Activities } from "./contract.js";
import { rootCause } from "./errors.js";

/** A cancellation comes back with a heartbeat, so this is also how soon one is heard. */
const HEARTBEAT_MAX_MS = 2000;

export async function serve(
  connection: NativeConnection,
  namespace: string,
  taskQueue: string,
  { name, slots, attempt, signal }: Shift,
): Promise<void> {
  const activities: Activities = {
    async attempt(ticket) {
      const context = Context.current();
      const every = Math.min(HEARTBEAT_MAX_MS, (context.info.heartbeatTimeoutMs ?? Infinity) / 4);
      const timer = setInterval(() => context.heartbeat(), every);
      try {
        await attempt(ticket, context.cancellationSignal);
      } catch (error) {
        throw ApplicationFailure.create({ message: `worker ${name}: ${rootCause(error)}`, category: "BENIGN" });
      } finally {
        clearInterval(timer);
      }
      if (context.cancellationSignal.aborted) await context.cancelled;
    },
  };
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue,
    activities,
    identity: name,
    maxConcurrentActivityTaskExecutions: slots,
    maxHeartbeatThrottleInterval: HEARTBEAT_MAX_MS / 2,
  });
  if (signal.aborted) return;
  signal.addEventListener("abort", () => worker.getState() === "RUNNING" && worker.shutdown());
  await worker.run();
}
