import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { type Client, type WorkflowHandle, WorkflowNotFoundError } from "@temporalio/client";
import { type NativeConnection, Worker } from "@temporalio/worker";
import type { Schedule } from "../../src/protocol/scheduler.js";
import { ADD, type Paging, type Plan, SEAL } from "./contract.js";
import { rootCause } from "./errors.js";

/** How long closing waits for Temporal. What it leaves open, the next coordinator of the run ends. */
const CLOSE_MS = 10_000;
/** Time for the last attempts to be reported, and for spare tickets to be turned away. */
const FINISH_MS = 3000;

/** A run's workflows: batches `pawl/RUN/1`, `pawl/RUN/2` and so on, each with its pages as children. */
export class Batches implements Schedule {
  problem: string | undefined;
  private readonly open = new Map<WorkflowHandle, Promise<unknown>>();
  private current?: { handle: WorkflowHandle; pages: number };
  private started = 0;
  private readonly working: Promise<void>;

  private constructor(
    private readonly client: Client,
    private readonly worker: Worker,
    private readonly plan: Plan,
    private readonly paging: Paging,
  ) {
    this.working = worker.run().catch((error) => this.fail(error));
  }

  /** The coordinator runs the workflows itself, so workers need no code of theirs, and none run on without it. */
  static async start(connection: NativeConnection, client: Client, plan: Plan, paging: Paging): Promise<Batches> {
    await endEarlier(client, plan.ticket.run);
    const worker = await Worker.create({
      connection,
      namespace: client.options.namespace,
      taskQueue: nameOf(plan.ticket.run),
      workflowBundle: { codePath: fileURLToPath(new URL("workflows.bundle.js", import.meta.url)) },
    });
    return new Batches(client, worker, plan, paging);
  }

  async add(count: number): Promise<void> {
    const { attemptsInPage, pagesInBatch } = this.paging;
    for (let left = count; left > 0; ) {
      this.current ??= await this.startBatch();
      const { current } = this;
      const sizes: number[] = [];
      for (; left > 0 && current.pages < pagesInBatch; left -= attemptsInPage, current.pages++)
        sizes.push(Math.min(left, attemptsInPage));
      await current.handle.signal(ADD, sizes);
      if (current.pages < pagesInBatch) return;
      // Continuing as new would have to wait for the longest attempt under way, or lose track of it.
      await current.handle.signal(SEAL);
      this.current = undefined;
    }
  }

  async close(finished: boolean): Promise<void> {
    if (finished) {
      const sealing = Promise.allSettled([this.current?.handle.signal(SEAL), ...this.open.values()]);
      await Promise.race([sealing, sleep(FINISH_MS, null, { ref: false })]);
    }
    const ending = Promise.allSettled([...this.open].map(([handle, over]) => handle.cancel().then(() => over)));
    await Promise.race([ending, sleep(CLOSE_MS, null, { ref: false })]);
    if (this.worker.getState() === "RUNNING") this.worker.shutdown();
    await Promise.race([this.working, sleep(CLOSE_MS, null, { ref: false })]);
  }

  private async startBatch(): Promise<{ handle: WorkflowHandle; pages: number }> {
    const taskQueue = nameOf(this.plan.ticket.run);
    const handle = await this.client.workflow.start("batch", {
      taskQueue,
      workflowId: `${taskQueue}/${++this.started}`,
      workflowIdConflictPolicy: "TERMINATE_EXISTING",
      args: [this.plan],
    });
    const over = handle.result().catch((error) => this.fail(error));
    this.open.set(
      handle,
      over.finally(() => this.open.delete(handle)),
    );
    return { handle, pages: 0 };
  }

  private fail(error: unknown): void {
    this.problem ??= `its workflow in Temporal ended: ${rootCause(error)}`;
  }
}

function nameOf(run: string): string {
  return `pawl/${run}`;
}

/** Ending a batch ends its pages. */
async function endEarlier(client: Client, run: string): Promise<void> {
  for (let number = 1; ; number++) {
    const handle = client.workflow.getHandle(`${nameOf(run)}/${number}`);
    try {
      if ((await handle.describe()).status.name === "RUNNING") await handle.terminate("the run has a new coordinator");
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return;
      throw error;
    }
  }
}
