import { randomBytes } from "node:crypto";
import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import { connectScheduler, fleetToken } from "../fleet/setup.js";
import { Worker } from "../fleet/worker/worker.js";
import { anchored } from "../process/spawn.js";
import { pawlHome } from "../protocol/home.js";
import { oneLine } from "../views/terminal/text.js";
import type { Printing, Subcommand } from "./common.js";
import { jobCount } from "./flag-values.js";
import { DEFAULT_QUEUE } from "./fleet-flags.js";
import { stopOnSignals } from "./signals.js";

export interface WorkerFlags extends Printing {
  temporal?: string;
  queue?: string;
  jobs?: number;
  agentBin?: string;
}

export const subcommand: Subcommand = {
  flags: (command) =>
    command
      .option("--temporal <address>", "Temporal's HOST:PORT; by default as its own settings say, or localhost:7233")
      .option("--queue <name>", "the task queue to take work from; pawl by default")
      .option("--jobs <n>", "how many agents work here at once; 1 by default", jobCount)
      .option("--agent-bin <path>", "the host's program on this machine"),
  action: worker,
};

async function worker({ temporal, queue = DEFAULT_QUEUE, jobs = 1, agentBin, json }: WorkerFlags): Promise<void> {
  const home = pawlHome();
  const token = fleetToken(home, process.env);
  const scheduler = await connectScheduler({ address: temporal, queue });
  const stop = stopOnSignals();
  // Containers may share a host name, and a process id too.
  const name = `${hostname()}-${randomBytes(3).toString("hex")}`;
  const say = (message: string): void =>
    console.log(json ? JSON.stringify({ worker: name, message }) : oneLine(message));
  // With these, an agent or a check could pose as a worker.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([key]) => !/^(PAWL_FLEET_TOKEN|TEMPORAL_(API_KEY|TLS_CLIENT_KEY_\w+))$/.test(key),
    ),
  );
  const bin = anchored(agentBin);
  const crew = new Worker({ name, workspace: realpathSync(process.cwd()), home, bin, env, say }, token);
  say(`Worker ${name} is waiting on queue "${queue}" at ${scheduler.address}, for ${jobs} at once.`);
  await scheduler.serve({ name, slots: jobs, attempt: crew.attempt, signal: stop.signal }).finally(() => crew.close());
}
