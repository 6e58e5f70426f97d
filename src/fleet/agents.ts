import type { Driver } from "../protocol/driver.js";
import type { Launch } from "../protocol/events.js";
import type { Env, Needs } from "../protocol/operator.js";
import { driverFor } from "../runner/drivers.js";
import { type DriveOptions, type Outcome, Runner } from "../runner/runner.js";
import type { Fleet } from "./driver.js";

/** What works on a run: an agent on this machine, or a fleet. */
export type Agents = Driver | Fleet;

/** Checks that they can be started, before any run is made or resumed. */
export async function agentsFor(launch: Launch, needs: Needs, home: string, env: Env): Promise<Agents> {
  if (!launch.fleet) return driverFor(launch, needs, home, env);
  return (await import("./driver.js")).prepareFleet(launch, launch.fleet, needs, home, env);
}

/** Has them work on an open run, for as long as there is an item to hand out. */
export function runWith(agents: Agents, options: DriveOptions): Promise<Outcome> {
  return "work" in agents ? new Runner({ ...options, driver: agents }).run() : agents.run(options);
}
