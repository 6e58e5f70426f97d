import { closeSync, openSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive } from "../process/alive.js";
import { InputError } from "../protocol/errors.js";
import { homeFiles } from "../protocol/home.js";
import type { DaemonAddress } from "../protocol/operator.js";
import { shipped } from "../protocol/shipped.js";
import { VERSION } from "../protocol/version.js";
import { post } from "./post.js";

const PING_MS = 30_000;
const STOP_POLLS = 500;

/** The daemon that serves `home`, if one is answering. */
export async function findDaemon(home: string): Promise<DaemonAddress | undefined> {
  try {
    const address: DaemonAddress = JSON.parse(readFileSync(homeFiles(home).address, "utf8"));
    // After a crash some other program may have the port, and it should not be sent the token.
    if (!isAlive(address.pid)) return undefined;
    const { pid } = await post<{ pid: number }>(
      `${address.url}/operator/ping`,
      address.token,
      {},
      AbortSignal.timeout(PING_MS),
    );
    return pid === address.pid ? address : undefined;
  } catch {
    return undefined;
  }
}

/** Starts the daemon unless it is running. Of several that start at once, one takes the lock and the rest leave. */
export async function ensureDaemon(home: string): Promise<DaemonAddress> {
  const running = await findDaemon(home);
  if (running) return matching(running);
  const files = homeFiles(home);
  const log = openSync(files.log, "a", 0o600);
  const entry = shipped("dist/daemon/main.js");
  const { start } = await import("../process/spawn.js");
  const child = start([process.execPath, entry, home], {
    cwd: home,
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  const { problem } = await new Promise<{ problem?: string }>((resolve, reject) => {
    child
      .once("message", resolve)
      .once("disconnect", () => resolve({}))
      .once("error", reject);
  });
  child.unref();
  const started = await findDaemon(home);
  if (!started) throw new InputError(`the daemon could not start: ${problem ?? `see ${files.log}`}`);
  if (started.notice) console.error(started.notice);
  return matching(started);
}

/** Stopping it unasked would cut off the agents that are at work under it. */
function matching(address: DaemonAddress): DaemonAddress {
  if (address.version === VERSION) return address;
  throw new InputError(
    `the daemon (process ${address.pid}) is Pawl ${address.version}, and this command is ${VERSION}. Run \`pawl daemon stop\`, and try again. Nothing is lost, and \`pawl resume\` carries on with a run.`,
  );
}

/** Whether there was one to stop. It has let go of the store by the time this returns. */
export async function stopDaemon(home: string): Promise<boolean> {
  const address = await findDaemon(home);
  if (!address) return false;
  await post(`${address.url}/operator/shutdown`, address.token, {});
  for (let polls = 0; polls < STOP_POLLS && isAlive(address.pid); polls++) await sleep(20);
  return true;
}
