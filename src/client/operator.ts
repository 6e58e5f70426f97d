import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentRequest, Gate, Reply } from "../protocol/agent.js";
import { codeOf, HttpError, InputError } from "../protocol/errors.js";
import { stringify } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import type {
  DaemonAddress,
  LogEntry,
  OperatorReply,
  OperatorRequest,
  OperatorRoute,
  Result,
  RunAccess,
} from "../protocol/operator.js";
import type { PageReply, PageRequest, PageRoute } from "../protocol/page.js";
import { ensureDaemon } from "./daemon.js";
import { post, Unreachable } from "./post.js";

const TRIES = 4;
const PAGE = 5000;
/** The requests that may be sent again when their answer is lost. Sending any other twice could do it twice. */
const REPEATABLE = new Set(
  `ping shutdown latest earlierEffects known inbox access dispatch briefing detach abort kept restore diff endTurn status progress
  fleetStatus itemSummaries trees standing results log brief position before after advance ask note stop leave end_round
  intake columns add awaitChange definition runs latestOf records storeLog users expose forget prune
  verify link overview procedure itemReports outcomes people causes rules why scenario rehearse`.split(/\s+/),
);

/** A command's line to the daemon, which it starts, and starts again if it dies. */
export class Operator {
  private address?: Promise<DaemonAddress>;
  /** The process id of the daemon that last answered. */
  pid = 0;

  constructor(
    readonly home: string,
    private readonly find: (home: string) => Promise<DaemonAddress> = ensureDaemon,
    /** A user's token, to send in place of the operator's. */
    readonly token?: string,
  ) {}

  call<Route extends OperatorRoute>(route: Route, request: OperatorRequest<Route>): Promise<OperatorReply<Route>> {
    return this.send(route, ({ url, token }) => post(`${url}/operator/${route}`, token, request));
  }

  /** Makes a run. The daemon reads a large batch from a file, and so never holds all of it. */
  async open(request: OperatorRequest<"open"> & { items: Item[] }): Promise<OperatorReply<"open">> {
    const { items } = request;
    if (items.length <= PAGE) return this.call("open", request);
    const file = join(this.home, `items-${process.pid}-${Math.random().toString(36).slice(2)}.jsonl`);
    try {
      for (let from = 0; from < items.length; from += PAGE) {
        const lines = items.slice(from, from + PAGE).map((item) => `${stringify(item)}\n`);
        appendFileSync(file, lines.join(""), { mode: 0o600 });
      }
      return await this.call("open", { ...request, items: { file } });
    } finally {
      rmSync(file, { force: true });
    }
  }

  /** The latest run of the workspace that holds `folder`. With none there it is the latest anywhere, and `say` is told. */
  async latest(folder: string, say: (text: string) => void): Promise<string> {
    const found = await this.call("latest", { folder });
    if (!found) throw new InputError("there are no runs yet. Start one with `pawl run`.");
    if (!found.here)
      say(`This folder has no run, so this is about the latest one, ${found.run}, in ${found.workspace}.`);
    return found.run;
  }

  /** The routes behind the page. */
  page<Route extends PageRoute>(route: Route, request: PageRequest<Route>): Promise<PageReply<Route>> {
    return this.send(route, ({ url, token }) => post(`${url}/ui/api/${route}`, token, request));
  }

  /** The agent API of a run. */
  gate({ run, token }: RunAccess): Gate {
    return ({ route, ...body }: AgentRequest) =>
      this.send(route, ({ url }) => post<Reply>(`${url}/runs/${run}/${route}`, token, body));
  }

  async *results(run: string): AsyncGenerator<Result[]> {
    // Large outputs make a page short, so only an empty one is the end.
    for (let from = 0; ; ) {
      const page = await this.call("results", { run, from, limit: PAGE });
      if (page.length === 0) return;
      yield page;
      from += page.length;
    }
  }

  async *log(
    run: string,
    key?: string,
    options: Pick<OperatorRequest<"log">, "upTo" | "hide"> = {},
  ): AsyncGenerator<LogEntry[]> {
    for (let after = 0; after < (options.upTo ?? Infinity); ) {
      const page: LogEntry[] = await this.call("log", { run, key, after, limit: PAGE, ...options });
      if (page.length > 0) yield page;
      after = page.at(-1)?.seq ?? Infinity;
    }
  }

  private async send<T>(route: string, attempt: (address: DaemonAddress) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      this.address ??= this.find(this.home);
      const used = this.address;
      try {
        const address = await used;
        this.pid = address.pid;
        return await attempt({ ...address, token: this.token ?? address.token });
      } catch (error) {
        if (this.token && error instanceof HttpError && [401, 403].includes(error.status))
          throw new InputError(`PAWL_TOKEN: ${error.message}`);
        if (this.address === used) this.address = undefined;
        const neverSent = error instanceof Unreachable && codeOf(error.cause) === "ECONNREFUSED";
        if (!(error instanceof Unreachable) || tries >= TRIES || (!REPEATABLE.has(route) && !neverSent)) throw error;
        await sleep(50 * tries);
      }
    }
  }
}
