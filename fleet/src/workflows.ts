import {
  ActivityCancellationType,
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  defineSignal,
  executeChild,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { type Activities, ADD, type Plan, SEAL } from "./contract.js";

/** These only schedule. Which item an attempt gets, and how it came out, is in the coordinator's log alone. */

/**
 * The server gives up on a ticket after a round of tries, so those of a dead coordinator die out. A live one starts
 * another round, and all of them together take over an hour.
 */
const [TRIES_IN_ROUND, ROUNDS] = [40, 12];

/** Starts a page for each size that it is sent, until it is sealed. */
export async function batch(plan: Plan): Promise<void> {
  let [started, ended, sealed] = [0, 0, false];
  let failure: unknown;
  setHandler(defineSignal<[number[]]>(ADD), (sizes) => {
    for (const size of sizes) {
      executeChild(page, {
        workflowId: `${workflowInfo().workflowId}/${workflowInfo().runId.slice(-8)}/${++started}`,
        args: [plan, size],
        cancellationType: ChildWorkflowCancellationType.WAIT_CANCELLATION_COMPLETED,
      })
        .catch((error) => {
          if (!isCancellation(error)) failure ??= error;
        })
        .finally(() => ended++);
    }
  });
  setHandler(defineSignal(SEAL), () => {
    sealed = true;
  });
  try {
    await condition(() => failure !== undefined || (sealed && ended === started));
  } catch (cancellation) {
    await CancellationScope.nonCancellable(() => condition(() => ended === started));
    throw cancellation;
  }
  if (failure) throw failure;
}

export async function page({ ticket, queue, heartbeatSeconds }: Plan, size: number): Promise<void> {
  const { attempt } = proxyActivities<Activities>({
    taskQueue: queue,
    // The procedure's own limits bound an attempt.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: heartbeatSeconds * 1000,
    retry: { initialInterval: "1 second", maximumInterval: "10 seconds", maximumAttempts: TRIES_IN_ROUND },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
  const redeem = async (round: number): Promise<void> => {
    try {
      await attempt(ticket);
    } catch (error) {
      if (isCancellation(error) || round >= ROUNDS) throw error;
      await redeem(round + 1);
    }
  };
  await Promise.all(Array.from({ length: size }, () => redeem(1)));
}
