import type { Driver } from "../protocol/driver.js";
import type { Launch } from "../protocol/events.js";
import type { JsonObject } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import type { HostFacts } from "./facts.js";
import type { History } from "./history.js";
import type { Installer } from "./install/plan.js";
import type { FollowingPort } from "./port.js";

/** An agent CLI that Pawl can start, and be installed in. Each part of its code is loaded when it is needed. */
export interface Host extends HostFacts {
  /** Translates one hook call into the agent API, and the reply into hook output. */
  hooks(): Promise<{ onHook(input: unknown, port: FollowingPort): Promise<JsonObject> }>;
  /** Checks that it can be started for `pawl run`. `home` is Pawl's state folder. */
  driver(): Promise<{ driver(launch: Launch, home: string, env: Env): Promise<Driver> }>;
  installer(): Promise<Installer>;
  /** Reads its transcripts for `pawl replay`. */
  history(): Promise<{ history: History }>;
}
