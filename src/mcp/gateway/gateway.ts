import type { IncomingMessage, ServerResponse } from "node:http";
import { type CallToolResult, isSpecType, ProtocolError, Server, type Tool } from "@modelcontextprotocol/server";
import { instructions } from "../../engine/messages/notices.js";
import { GATEWAY_NAME } from "../../hosts/port.js";
import { HOSTS } from "../../hosts/registry.js";
import { present, type Viewer } from "../../hosts/visibility.js";
import { everAllowed, isIrreversible } from "../../procedure/family.js";
import { bareName } from "../../procedure/tools.js";
import type { Reply } from "../../protocol/agent.js";
import { parseRequest } from "../../protocol/agent-schemas.js";
import { messageOf } from "../../protocol/errors.js";
import { stringify } from "../../protocol/exact-json.js";
import { asText, groupBy, type Json, type JsonObject } from "../../protocol/json.js";
import { isBuiltIn, isPawlTool, type PawlTool } from "../../protocol/tools.js";
import { VERSION } from "../../protocol/version.js";
import { withNumbers, withStandIns } from "../stand-ins.js";
import { withoutCopies } from "../upstream/media.js";
import type { Requester } from "../upstream/requester.js";
import type { ClientSession } from "./client-session.js";
import { Endpoint } from "./endpoint.js";
import type { GatedRun, Recollection } from "./gated-run.js";
import { ANONYMOUS, type Incoming, identify } from "./identify.js";
import { OWN_TOOLS } from "./own-tools.js";
import { Passthrough } from "./passthrough.js";
import { PendingRequests } from "./pending-requests.js";
import type { CallRelay } from "./relay.js";

const HOSTS_TOOL_META = Object.assign({}, ...HOSTS.map(({ mcp }) => mcp.toolMeta));

/** A server's tool, with its name as `server.tool`. */
interface Proxied {
  full: string;
  tool: Tool;
}

/** One run's MCP endpoint. For a proxied tool it alone admits, forwards once and records. */
export class Gateway {
  private readonly pending: PendingRequests;
  private readonly passthrough: Passthrough;
  private readonly endpoint = new Endpoint(
    (client) => this.server(client),
    (uri) => this.passthrough.watch(uri),
  );
  private readonly forwarding = new Map<string, Promise<CallToolResult>>();

  constructor(
    private readonly session: GatedRun,
    private readonly relay: CallRelay,
  ) {
    this.pending = new PendingRequests(session.servers.secrets);
    this.passthrough = new Passthrough(session.servers, this.pending, (agent) => session.contextOf({ agent }));
    session.servers.events.on("notification", (notification) => this.endpoint.announce(notification));
  }

  async serve(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    await this.endpoint.serve(request, response, body);
  }

  private async server(client: ClientSession): Promise<Server> {
    const { driven } = this.session;
    const { capabilities, instructions } = await this.passthrough.offer();
    // A runner gives its agents the instructions itself.
    const text = [...(driven ? [] : ["Call pawl_status first."]), ...instructions].join("\n\n");
    const server = new Server({ name: GATEWAY_NAME, version: VERSION }, { capabilities, instructions: text });
    this.passthrough.furnish(server, client);
    server.setRequestHandler("tools/list", async () => ({ tools: await this.tools() }));
    server.setRequestHandler("tools/call", ({ params }, context) => {
      const { name, _meta: meta = {} } = params;
      const header = context.http?.req?.headers.get("pawl-agent") ?? undefined;
      const args = withNumbers(params.arguments ?? {}) as JsonObject;
      return this.pending.run({ server, client, context }, async (requester) => {
        try {
          const incoming = identify({ name, args, meta, header }, this.relay, driven);
          return await this.call(name, args, incoming, requester, server);
        } catch (error) {
          if (error instanceof ProtocolError) throw error;
          return said({ ok: false, message: `Pawl could not take this call: ${messageOf(error)}` });
        }
      });
    });
    return server;
  }

  private async tools(): Promise<Tool[]> {
    const own = Object.entries(OWN_TOOLS).map(([name, { route: _, ...tool }]) => ({ name, ...tool }));
    const proxied = [...(await this.exposed())]
      .filter(([, { full }]) => everAllowed(this.session.procedure, full))
      .map(([name, { tool }]) => ({ ...tool, name, _meta: { ...tool._meta, ...HOSTS_TOOL_META } }));
    const shown = this.session.servers.secrets.hide(proxied);
    return this.session.bare ? shown : [...shown, ...own];
  }

  /** A tool keeps its own name unless that would be ambiguous. */
  private async exposed(): Promise<Map<string, Proxied>> {
    const { tools } = await this.session.servers.catalog();
    const namesakes = groupBy(tools.keys(), bareName);
    return new Map(
      [...tools].map(([full, tool]) => {
        const clashes = isPawlTool(tool.name) || isBuiltIn(tool.name) || (namesakes.get(tool.name)?.length ?? 0) > 1;
        return [clashes ? full.replace(".", "__") : tool.name, { full, tool: tool as Tool }];
      }),
    );
  }

  private async call(
    name: string,
    args: JsonObject,
    incoming: Incoming,
    requester: Requester,
    server: Server,
  ): Promise<CallToolResult> {
    if (isPawlTool(name)) return said(await this.callOwn(name, args, incoming));
    const exposed = await this.exposed();
    const proxied =
      exposed.get(name) ?? [...exposed.values()].find(({ full }) => [full, full.replace(".", "__")].includes(name));
    if (!proxied) {
      const { problems } = await this.session.servers.catalog();
      throw new Error([`no server offers a tool "${name}".`, ...problems].join("\n"));
    }
    const key = stringify([incoming.caller.agent, incoming.id, proxied.full, args]);
    const running =
      this.forwarding.get(key) ??
      this.forward(proxied, args, incoming, requester).finally(() => this.forwarding.delete(key));
    this.forwarding.set(key, running);
    // Only 2026 lets structured content be other than an object.
    return server.projectCallToolResult(await running, proxied.tool.outputSchema);
  }

  private callOwn(name: PawlTool, args: JsonObject, { id, caller }: Incoming): Promise<Reply> {
    const { on, data, text } = args;
    return this.session.run.handle(
      parseRequest(OWN_TOOLS[name].route, { on, data, text, ...caller, id, instructions: !this.session.driven }),
    );
  }

  private async forward(
    { full: tool, tool: { outputSchema } }: Proxied,
    args: JsonObject,
    { id, caller, resultMax, viewer }: Incoming,
    requester: Requester,
  ): Promise<CallToolResult> {
    const { run, servers, procedure } = this.session;
    const { agent, parent } = caller;
    // A bare MCP client has no other way to be handed its first item.
    const opening =
      agent === ANONYMOUS && !this.session.knows(agent)
        ? await run.handle({ route: "brief", agent, instructions: false })
        : undefined;
    const preface = opening ? instructions(procedure) : "";
    const earlier = this.session.recollect({ agent, id });
    const admission = await run.handle({ ...caller, route: "before", id, tool, args, proxied: true });
    const replay = (known: Recollection): CallToolResult => this.replay(known, outputSchema !== undefined, viewer);
    if (admission.recorded) return replay({ reply: { ...admission, ok: true }, ...admission.recorded });
    if (!admission.ok) return said({ ok: false, message: [admission.message, preface].filter(Boolean).join("\n\n") });
    if (earlier) return replay(earlier);

    // Once begun, an irreversible call is seen through: cancelling it would only leave its outcome unknown.
    const irreversible = isIrreversible(procedure, tool);
    const seenThrough = irreversible && !requester.signal?.aborted;
    const options = { context: this.session.contextOf(caller), irreversible };
    const asker = seenThrough ? { ...requester, signal: undefined } : requester;
    const { result: given, report, error, late } = await servers.call(tool, args, options, asker);
    const shown = present(withNumbers(viewer ? withoutCopies(given) : given), viewer, resultMax, (text) =>
      servers.secrets.hide(text),
    );
    const missed = report.error === undefined ? shown.missed : undefined;
    const result = withStandIns(shown.result);
    const reply = await run.handle({ agent, parent, route: "after", id, ...report, ...missed });
    // The answer settles what a person would otherwise have to find out.
    late?.then((receipt) => receipt && run.handle({ agent, parent, route: "after", id, ...receipt })).catch(() => {});
    if (reply.withhold || (missed && !missed.unseen && !reply.ok)) return said(reply);
    const note = [preface, reply.message || opening?.message].filter(Boolean).join("\n\n");
    if (resultMax !== undefined) {
      this.relay.leaveNote(id, note);
      return result;
    }
    // Pawl's own runners and hooks expect a result, which the model gets to read.
    if (error && !this.session.driven)
      throw new ProtocolError(error.code, [error.message, note].filter(Boolean).join("\n\n"), error.data);
    return note ? { ...result, content: [...(result.content ?? []), { type: "text", text: note }] } : result;
  }

  /** A repeated call is answered from the log, and never forwarded again. */
  private replay({ reply, result }: Recollection, structured: boolean, viewer?: Viewer): CallToolResult {
    if (reply?.ok && result !== undefined) {
      const blocks = (text: string): CallToolResult["content"] => (text ? [{ type: "text", text }] : []);
      const content = isContent(result) ? (result as CallToolResult["content"]) : blocks(asText(result));
      const answer = {
        content: [...content, ...blocks(reply.message)],
        ...(structured && { structuredContent: result }),
      };
      return withStandIns(present(this.session.servers.secrets.hide(answer), viewer).result);
    }
    return said({
      ok: false,
      message: reply?.message || "This call was already forwarded, and its result was lost. Call pawl_status.",
    });
  }
}

/** A result that is not all text is recorded as its blocks. */
function isContent(result: Json): boolean {
  return Array.isArray(result) && result.length > 0 && result.every(isSpecType.ContentBlock);
}

function said({ ok, message }: Pick<Reply, "ok" | "message">): CallToolResult {
  return { content: [{ type: "text", text: message }], ...(!ok && { isError: true }) };
}
