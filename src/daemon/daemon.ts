import { once } from "node:events";
import { closeSync, openSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { DaemonControl } from "../api/operator-api.js";
import { Router } from "../api/router.js";
import { unfinished } from "../engine/run/state.js";
import type { FleetListeners } from "../fleet/coordinator/api.js";
import { writeWhole } from "../process/rename.js";
import { codeOf } from "../protocol/errors.js";
import { homeFiles } from "../protocol/home.js";
import type { DaemonAddress } from "../protocol/operator.js";
import { VERSION } from "../protocol/version.js";
import type { Session } from "../runtime/session.js";
import { newToken, Sessions } from "../runtime/sessions.js";
import { Webhooks } from "../runtime/webhooks.js";
import { tryLock } from "../store/lock.js";
import { hasUndelivered } from "../store/outbox.js";
import { Store } from "../store/store.js";
import { Projector } from "../views/projector.js";
import { PublicServer } from "./public-server.js";

export interface Daemon {
  address: DaemonAddress;
  stop(): Promise<void>;
  stopped: Promise<unknown>;
}

const WATCH_MS = 500;
const PORT_TRIES = 5;
/** An agent that someone else drives can't start the daemon, so its open run is waited for this much longer. */
const OPEN_RUN_PATIENCE = 288;
/** A finished run's servers are ended once its last replies are out. */
const FINISHED_QUIET_MS = 2000;

/** Within the ten seconds after which `pawl daemon stop` and Docker give up waiting. */
const FINISH_CALLS_MS = 7000;

/** How long a daemon whose store is gone stays, to tell its agents why they are refused. */
const LOST_MS = 5000;

/** Serves the store in `home` until it is stopped or idle. Undefined if another daemon has it. */
export async function startDaemon(home: string, idleMs: number): Promise<Daemon | undefined> {
  const files = homeFiles(home);
  const lock = tryLock(files.lock);
  if (!lock) return undefined;
  // It holds every result and token, and PAWL_HOME may be a folder that others can read.
  closeSync(openSync(files.store, "a", 0o600));
  const store = new Store(files.store);
  const sessions = new Sessions(store, home);
  const projector = new Projector(sessions);
  const server = createServer({ keepAliveTimeout: 600_000, noDelay: true });
  const { url, notice } = await listen(server, store);
  sessions.address.url = url;
  const webhooks = new Webhooks(store, sessions.address);
  const token = store.setting("token") ?? newToken();
  store.setSetting("token", token);

  const ending = new AbortController();
  const stopped = once(ending.signal, "abort").then(async () => {
    clearInterval(watcher);
    // In a folder that has been replaced, the address is another daemon's.
    if (store.present) rmSync(files.address, { force: true });
    router.stopping = true;
    server.close();
    await Promise.all(sessions.all().map((session) => session.finishCalls(FINISH_CALLS_MS)));
    server.closeAllConnections();
    outside.close();
    await Promise.all([projector.close(), store.present && webhooks.close().catch(console.error)]);
    await Promise.all(sessions.all().map((session) => sessions.release(session)));
    store.close();
    lock.release();
  });
  const stop = (): Promise<void> => {
    ending.abort();
    return stopped;
  };
  let fleet: Promise<FleetListeners> | undefined;
  const fleetStatus: DaemonControl["fleetStatus"] = async (session, request) => {
    fleet ??= import("../fleet/coordinator/api.js").then(({ FleetListeners }) => new FleetListeners(sessions));
    return (await fleet).fleetStatus(session, request);
  };
  const expose: DaemonControl["expose"] = async (exposure) => {
    if (exposure !== undefined) await outside.change(exposure);
    return outside.exposure;
  };
  const router: Router = new Router(sessions, token, { url, stop, expose, fleetStatus }, projector);
  server.on("request", router.serve);
  const outside = new PublicServer(store, router.servePublic, sessions.address, url);
  const unexposed = await outside.restore();

  let lostAt: number | undefined;
  const watcher = setInterval(
    () => {
      for (const session of sessions.all()) {
        logFailure(() => session.watch());
        const finished = unfinished(session.repository.run) === 0 && !session.followed;
        if (finished && !session.run.busy && router.quietMs(session) > FINISHED_QUIET_MS) void session.servers.close();
      }
      // No command can find this daemon any more, so nobody else would stop it.
      lostAt = store.present ? undefined : (lostAt ?? performance.now());
      if (lostAt !== undefined && performance.now() - lostAt > LOST_MS) void stop();
      logFailure(() => {
        webhooks.send();
        // At a public address, whoever comes next can't start it.
        if (outside.exposure || router.quietMs() <= idleMs) return;
        const awaited = sessions.all().some(awaitsAgent) || hasUndelivered(store.tables);
        if (!awaited || router.quietMs() > idleMs * OPEN_RUN_PATIENCE) void stop();
      });
    },
    Math.min(WATCH_MS, idleMs),
  );

  const address = { pid: process.pid, url, token, version: VERSION, notice: notice ?? unexposed };
  writeWhole(files.address, JSON.stringify(address), { mode: 0o600, flush: false });
  return { address, stop, stopped };
}

function logFailure(work: () => void): void {
  try {
    work();
  } catch (error) {
    console.error(error);
  }
}

function awaitsAgent({ repository: { run } }: Session): boolean {
  return run.dispatch.runner === null && !run.halted && unfinished(run) > 0;
}

/** On the port that it had before, so that agents' addresses stay good across a restart. */
async function listen(server: Server, store: Store): Promise<{ url: string; notice?: string }> {
  const wanted = Number(store.setting("port") ?? 0);
  let notice: string | undefined;
  // A daemon that was killed can let go of its lock a moment before its port.
  for (let tries = 1; !server.listening; tries++) {
    const moving = tries > PORT_TRIES;
    if (moving)
      notice = `Port ${wanted} is taken, so the daemon has moved. Nothing is lost; \`pawl resume\` gives an open run its new address.`;
    await once(server.listen(moving ? 0 : wanted, "127.0.0.1"), "listening").catch((error) => {
      if (moving || codeOf(error) !== "EADDRINUSE") throw error;
      return sleep(100);
    });
  }
  const { port } = server.address() as AddressInfo;
  store.setSetting("port", String(port));
  return { url: `http://127.0.0.1:${port}`, notice };
}
