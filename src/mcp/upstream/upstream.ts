import { setTimeout as sleep } from "node:timers/promises";
import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { messageOf } from "../../protocol/errors.js";
import type { ServerSpec } from "../../protocol/tools.js";
import type { Connection, Forwarded } from "./connection.js";
import type { Listed } from "./listings.js";
import type { LogLevel, Requester, Rpc } from "./requester.js";
import { callMs } from "./timeouts.js";
import type { Site } from "./transport.js";

export interface Profile {
  capabilities: ServerCapabilities;
  instructions?: string;
}

const UNREACHED: Profile = { capabilities: {} };
/** How long a server that has let a request time out gets to show that it is alive. */
const PROBE_MS = 5000;

/** One of a procedure's MCP servers. It is started when first needed, and again if it has died or hung. */
export class Upstream {
  private connection?: Promise<Connection>;
  /** What `connection` has resolved to. */
  private live?: Connection;
  private known?: Profile;
  /** Why it last failed to start, if it did so by hanging. */
  private stalled?: Error;
  private suspect?: Connection;
  private usedAt = 0;
  private readonly sending = new Set<Promise<unknown>>();
  private readonly watched = new Map<string, { count: number; stop: Promise<() => Promise<unknown>> }>();

  /** `tell` gets the server's notifications that belong to no request. */
  constructor(
    readonly name: string,
    readonly spec: ServerSpec,
    private readonly place: () => Omit<Site, "name" | "spec">,
    private readonly tell: (notification: Rpc) => void,
  ) {}

  /** What it last said of itself. It offers nothing if it has never been reached. */
  async profile(): Promise<Profile> {
    if (!this.known) await this.connected().catch(() => {});
    return this.known ?? UNREACHED;
  }

  /** Throws if the server can't be reached. */
  async list<Kind extends keyof Listed>(kind: Kind, afresh = false): Promise<Listed[Kind][]> {
    const connection = this.connected();
    // It is tried again, but calls to the other servers don't wait for that.
    if (this.stalled) throw this.stalled;
    return (await connection).listings.all(kind, afresh);
  }

  /** A request that may have run is never sent again, and an `irreversible` one never at all. */
  async send(request: Rpc, requester?: Requester, irreversible = false): Promise<Forwarded> {
    const sending = this.deliver(request, requester, irreversible, !irreversible);
    const over = sending.then((forwarded) => ("late" in forwarded ? forwarded.late : forwarded));
    const forget = (): boolean => this.sending.delete(over);
    this.sending.add(over);
    over.then(forget, forget);
    return sending;
  }

  /** Keeps a resource subscribed to, across restarts, until everyone who asked has called the returned function. */
  async watch(uri: string): Promise<() => void> {
    const connection = await this.connected();
    const watch = this.watched.get(uri) ?? { count: 0, stop: connection.subscribe(uri) };
    this.watched.set(uri, watch);
    watch.count++;
    const release = (): void => {
      if (--watch.count > 0) return;
      this.watched.delete(uri);
      watch.stop.then((stop) => stop()).catch(() => {});
    };
    await watch.stop.catch((error) => {
      release();
      throw error;
    });
    return release;
  }

  async listenToLogs(level: LogLevel): Promise<void> {
    await this.live?.listenToLogs(level);
  }

  async close(): Promise<void> {
    const connection = this.connection;
    this.forget(this.live);
    await connection?.then((opened) => opened.close()).catch(() => {});
  }

  /** Closes once its requests are over, since only their answers say whether they ran. A late one is not awaited for ever. */
  async retire(): Promise<void> {
    await Promise.race([Promise.allSettled(this.sending), sleep(2 * callMs(this.spec), undefined, { ref: false })]);
    await this.close();
  }

  /** Closes it if nobody has needed it for `ms`. A late answer is awaited as long as in `retire`. */
  closeIfIdle(ms: number): void {
    const idle = performance.now() - this.usedAt;
    if (this.live && idle > (this.sending.size > 0 ? 2 * callMs(this.spec) : ms)) void this.close();
  }

  private async deliver(
    request: Rpc,
    requester: Requester | undefined,
    irreversible: boolean,
    again: boolean,
  ): Promise<Forwarded> {
    const ms = callMs(this.spec);
    const probeMs = Math.min(ms, PROBE_MS);
    let connection: Connection;
    try {
      connection = await this.responsive(probeMs);
      // A server on HTTP that has restarted turns away the session that it had before. A call that can be sent only once
      // must not be the one to find that out.
      if (irreversible && connection.hasSession && (await connection.isForgotten(probeMs))) {
        await connection.client.close();
        connection = await this.connected();
      }
    } catch (error) {
      return { problem: messageOf(error), outcome: "not_run" };
    }
    const { hasSession } = connection;
    const forwarded = await connection.send(request, ms, requester, irreversible);
    if (!("problem" in forwarded)) return forwarded;
    const { problem, outcome, link, status, late } = forwarded;
    if (link === "silent") this.suspect = connection;
    if (link === "forgotten" && again && hasSession) {
      await connection.client.close();
      return this.deliver(request, requester, false, false);
    }
    if (!irreversible || status === undefined)
      return { problem: `server "${this.name}" gave no answer: ${problem}`, outcome, ...(late && { late }) };
    // The session was there a moment ago, so it may have ended in the middle of the call.
    if (hasSession && (await connection.isForgotten(probeMs)))
      return { problem: `server "${this.name}" lost its session during the call: ${problem}`, outcome: "unknown" };
    return { problem: `server "${this.name}" answered with status ${status}: ${problem}`, outcome: "unknown", status };
  }

  /** A hung server is ended only now that it is needed again, since until then it may just be slow. */
  private async responsive(ms: number): Promise<Connection> {
    const connection = await this.connected();
    if (this.suspect !== connection || connection.busy) return connection;
    const alive = await connection.responds(ms);
    this.suspect = undefined;
    if (!alive) {
      this.forget(connection);
      await connection.client.close();
    }
    return this.connected();
  }

  private forget(connection: Connection | undefined): void {
    if (this.live !== connection) return;
    this.live = undefined;
    this.connection = undefined;
  }

  private connected(): Promise<Connection> {
    this.usedAt = performance.now();
    if (!this.connection) {
      const connection = this.connect();
      this.connection = connection;
      connection.catch(() => {
        if (this.connection === connection) this.connection = undefined;
      });
    }
    return this.connection;
  }

  private async connect(): Promise<Connection> {
    const { Connection } = await import("./connection.js");
    const connection = await Connection.open({ name: this.name, spec: this.spec, ...this.place() }, this.tell).catch(
      (error) => {
        const problem = new Error(`server "${this.name}" could not be started: ${messageOf(error)}`);
        this.stalled = error.cause?.code === "REQUEST_TIMEOUT" ? problem : undefined;
        this.known ??= UNREACHED;
        throw problem;
      },
    );
    const { client } = connection;
    this.live = connection;
    client.onclose = () => this.forget(connection);
    const cameLate = this.known === UNREACHED;
    this.known = { capabilities: client.getServerCapabilities() ?? {}, instructions: client.getInstructions() };
    this.stalled = undefined;
    for (const [uri, watch] of this.watched) watch.stop = connection.subscribe(uri);
    await Promise.allSettled([...this.watched.values()].map(({ stop }) => stop));
    if (cameLate) this.tell({ method: "notifications/tools/list_changed" });
    return connection;
  }
}
