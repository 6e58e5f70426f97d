import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { messageOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";
import type { ServerSpec } from "../protocol/tools.js";
import type { Connection, Forwarded } from "./mcp/connection.js";
import type { Listed } from "./mcp/listings.js";
import type { LogLevel, Requester, Rpc } from "./mcp/requester.js";

export interface Profile {
  capabilities: ServerCapabilities;
  instructions?: string;
}

const UNREACHED: Profile = { capabilities: {} };
const CALL_SECONDS = 600;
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
  private readonly watched = new Map<string, { count: number; stop: Promise<() => Promise<unknown>> }>();

  /** `tell` gets the server's notifications that belong to no request. */
  constructor(
    readonly name: string,
    private readonly spec: ServerSpec,
    private readonly directory: string,
    private readonly env: () => Env,
    private readonly tell: (notification: Rpc) => void,
  ) {}

  /** What it last said of itself. It offers nothing if it has never been reached. */
  async profile(): Promise<Profile> {
    if (!this.known) await this.connected().catch(() => {});
    return this.known ?? UNREACHED;
  }

  /** Throws if the server can't be reached. */
  async list<Kind extends keyof Listed>(kind: Kind, afresh = false): Promise<Listed[Kind][]> {
    return (await this.connected()).listings.all(kind, afresh);
  }

  /** A request that may have run is never sent again. */
  async send(request: Rpc, requester?: Requester, again = true): Promise<Forwarded> {
    const ms = (this.spec.timeout ?? CALL_SECONDS) * 1000;
    let connection: Connection;
    try {
      connection = await this.responsive(Math.min(ms, PROBE_MS));
    } catch (error) {
      return { problem: messageOf(error), outcome: "not_run" };
    }
    const forwarded = await connection.send(request, ms, requester);
    if (!("problem" in forwarded)) return forwarded;
    if (forwarded.link === "silent") this.suspect = connection;
    // A server on HTTP that has restarted turns away the session that it had before.
    if (forwarded.link === "forgotten" && again && connection.client.transport?.sessionId !== undefined) {
      await connection.client.close();
      return this.send(request, requester, false);
    }
    return { ...forwarded, problem: `server "${this.name}" gave no answer: ${forwarded.problem}` };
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
    await connection?.then(({ client }) => client.close()).catch(() => {});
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
    if (!this.connection) {
      const connection = this.connect();
      this.connection = connection;
      connection.catch(() => {
        if (this.connection === connection) this.connection = undefined;
      });
    }
    // It is tried again, but calls to the other servers don't wait for that.
    return this.stalled ? Promise.reject(this.stalled) : this.connection;
  }

  private async connect(): Promise<Connection> {
    const { Connection } = await import("./mcp/connection.js");
    const connection = await Connection.open(this.spec, this.directory, this.env(), this.tell).catch((error) => {
      const problem = new Error(`server "${this.name}" could not be started: ${messageOf(error)}`);
      this.stalled = error.cause?.code === "REQUEST_TIMEOUT" ? problem : undefined;
      this.known ??= UNREACHED;
      throw problem;
    });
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
