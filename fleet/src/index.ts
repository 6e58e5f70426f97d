import { createRequire } from "node:module";
import { Client } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime } from "@temporalio/worker";
import type { FleetPackage, Scheduler } from "../../src/protocol/scheduler.js";
import { PAGING } from "./contract.js";
import { rootCause } from "./errors.js";
import { Batches } from "./schedule.js";
import { serve } from "./serve.js";

/** Pawl loads this for `pawl run --temporal` and `pawl worker`. It has no other API. */

export const version: FleetPackage["version"] = createRequire(import.meta.url)("../package.json").version;

const level = process.env.PAWL_DEBUG ? "INFO" : "ERROR";
Runtime.install({
  logger: new DefaultLogger(level),
  telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: level, other: level }), forward: {} } },
  // Pawl ends its agents in order first.
  shutdownSignals: [],
});

export async function connect(
  { address: given, queue }: Parameters<FleetPackage["connect"]>[0],
  paging = PAGING,
): Promise<Scheduler> {
  const { connectionOptions, namespace = "default" } = loadClientConnectConfig();
  const address = given ?? connectionOptions.address ?? "localhost:7233";
  let connection: NativeConnection;
  try {
    connection = await NativeConnection.connect({ ...connectionOptions, address });
    await connection.workflowService.describeNamespace({ namespace });
  } catch (error) {
    throw new Error(`Temporal at ${address} can't be used: ${rootCause(error)}`);
  }
  return {
    address,
    schedule: (ticket, heartbeatSeconds) =>
      Batches.start(connection, new Client({ connection, namespace }), { ticket, queue, heartbeatSeconds }, paging),
    serve: (shift) => serve(connection, namespace, queue, shift),
  };
}
