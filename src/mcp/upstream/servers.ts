import { EventEmitter } from "node:events";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { bareName } from "../../procedure/tools.js";
import type { CallReport } from "../../protocol/agent.js";
import { messageOf } from "../../protocol/errors.js";
import { canonical, type Json, type JsonObject } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import { NESTING_MAX, nestsTooDeep } from "../../protocol/size.js";
import { type ServerSpec, WORDLESS_ERROR } from "../../protocol/tools.js";
import { findSecrets } from "../../secrets/find.js";
import { Secrets } from "../../secrets/secrets.js";
import { Api } from "../openapi/api.js";
import { withNumbers, withStandIns } from "../stand-ins.js";
import type { Forwarded, RpcError } from "./connection.js";
import { identityOf } from "./identity.js";
import type { Requester, Rpc } from "./requester.js";
import { Upstream } from "./upstream.js";

export interface Called {
  /** The server's own result, or one that says why there is none. */
  result: CallToolResult;
  /** What Pawl makes of it. */
  report: CallReport;
  /** Set if the server answered with a protocol error. */
  error?: RpcError;
  /** Set if an irreversible call has passed its timeout. It gives the server's answer, if one ever comes. */
  late?: Promise<CallReport | undefined>;
}

export interface CallOptions {
  /** The agent that makes it, or for a subagent its parent. */
  context?: string;
  irreversible?: boolean;
}

/** All of a run's MCP servers and HTTP APIs, with tools named `server.tool`. What they give holds stand-ins for long numbers. */
export class Servers {
  readonly secrets: Secrets;
  /** The connections that all contexts share. */
  upstreams: Upstream[] = [];
  /** Emits the servers' notifications that belong to no request. */
  readonly events = new EventEmitter<{ notification: [Rpc] }>();

  /** Each context's own connections, to the servers that have `session: context`. */
  private readonly contexts = new Map<string, Map<string, Upstream>>();
  private apis: Api[] = [];
  private listed = new Map<string, Tool>();
  private readonly retiring = new Set<Upstream | Api>();

  constructor(
    specs: Record<string, ServerSpec>,
    private directory: string,
    private readonly env: () => Env,
    private readonly home?: string,
  ) {
    this.secrets = new Secrets(specs, env);
    this.adopt(specs, []);
  }

  /** Equal for two servers that are one, whichever run names them. */
  idOf(name: string): string {
    const spec = this.all.find((server) => server.name === name)?.spec;
    return spec ? identityOf(spec, this.directory, this.env(), (text) => this.secrets.hide(text)) : name;
  }

  /** For an amended procedure. The servers that it leaves as they were stay up, and the others finish their calls. */
  replace(specs: Record<string, ServerSpec>, directory: string): void {
    const before = this.all;
    const same = directory === this.directory ? this.upstreams : [];
    this.directory = directory;
    this.secrets.admit(findSecrets(specs, this.env()));
    this.adopt(specs, same);
    void this.retire(before.filter((old) => !this.all.includes(old)));
    this.events.emit("notification", { method: "notifications/tools/list_changed" });
  }

  private get all(): Array<Upstream | Api> {
    return [...this.upstreams, ...this.apis];
  }

  /** Those of `running` whose entries are unchanged are kept. An API's file is read anew. */
  private adopt(specs: Record<string, ServerSpec>, running: readonly Upstream[]): void {
    const text = (spec: ServerSpec): string => canonical(JSON.parse(JSON.stringify(spec)));
    const entries = Object.entries(specs);
    this.upstreams = entries
      .filter(([, { openapi }]) => openapi === undefined)
      .map(
        ([name, spec]) =>
          running.find((old) => old.name === name && text(old.spec) === text(spec)) ?? this.upstreamFor(name, spec),
      );
    this.apis = entries
      .filter(([, { openapi }]) => openapi !== undefined)
      .map(([name, spec]) => new Api(name, spec, this.directory, this.env));
  }

  private upstreamFor(name: string, spec: ServerSpec): Upstream {
    const { directory, env, home, events, secrets } = this;
    const tell = (notification: Rpc): void => void events.emit("notification", secrets.hide(notification));
    return new Upstream(name, spec, () => ({ directory, env: env(), home }), tell);
  }

  /** Whether its server said so, when the tools were last listed. */
  readsOnly(tool: string): boolean {
    return this.listed.get(tool)?.annotations?.readOnlyHint === true;
  }

  async catalog(): Promise<{ tools: Map<string, Tool>; problems: string[] }> {
    const lists = await Promise.allSettled(
      this.all.map(async (server) =>
        (await server.list("tools")).map((tool) => [`${server.name}.${tool.name}`, tool] as const),
      ),
    );
    this.listed = new Map(lists.flatMap((list) => (list.status === "fulfilled" ? list.value : [])));
    return {
      tools: this.listed,
      problems: lists.flatMap((list) => (list.status === "rejected" ? this.secrets.hide(messageOf(list.reason)) : [])),
    };
  }

  async call(tool: string, args: JsonObject, options: CallOptions = {}, requester?: Requester): Promise<Called> {
    const forwarded = await this.forward(tool, args, options, requester);
    const late = "late" in forwarded ? forwarded.late : undefined;
    return {
      ...this.read(tool, forwarded),
      late: late?.then((answer) => ("problem" in answer ? undefined : this.read(tool, answer).report)),
    };
  }

  private async forward(
    tool: string,
    args: JsonObject,
    { context, irreversible }: CallOptions,
    requester?: Requester,
  ): Promise<Forwarded> {
    const server = this.all.find(({ name }) => tool.startsWith(`${name}.`));
    if (!server) return { problem: `no server offers ${tool}`, outcome: "not_run" };
    if (server instanceof Api) return server.call(bareName(tool), args, irreversible, requester?.signal);
    const request = { method: "tools/call", params: withStandIns({ name: bareName(tool), arguments: args }) };
    return this.sessionOf(server, context).send(request, requester, irreversible);
  }

  private read(tool: string, forwarded: Forwarded): Called {
    if ("problem" in forwarded) {
      const { problem, outcome, status } = forwarded;
      const report = { result: null, error: problem, outcome, ...(status && { detail: { status } }) };
      return { result: failed(this.secrets.hide(problem)), report };
    }
    if (nestsTooDeep(forwarded)) {
      const problem = `the answer of ${tool} nests more than ${NESTING_MAX} deep`;
      return { result: failed(problem), report: { result: null, error: problem, outcome: "unknown" } };
    }
    const error = "error" in forwarded ? forwarded.error : undefined;
    const result = "error" in forwarded ? failed(forwarded.error.message) : (forwarded.result as CallToolResult);
    const report = {
      ...reportOf(result),
      ...(error && { detail: { code: error.code, data: (error.data ?? null) as Json } }),
    };
    const note = "note" in forwarded ? forwarded.note : undefined;
    const shown = note ? { ...result, content: [...result.content, { type: "text" as const, text: note }] } : result;
    return { result: this.secrets.hide(shown), report: withNumbers(report), error: error && this.secrets.hide(error) };
  }

  /** The connection that a context has opened to a server, or else the shared one. */
  opened(shared: Upstream, context: string | undefined): Upstream {
    return this.contexts.get(context ?? "")?.get(shared.name) ?? shared;
  }

  /** Closes a context's own connections, or with no `context` those of all. */
  async leave(context?: string): Promise<void> {
    const leaving = context === undefined ? [...this.contexts.keys()] : [context];
    const own = leaving.flatMap((one) => [...(this.contexts.get(one)?.values() ?? [])]);
    for (const one of leaving) this.contexts.delete(one);
    await this.retire(own);
  }

  private async retire(upstreams: ReadonlyArray<Upstream | Api>): Promise<void> {
    for (const upstream of upstreams) this.retiring.add(upstream);
    await Promise.all(upstreams.map((upstream) => upstream.retire().finally(() => this.retiring.delete(upstream))));
  }

  /** Closes the shared servers that nobody has needed for `ms`. One that is needed again starts anew. */
  closeIdle(ms: number): void {
    for (const upstream of this.upstreams) upstream.closeIfIdle(ms);
  }

  async close(): Promise<void> {
    const left = this.leave();
    await Promise.all([left, ...[...this.all, ...this.retiring].map((upstream) => upstream.close())]);
  }

  private sessionOf(shared: Upstream, context: string | undefined): Upstream {
    if (shared.spec.session !== "context" || context === undefined) return shared;
    const own = this.contexts.get(context) ?? new Map<string, Upstream>();
    const upstream = own.get(shared.name) ?? this.upstreamFor(shared.name, shared.spec);
    this.contexts.set(context, own.set(shared.name, upstream));
    return upstream;
  }
}

function failed(text: string): CallToolResult {
  return { isError: true, content: [{ type: "text", text }] };
}

function reportOf({ content = [], structuredContent, isError }: CallToolResult): CallReport {
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  const text = texts.join("\n");
  if (isError) return { result: null, error: text || WORDLESS_ERROR, detail: structuredContent as Json };
  return { result: (structuredContent ?? (texts.length === content.length ? text : content)) as Json };
}
