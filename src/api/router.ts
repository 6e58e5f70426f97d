import type { IncomingMessage, ServerResponse } from "node:http";
import { unescape as decoded } from "node:querystring";
import { HttpError } from "../protocol/errors.js";
import { type Json, own } from "../protocol/json.js";
import type { Session } from "../runtime/session.js";
import type { Sessions } from "../runtime/sessions.js";
import type { Projector } from "../views/projector.js";
import { AgentRoutes } from "./agent-routes.js";
import { Callers } from "./callers.js";
import { onHook } from "./hooks.js";
import { checkLocal, checkPublic, hasToken, pathOf, readJson, sendFailure, sendJson } from "./http.js";
import { addItems, intakeOf } from "./intake.js";
import { type DaemonControl, operatorApi } from "./operator-api.js";
import type { PageHandlers } from "./page-api.js";
import { PAGE_HEADERS, servePageFile } from "./page-files.js";
import {
  type Caller,
  FEEDERS,
  OPERATOR_ROUTES,
  type OperatorHandlers,
  PAGE_ROUTES,
  parseBody,
  type Role,
  type Route,
} from "./routes.js";

const MEGABYTES: Record<Role, number> = { operator: 500, person: 2, viewer: 2, approver: 2, feeder: 10 };

/** Sends each HTTP request to its handler, once it has shown the right token. */
export class Router {
  private readonly operator: OperatorHandlers;
  private readonly callers: Callers;
  private page?: Promise<PageHandlers>;
  private readonly agents = new WeakMap<Session, AgentRoutes<Session>>();
  /** Set once the daemon takes no more requests. */
  stopping = false;
  private requests = 0;
  private usedAt = performance.now();

  constructor(
    private readonly sessions: Sessions,
    token: string,
    private readonly daemon: Omit<DaemonControl, "hooked">,
    private readonly projector: Projector,
  ) {
    this.callers = new Callers(sessions.store, token);
    this.operator = operatorApi(
      sessions,
      {
        ...daemon,
        hooked: (session, agent) => this.routesOf(session).relay.hasGreeted(agent),
      },
      this.callers,
      projector,
    );
  }

  /** How long nothing has been asked of the daemon, or by agents of one run. */
  quietMs(session?: Session): number {
    if (session) return this.routesOf(session).quietMs;
    return this.requests > 0 ? 0 : performance.now() - this.usedAt;
  }

  /** For loopback. */
  readonly serve = (request: IncomingMessage, response: ServerResponse): Promise<void> => this.route(request, response);

  /** For the public address, where only people's routes are, and only people's tokens count. */
  readonly servePublic = (request: IncomingMessage, response: ServerResponse): Promise<void> =>
    this.route(request, response, true);

  private async route(request: IncomingMessage, response: ServerResponse, isPublic = false): Promise<void> {
    if (this.stopping) return void request.destroy();
    this.requests++;
    try {
      if (isPublic) checkPublic(request, this.sessions.address.url);
      else checkLocal(request);
      const [area, name = "", ...rest] = pathOf(request);
      const caller = (): Caller | undefined => {
        const known = this.callers.identify(request);
        return isPublic && known?.role === "operator" ? undefined : known;
      };
      if (area === "runs" && !isPublic) await this.serveAgent(request, response, name, rest.join("/"));
      else if (area === "operator" && !isPublic)
        await this.serveRoute(request, response, caller(), OPERATOR_ROUTES, name, () => this.operator);
      else if (area === "ui") await this.servePage(request, response, caller(), name, rest.join("/"));
      else if (area === "intake") await this.serveIntake(request, response, caller(), decoded(name));
      else if (area === "health") this.serveHealth(response, decoded(name));
      else if (area === "" && isPublic) response.writeHead(302, { location: "ui/" }).end();
      else throw new HttpError(404, "there is nothing here");
    } catch (error) {
      sendFailure(response, error, (text) =>
        this.sessions.all().reduce((rest, { repository }) => repository.secrets.hide(rest), text),
      );
    } finally {
      this.requests--;
      this.usedAt = performance.now();
    }
  }

  /** With a run, it is well only while that run is being worked on or followed. It needs no token, and tells nothing more. */
  private serveHealth(response: ServerResponse, name: string): void {
    const session = name === "" ? undefined : this.sessions.addressed(name);
    const ok =
      this.sessions.store.present &&
      (name === "" || Boolean((session?.followed || session?.running) && (!session.driven || session.hearsRunner)));
    sendJson(response, ok ? 200 : 503, { ok });
  }

  private async serveIntake(
    request: IncomingMessage,
    response: ServerResponse,
    sender: Caller | undefined,
    name: string,
  ): Promise<void> {
    const caller = admitted(sender, FEEDERS);
    const body = (await readJson(request, MEGABYTES.feeder, true)) as Json;
    const { store } = this.sessions;
    const { itemsOfValues } = await import("../items/read.js");
    const session = this.sessions.addressed(name);
    if (!session) throw new HttpError(404, `there is no run, and no procedure with a run, named "${name}"`);
    const items = itemsOfValues("the request", Array.isArray(body) ? body : [body], intakeOf(store, session));
    sendJson(response, 200, addItems(store, session, items, caller.name));
  }

  private async servePage(
    request: IncomingMessage,
    response: ServerResponse,
    caller: Caller | undefined,
    first: string,
    name: string,
  ): Promise<void> {
    for (const [header, value] of Object.entries(PAGE_HEADERS)) response.setHeader(header, value);
    if (first !== "api") return servePageFile(request, response, name ? `${first}/${name}` : first);
    if (name === "redeem") return sendJson(response, 200, { token: this.callers.redeem(request) });
    const { sessions, projector, operator, callers, daemon } = this;
    await this.serveRoute(request, response, caller, PAGE_ROUTES, name, () => {
      this.page ??= import("./page-api.js").then(({ pageApi }) =>
        pageApi(sessions, projector, operator, callers, daemon.url),
      );
      return this.page;
    });
  }

  private async serveRoute(
    request: IncomingMessage,
    response: ServerResponse,
    sender: Caller | undefined,
    routes: Record<string, Route>,
    name: string,
    load: () => object | Promise<object>,
  ): Promise<void> {
    const route = own(routes, name);
    const caller = admitted(sender, route?.who);
    if (!route)
      throw new HttpError(404, `this daemon has no route "${name}". Run \`pawl daemon stop\`, and try again.`);
    const body = parseBody(route, await readJson(request, MEGABYTES[caller.role]));
    const handlers = (await load()) as Record<string, (body: unknown, caller: Caller) => unknown>;
    const { run } = Object(body);
    if (typeof run === "string") await this.sessions.prepare(run);
    const began = performance.now();
    const reply = await handlers[name]?.(body, caller);
    // The page asks less often for what costs more.
    response.setHeader("server-timing", `work;dur=${(performance.now() - began).toFixed(1)}`);
    sendJson(response, 200, reply);
  }

  private async serveAgent(
    request: IncomingMessage,
    response: ServerResponse,
    run: string,
    route: string,
  ): Promise<void> {
    const preparing = this.sessions.prepare(run);
    if (preparing) await preparing;
    const session = this.sessions.find(run);
    if (!session || !hasToken(request, session.record.token))
      throw new HttpError(401, "the token does not open this run");
    return this.routesOf(session).serve(request, response, route);
  }

  private routesOf(session: Session): AgentRoutes<Session> {
    const routes = this.agents.get(session) ?? new AgentRoutes(session, onHook);
    this.agents.set(session, routes);
    return routes;
  }
}

function admitted(caller: Caller | undefined, who?: readonly Role[]): Caller {
  if (caller && (!who || who.includes(caller.role))) return caller;
  if (caller?.groups) throw new HttpError(403, `${caller.name} has the role ${caller.role}, which does not allow this`);
  throw new HttpError(
    401,
    "this route needs the operator's token, or a user's that has not been revoked. Run `pawl ui` for an address that opens the page.",
  );
}
