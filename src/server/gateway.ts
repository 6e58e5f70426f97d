import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { instructions } from "../engine/words/notices.js";
import { CLAUDE_TOOL_META } from "../hosts/claude/tools.js";
import { GATEWAY_NAME } from "../hosts/port.js";
import { everAllowed } from "../procedure/family.js";
import { bareName } from "../procedure/tools.js";
import type { Reply } from "../protocol/agent.js";
import { messageOf } from "../protocol/errors.js";
import { asText, type JsonObject } from "../protocol/json.js";
import { isBuiltIn, isPawlTool, type PawlTool } from "../protocol/tools.js";
import { VERSION } from "../protocol/version.js";
import type { Session } from "../runtime/session.js";
import { parseRequest } from "./agent-api.js";
import { ANONYMOUS, type Incoming, identify } from "./identify.js";
import { OWN_TOOLS } from "./own-tools.js";
import type { CallRelay } from "./relay.js";

const PROGRESS_MS = 10_000;

/** One run's MCP endpoint. For a fronted tool it alone admits, forwards once and records. */
export class Gateway {
  private readonly handler = toNodeHandler(
    createMcpHandler(({ requestInfo }) => this.server(requestInfo?.headers.get("pawl-agent") ?? undefined)),
  );
  private readonly forwarding = new Map<string, Promise<CallToolResult>>();

  constructor(
    private readonly session: Session,
    private readonly relay: CallRelay,
  ) {}

  async serve(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    await this.handler(request, response, body);
  }

  /** A runner gives its agents the instructions itself. */
  private get driven(): boolean {
    return this.session.ledger.run.dispatch.runner !== null;
  }

  private server(agent: string | undefined): Server {
    const server = new Server(
      { name: GATEWAY_NAME, version: VERSION },
      { capabilities: { tools: {} }, instructions: this.driven ? undefined : "Call pawl_status first." },
    );
    server.setRequestHandler("tools/list", async () => ({ tools: await this.tools() }));
    server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
      const progressToken = params._meta?.progressToken;
      let progress = 0;
      const report = (): void => {
        if (progressToken !== undefined)
          mcpReq
            .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress } })
            .catch(() => {});
      };
      const timer = setInterval(report, PROGRESS_MS);
      try {
        return await this.call(
          params.name,
          (params.arguments ?? {}) as JsonObject,
          identify(
            { name: params.name, args: params.arguments ?? {}, meta: params._meta ?? {}, header: agent },
            this.relay,
            this.driven,
          ),
        );
      } catch (error) {
        return said({ ok: false, message: `Pawl could not take this call: ${messageOf(error)}` });
      } finally {
        clearInterval(timer);
      }
    });
    return server;
  }

  private async tools(): Promise<Tool[]> {
    const own = Object.entries(OWN_TOOLS).map(([name, { description, inputSchema }]) => ({
      name,
      description,
      inputSchema,
    }));
    const fronted = [...(await this.exposed())]
      .filter(([, { full }]) => everAllowed(this.session.procedure, full))
      .map(([name, { tool }]) => ({ ...tool, name, _meta: { ...tool._meta, ...CLAUDE_TOOL_META } }));
    return [...fronted, ...own];
  }

  /** A tool keeps its own name unless that would be ambiguous. */
  private async exposed(): Promise<Map<string, { full: string; tool: Tool }>> {
    const { tools } = await this.session.servers.catalog();
    const names = [...tools.keys()].map(bareName);
    return new Map(
      [...tools].map(([full, tool]) => {
        const clashes =
          isPawlTool(tool.name) || isBuiltIn(tool.name) || names.indexOf(tool.name) !== names.lastIndexOf(tool.name);
        return [clashes ? full.replace(".", "__") : tool.name, { full, tool: tool as Tool }];
      }),
    );
  }

  private async call(name: string, args: JsonObject, incoming: Incoming): Promise<CallToolResult> {
    if (isPawlTool(name)) return said(await this.callOwn(name, args, incoming));
    const exposed = await this.exposed();
    const full =
      exposed.get(name)?.full ??
      [...exposed.values()].find((entry) => [entry.full, entry.full.replace(".", "__")].includes(name))?.full;
    if (full === undefined) {
      const { problems } = await this.session.servers.catalog();
      throw new Error([`no server offers a tool "${name}".`, ...problems].join("\n"));
    }
    const key = JSON.stringify([incoming.caller.agent, incoming.id, full, args]);
    const running =
      this.forwarding.get(key) ?? this.forward(full, args, incoming).finally(() => this.forwarding.delete(key));
    this.forwarding.set(key, running);
    return running;
  }

  private callOwn(name: PawlTool, args: JsonObject, { id, caller }: Incoming): Promise<Reply> {
    const { on, data, text } = args;
    return this.session.run.handle(
      parseRequest(OWN_TOOLS[name].route, { on, data, text, ...caller, id, instructions: !this.driven }),
    );
  }

  private async forward(tool: string, args: JsonObject, { id, caller, resultMax }: Incoming): Promise<CallToolResult> {
    const { run, ledger, servers, procedure } = this.session;
    const { agent, parent } = caller;
    // A bare MCP client has no other way to be handed its first item.
    const opening =
      agent === ANONYMOUS && !ledger.agent(agent)
        ? await run.handle({ route: "brief", agent, instructions: false })
        : undefined;
    const preface = opening ? instructions(procedure) : "";
    const repeated = ledger.admittedIn({ agent, id }) !== undefined;
    const admission = await run.handle({ ...caller, route: "before", id, tool, args, fronted: true });
    if (!admission.ok) return said({ ok: false, message: [admission.message, preface].filter(Boolean).join("\n\n") });
    if (repeated) return this.replay(agent, id);

    const { result, report } = await servers.call(tool, args);
    const cut = resultMax !== undefined && report.error === undefined && asText(report.result).length > resultMax;
    const reply = await run.handle({ agent, parent, route: "after", id, ...report, ...(cut && { outcome: "cut" }) });
    if (reply.withhold || (cut && !reply.ok)) return said(reply);
    const note = [preface, reply.message || opening?.message].filter(Boolean).join("\n\n");
    if (resultMax !== undefined) this.relay.leaveNote(id, note);
    return note && resultMax === undefined
      ? { ...result, content: [...(result.content ?? []), { type: "text", text: note }] }
      : result;
  }

  /** A repeated call is answered from the log, and never forwarded again. */
  private replay(agent: string, id: string): CallToolResult {
    const { ledger } = this.session;
    const reply = ledger.request({ agent, id, route: "after" })?.reply;
    const calls = Object.values(ledger.item(ledger.admittedIn({ agent, id }) ?? "").position.calls).flat();
    const call = calls.find((candidate) => candidate.agent === agent && candidate.id === id);
    if (reply?.ok && call)
      return { content: [asText(call.result), reply.message].filter(Boolean).map((text) => ({ type: "text", text })) };
    return said({
      ok: false,
      message: reply?.message || "This call was already forwarded, and its result was lost. Call pawl_status.",
    });
  }
}

function said({ ok, message }: Pick<Reply, "ok" | "message">): CallToolResult {
  return { content: [{ type: "text", text: message }], ...(!ok && { isError: true }) };
}
