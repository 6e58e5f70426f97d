import { Client, Connection } from "@temporalio/client";
import { inject, onTestFinished } from "vitest";
import { scene } from "../../../test/support/scene.js";
import { workersFor } from "./workers.js";

/** A scene whose `run` and `resume` coordinate workers. */
export async function fleetScene(options) {
  const box = await scene(options);
  const workers = workersFor(box, inject("temporal"));
  onTestFinished(workers.close);
  const coordinate = (...args) => {
    const coordinator = box.launch(...args);
    onTestFinished(() => coordinator.child.kill("SIGKILL"));
    return coordinator;
  };
  return Object.assign(box, {
    workers,
    run: (...args) => coordinate("run", "--agent", "openai/scripted", ...workers.flags, ...args),
    resume: (...args) => coordinate("resume", ...args),
    events: async (type) => (await box.json("log")).filter((event) => event.type === type),
  });
}

export async function temporalClient() {
  const connection = await Connection.connect({ address: inject("temporal") });
  onTestFinished(() => connection.close());
  return new Client({ connection });
}

/** A workflow's status and activities, and the same for each of its children. */
export async function historyOf(client, workflowId) {
  const handle = client.workflow.getHandle(workflowId);
  const [{ status }, { events }] = await Promise.all([handle.describe(), handle.fetchHistory()]);
  const all = (name) => events.flatMap((event) => event[`${name}EventAttributes`] ?? []);
  // Children that are asked for together may start in any order.
  const children = all("childWorkflowExecutionStarted")
    .toSorted((a, b) => Number(a.initiatedEventId) - Number(b.initiatedEventId))
    .map(({ workflowExecution }) => workflowExecution.workflowId);
  return {
    status: status.name,
    events: events.length,
    activities: all("activityTaskScheduled"),
    completed: all("activityTaskCompleted").length,
    pages: await Promise.all(children.map((id) => historyOf(client, id))),
  };
}

export const EVENTUALLY = { timeout: 120_000, interval: 100 };
