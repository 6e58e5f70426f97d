import type { IncomingMessage, ServerResponse } from "node:http";
import { HttpError } from "../protocol/errors.js";
import { own } from "../protocol/json.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import type { Projector } from "../views/projector.js";
import { AgentRoutes } from "./agent-routes.js";
import { type Caller, Callers } from "./callers.js";
import { onHook } from "./hooks.js";
import { checkLocal, hasToken, pathOf, readJson, sendFailure, sendJson } from "./http.js";
import { type DaemonControl, type OperatorHandlers, operatorApi } from "./operator-api.js";
import type { PageHandlers } from "./page-api.js";
import { PAGE_HEADERS, servePageFile } from "./page-files.js";
import { OPERATOR_ROUTES, PAGE_ROUTES, parseBody, type Role, type Route } from "./routes.js";

const MEGABYTES: Record<Role, number> = { operator: 500, person: 2 };

/** Sends each HTTP request to its handler, once it has shown the right token. */
export class Router {
  private readonly operator: OperatorHandlers;
  private readonly callers: Callers;
  private page?: Promise<PageHandlers>;
  private readonly agents = new WeakMap<Session, AgentRoutes<Session>>();
  private requests = 0;
  private usedAt = performance.now();

  constructor(
    private readonly sessions: Sessions,
    token: string,
    private readonly daemon: Omit<DaemonControl, "hooked">,
    private readonly projector: Projector,
  ) {
    this.callers = new Callers(sessions.store, token);
    this.operator = operatorApi(sessions, {
      ...daemon,
      hooked: (session, agent) => this.routesOf(session).relay.hasGreeted(agent),
    });
  }

  /** How long nothing has been asked of the daemon, or by agents of one run. */
  quietMs(session?: Session): number {
    if (session) return this.routesOf(session).quietMs;
    return this.requests > 0 ? 0 : performance.now() - this.usedAt;
  }

  readonly serve = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    this.requests++;
    try {
      checkLocal(request);
      const [area, name = "", ...rest] = pathOf(request);
      if (area === "operator")
        await this.serveRoute(request, response, own<Route>(OPERATOR_ROUTES, name), name, () => this.operator);
      else if (area === "runs") await this.routesFor(request, name).serve(request, response, rest.join("/"));
      else if (area === "ui") await this.servePage(request, response, name, rest.join("/"));
      else throw new HttpError(404, "there is nothing here");
    } catch (error) {
      sendFailure(response, error, (text) =>
        this.sessions.all().reduce((rest, { repository }) => repository.secrets.hide(rest), text),
      );
    } finally {
      this.requests--;
      this.usedAt = performance.now();
    }
  };

  private async servePage(
    request: IncomingMessage,
    response: ServerResponse,
    first: string,
    name: string,
  ): Promise<void> {
    for (const [header, value] of Object.entries(PAGE_HEADERS)) response.setHeader(header, value);
    if (first !== "api") return servePageFile(request, response, name ? `${first}/${name}` : first);
    if (name === "redeem") return sendJson(response, 200, { token: this.callers.redeem(request) });
    const { sessions, projector, operator, callers, daemon } = this;
    await this.serveRoute(request, response, own<Route>(PAGE_ROUTES, name), name, () => {
      this.page ??= import("./page-api.js").then(({ pageApi }) =>
        pageApi(sessions, projector, operator, callers, daemon.url),
      );
      return this.page;
    });
  }

  private async serveRoute(
    request: IncomingMessage,
    response: ServerResponse,
    route: Route | undefined,
    name: string,
    load: () => object | Promise<object>,
  ): Promise<void> {
    const caller = this.callers.identify(request);
    if (!caller || route?.who.every((role) => role !== caller.role))
      throw new HttpError(
        401,
        "this route needs the operator's token. Run `pawl ui` for an address that opens the page.",
      );
    if (!route)
      throw new HttpError(404, `this daemon has no route "${name}". Run \`pawl daemon stop\`, and try again.`);
    const body = parseBody(route, await readJson(request, MEGABYTES[caller.role]));
    const handlers = (await load()) as Record<string, (body: unknown, caller: Caller) => unknown>;
    const began = performance.now();
    const reply = await handlers[name]?.(body, caller);
    // The page asks less often for what costs more.
    response.setHeader("server-timing", `work;dur=${(performance.now() - began).toFixed(1)}`);
    sendJson(response, 200, reply);
  }

  private routesFor(request: IncomingMessage, run: string): AgentRoutes<Session> {
    const session = this.sessions.find(run);
    if (!session || !hasToken(request, session.record.token))
      throw new HttpError(401, "the token does not open this run");
    return this.routesOf(session);
  }

  private routesOf(session: Session): AgentRoutes<Session> {
    const routes = this.agents.get(session) ?? new AgentRoutes(session, onHook);
    this.agents.set(session, routes);
    return routes;
  }
}
