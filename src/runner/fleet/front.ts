import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { InputError, messageOf } from "../../protocol/errors.js";
import type { RunAccess } from "../../protocol/operator.js";
import type { Fronting } from "../../runtime/fronting.js";
import { newToken } from "../../runtime/sessions.js";
import { parseRequest } from "../../server/agent-api.js";
import { Gateway } from "../../server/gateway.js";
import { adapt } from "../../server/hooks.js";
import { checkLocal, HttpError, hasToken, keepingAlive, readJson, sendJson } from "../../server/http.js";
import { CallRelay } from "../../server/relay.js";

const MEGABYTES = 64;

/** A run's gates on a worker: the agent API, the hooks and the MCP gateway, on loopback, as a daemon has them. */
export class Front {
  readonly relay = new CallRelay();
  /** Requests under way. */
  requests = 0;
  private readonly token = newToken();
  private readonly gateway: Gateway;
  private readonly server = createServer({ keepAliveTimeout: 600_000, noDelay: true }, (request, response) => {
    this.requests++;
    this.serve(request, response)
      .catch((error) => {
        const status = error instanceof HttpError ? error.status : error instanceof InputError ? 400 : 500;
        if (response.headersSent) response.destroy();
        else sendJson(response, status, { ok: false, message: messageOf(error), item: null, state: null });
      })
      .finally(() => this.requests--);
  });

  constructor(
    private readonly run: string,
    private readonly fronting: Fronting,
  ) {
    this.gateway = new Gateway(fronting, this.relay);
  }

  async open(): Promise<RunAccess> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const { run, token } = this;
    return { run, token, url: `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/runs/${run}` };
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkLocal(request);
    const [, area, run, name = "", ...sender] = request.url?.split("?")[0]?.split("/") ?? [];
    if (area !== "runs" || run !== this.run || !hasToken(request, this.token))
      throw new HttpError(401, "the token does not open this run");
    const body = name === "mcp" && request.method !== "POST" ? undefined : await readJson(request, MEGABYTES, true);
    if (name === "mcp") return this.gateway.serve(request, response, body);
    const { fronting } = this;
    const work: Promise<object> =
      name === "hooks"
        ? adapt(sender.join("/"), body, fronting, this.relay)
        : fronting.run.handle(parseRequest(name, body));
    sendJson(response, 200, await keepingAlive(response, work));
  }
}
