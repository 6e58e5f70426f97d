import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { readJson, sendFailure, sendJson } from "../../api/http.js";
import { unfinished } from "../../engine/run/state.js";
import { codeOf, HttpError, InputError, messageOf } from "../../protocol/errors.js";
import type { FleetConfig, Launch } from "../../protocol/events.js";
import {
  type FleetReply,
  type FleetRequest,
  type FleetRoute,
  type FleetStatus,
  LINK_TLS,
  linkKey,
} from "../../protocol/fleet.js";
import { own } from "../../protocol/json.js";
import type { OperatorRequest } from "../../protocol/operator.js";
import { VERSION } from "../../protocol/version.js";
import type { Session } from "../../runtime/session.js";
import type { Sessions } from "../../runtime/sessions.js";
import { briefing } from "../../views/run.js";
import { Coordinator, copiesWorkspace } from "./coordinator.js";
import type { WorkerJob } from "./remote-jobs.js";

type Handlers = {
  [Route in FleetRoute]: (
    request: FleetRequest<Route>,
  ) => FleetReply<Route, WorkerJob> | Promise<FleetReply<Route, WorkerJob>>;
};

interface Listener {
  server: Server;
  port: number;
  /** The process that schedules this term. */
  pid: number;
  coordinator: Coordinator;
  heardAt: number;
}

const MEGABYTES = 400;
const WATCH_MS = 1000;
/** A run that has stopped goes on listening for this long, for the results of calls that were under way. */
const LINGER_MS = 600_000;

/** The ports on which workers reach this daemon's runs: one for each run, and only while it is spread. */
export class FleetListeners {
  private readonly listeners = new Map<Session, Listener>();

  constructor(private readonly sessions: Sessions) {
    setInterval(() => {
      for (const [session, { heardAt }] of this.listeners) {
        const { run } = session.repository;
        const over = unfinished(run) === 0 && !run.dispatch.runner?.pid;
        if (over || !run.dispatch.runner?.launch.fleet || performance.now() - heardAt > LINGER_MS) this.shut(session);
      }
    }, WATCH_MS).unref();
  }

  /** Opens the run to workers unless it is open, and says how they stand. */
  async fleetStatus(session: Session, request: OperatorRequest<"fleetStatus">): Promise<FleetStatus> {
    const { runner } = session.repository.run.dispatch;
    if (!runner?.launch.fleet || runner.pid !== request.pid)
      throw new InputError(`run ${session.record.id} is no longer driven by this process`);
    if (this.listeners.get(session)?.pid !== request.pid) this.shut(session);
    const listener =
      this.listeners.get(session) ?? (await this.open(session, runner.launch, runner.launch.fleet, request));
    listener.heardAt = performance.now();
    return { ...listener.coordinator.fleetStatus(request.draining), port: listener.port };
  }

  private async open(
    session: Session,
    launch: Launch,
    fleetConfig: FleetConfig,
    { token, pid, port: promised }: OperatorRequest<"fleetStatus">,
  ): Promise<Listener> {
    const { store } = this.sessions;
    const key = linkKey(token, session.record.id);
    const server = createServer({ ...LINK_TLS, pskCallback: () => key, keepAliveTimeout: 600_000, noDelay: true });
    const setting = `fleet port of ${session.record.id}`;
    // On the port that it had before, where a worker may be waiting to report a call.
    const fixed = promised ?? fleetConfig.port;
    const wanted = fixed || Number(store.setting(setting) ?? 0);
    for (const [other, listener] of this.listeners) if (listener.port === fixed && !other.running) this.shut(other);
    const listen = (port: number): Promise<unknown> => once(server.listen(port, fleetConfig.host), "listening");
    await listen(wanted)
      .catch((error) => (!fixed && codeOf(error) === "EADDRINUSE" ? listen(0) : Promise.reject(error)))
      .catch((error) => Promise.reject(new InputError(`it can't listen for workers: ${messageOf(error)}`)));
    const { port } = server.address() as AddressInfo;
    store.setSetting(setting, String(port));

    const coordinator = new Coordinator(session.run, session.worktrees, fleetConfig);
    const handlers = fleetApi(session, coordinator, launch);
    server.on(
      "request",
      (request, response) => void serve(handlers, request, response, (text) => session.servers.secrets.hide(text)),
    );
    session.coordinator = coordinator;
    const listener = { server, port, pid, coordinator, heardAt: performance.now() };
    this.listeners.set(session, listener);
    return listener;
  }

  private shut(session: Session): void {
    const listener = this.listeners.get(session);
    if (!listener) return;
    this.listeners.delete(session);
    listener.server.close();
    listener.server.closeAllConnections();
    if (session.coordinator === listener.coordinator) listener.coordinator.dismiss();
    listener.coordinator.close();
    session.coordinator = undefined;
  }
}

/** Only a peer that has the run's key gets past the handshake. */
async function serve(
  handlers: Handlers,
  request: IncomingMessage,
  response: ServerResponse,
  hide: (text: string) => string,
): Promise<void> {
  try {
    const handler = own(handlers as Record<string, (body: never) => unknown>, request.url?.slice(1) ?? "");
    if (!handler) throw new HttpError(404, "there is nothing here");
    sendJson(response, 200, await handler((await readJson(request, MEGABYTES)) as never));
  } catch (error) {
    sendFailure(response, error, hide);
  }
}

function fleetApi(session: Session, coordinator: Coordinator, launch: Launch): Handlers {
  const { term, leaseMs, health, remoteJobs } = coordinator;
  return {
    async hello(request) {
      if (request.version !== VERSION)
        throw new InputError(`the coordinator has Pawl ${VERSION}, and this worker has ${request.version}`);
      if (request.term === term) return { term };
      const { definition } = session.record;
      const copied = copiesWorkspace(session.procedure);
      return { term, workerConfig: { definition, launch, briefing: await briefing(session), leaseMs, copied } };
    },
    confide({ worker, secrets }) {
      // Another machine may have another value under the same name.
      session.servers.secrets.admit(secrets.map(([name, value]) => [`${name}.${worker}`, value]));
      return null;
    },
    withdraw({ worker, reason }) {
      health.withdrew(worker, reason);
      return null;
    },
    sleep({ worker, seconds, problem }) {
      health.asleep(worker, seconds, session.servers.secrets.hide(problem));
      return null;
    },
    lease: (request) => ({ granted: coordinator.lease(request) }),
    request({ agent, number, request }) {
      if (!coordinator.knows(agent) || (request.parent ?? request.agent) !== agent)
        throw new HttpError(403, `no lease was given to ${request.agent}`);
      return coordinator.request(agent, number, request);
    },
    heartbeat: (request) => coordinator.heartbeat(request),
    answer(request) {
      remoteJobs.answer(request);
      return null;
    },
    exchange: (request) => coordinator.exchange(request),
    release: (request) => ({ gained: coordinator.release(request), following: session.followed }),
  };
}
