import type { IncomingMessage, ServerResponse } from "node:http";
import { inspect } from "node:util";
import { InputError, messageOf } from "../protocol/errors.js";
import { own } from "../protocol/json.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import { parseRequest } from "./agent-api.js";
import type { Gateway } from "./gateway.js";
import { onHook } from "./hooks.js";
import { checkLocal, HttpError, hasToken, keepingAlive, readJson, sendJson } from "./http.js";
import { type OperatorHandlers, operatorApi } from "./operator-api.js";
import type { PageRoutes } from "./page-routes.js";
import { CallRelay } from "./relay.js";

const AGENT_MEGABYTES = 64;
const OPERATOR_MEGABYTES = 500;

/** What the daemon keeps beside each open run. */
interface Attachments {
  relay: CallRelay;
  gateway?: Promise<Gateway>;
  requests: number;
  usedAt: number;
}

/** Sends each HTTP request to its handler, once it has shown the right token. */
export class Router {
  private readonly operator: OperatorHandlers;
  private readonly attachments = new WeakMap<Session, Attachments>();
  private requests = 0;
  private usedAt = performance.now();

  constructor(
    private readonly sessions: Sessions,
    private readonly token: string,
    url: string,
    stop: () => void,
    private readonly page: PageRoutes,
  ) {
    this.operator = operatorApi(sessions, {
      url,
      stop,
      hooked: (session, agent) => this.attached(session).relay.hasGreeted(agent),
    });
  }

  /** How long nothing has been asked of the daemon, or by agents of one run. */
  quietMs(session?: Session): number {
    const { requests, usedAt } = session ? this.attached(session) : { requests: this.requests, usedAt: this.usedAt };
    return requests > 0 ? 0 : performance.now() - usedAt;
  }

  readonly serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    this.requests++;
    try {
      checkLocal(request);
      const [, area, name = "", ...rest] = (request.url ?? "").split("?")[0]?.split("/") ?? [];
      if (area === "operator") await this.serveOperator(request, response, name);
      else if (area === "runs") await this.serveAgent(request, response, name, rest.join("/"));
      else if (area === "ui") await this.page.serve(request, response, [name, ...rest].join("/"), this.operator);
      else throw new HttpError(404, "there is nothing here");
    } catch (error) {
      const status = error instanceof HttpError ? error.status : error instanceof InputError ? 400 : 500;
      if (status === 500) console.error(this.hidden(inspect(error)));
      // Once a slow reply has begun as a 200, only breaking it off tells a host that the hook failed.
      if (response.headersSent) response.destroy();
      else sendJson(response, status, { ok: false, message: this.hidden(messageOf(error)), item: null, state: null });
    } finally {
      this.requests--;
      this.usedAt = performance.now();
    }
  };

  private async serveOperator(request: IncomingMessage, response: ServerResponse, route: string): Promise<void> {
    if (!hasToken(request, this.token)) throw new HttpError(401, "this route needs the operator's token");
    const handler = own(this.operator as Record<string, (body: never) => unknown>, route);
    if (!handler)
      throw new HttpError(404, `this daemon has no route "${route}". Run \`pawl daemon stop\`, and try again.`);
    sendJson(response, 200, await handler((await readJson(request, OPERATOR_MEGABYTES)) as never));
  }

  private async serveAgent(
    request: IncomingMessage,
    response: ServerResponse,
    run: string,
    route: string,
  ): Promise<void> {
    const session = this.sessions.find(run);
    if (!session || !hasToken(request, session.record.token))
      throw new HttpError(401, "the token does not open this run");
    const attached = this.attached(session);
    attached.requests++;
    try {
      const body =
        route === "mcp" && request.method !== "POST" ? undefined : await readJson(request, AGENT_MEGABYTES, true);
      const gate = session.run.handle;
      if (route === "mcp") {
        attached.gateway ??= import("./gateway.js").then(({ Gateway }) => new Gateway(session, attached.relay));
        return await (await attached.gateway).serve(request, response, body);
      }
      const work: Promise<object> = route.startsWith("hooks/")
        ? onHook(route.slice("hooks/".length), body, session, attached.relay)
        : gate(parseRequest(route, body));
      sendJson(response, 200, await keepingAlive(response, work));
    } finally {
      attached.requests--;
      attached.usedAt = performance.now();
    }
  }

  private hidden(text: string): string {
    return this.sessions.all().reduce((rest, { ledger }) => ledger.secrets.hide(rest), text);
  }

  private attached(session: Session): Attachments {
    const attachments = this.attachments.get(session) ?? {
      relay: new CallRelay(),
      requests: 0,
      usedAt: performance.now(),
    };
    this.attachments.set(session, attachments);
    return attachments;
  }
}
