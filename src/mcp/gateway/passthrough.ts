import {
  type CompleteResult,
  type GetPromptResult,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  type Prompt,
  ProtocolError,
  type ReadResourceResult,
  ResourceNotFoundError,
  type Server,
  type ServerCapabilities,
  UriTemplate,
} from "@modelcontextprotocol/server";
import { parseJson } from "../../protocol/json.js";
import { LISTS } from "../upstream/listings.js";
import type { Requester, Rpc } from "../upstream/requester.js";
import type { Servers } from "../upstream/servers.js";
import type { Upstream } from "../upstream/upstream.js";
import type { ClientSession } from "./client-session.js";
import { ANONYMOUS } from "./identify.js";
import type { PendingRequests } from "./pending-requests.js";

type Paged = "resources" | "resourceTemplates";

/** What passes through the gateway with no gate: resources, prompts, completion and logging, of all servers as one. */
export class Passthrough {
  constructor(
    private readonly servers: Servers,
    private readonly pending: PendingRequests,
    private readonly contextOf: (agent: string) => string,
  ) {}

  /** What the servers offer between them. */
  async offer(): Promise<{ capabilities: ServerCapabilities; instructions: string[] }> {
    const profiles = await Promise.all(this.servers.upstreams.map((upstream) => upstream.profile()));
    const some = (has: (capabilities: ServerCapabilities) => unknown): boolean =>
      profiles.some(({ capabilities }) => has(capabilities));
    const subscribe = some(({ resources }) => resources?.subscribe);
    return {
      capabilities: {
        tools: { listChanged: true },
        ...(some(({ resources }) => resources) && { resources: { listChanged: true, subscribe } }),
        ...(some(({ prompts }) => prompts) && { prompts: { listChanged: true } }),
        ...(some(({ completions }) => completions) && { completions: {} }),
        ...(some(({ logging }) => logging) && { logging: {} }),
      },
      instructions: profiles.flatMap(({ instructions }) => this.servers.secrets.hide(instructions) || []),
    };
  }

  /** Gives a server a handler for each thing that it was made to offer. */
  furnish(server: Server, client: ClientSession): void {
    const { resources, prompts, completions, logging } = server.getCapabilities();
    if (resources) this.furnishResources(server, client);
    if (prompts) {
      server.setRequestHandler("prompts/list", async () => ({
        prompts: [...(await this.prompts(true))].map(([name, { prompt }]) =>
          this.servers.secrets.hide({ ...prompt, name }),
        ),
      }));
      server.setRequestHandler("prompts/get", ({ method, params }, context) =>
        this.pending.run({ server, client, context }, async (requester) => {
          const { upstream, name } = await this.promptNamed(params.name);
          return this.pass<GetPromptResult>(
            upstream,
            { method, params: { name, arguments: params.arguments } },
            requester,
          );
        }),
      );
    }
    if (completions) {
      server.setRequestHandler("completion/complete", async ({ method, params: { ref, argument, context } }) => {
        const prompt = ref.type === "ref/prompt" ? await this.promptNamed(ref.name) : undefined;
        const upstream = "uri" in ref ? (await this.holders(ref.uri))[0] : prompt?.upstream;
        if (!upstream || !(await upstream.profile()).capabilities.completions) return { completion: { values: [] } };
        const params = { ref: prompt ? { ...ref, name: prompt.name } : ref, argument, context };
        return this.pass<CompleteResult>(upstream, { method, params });
      });
    }
    if (logging) {
      server.setRequestHandler("logging/setLevel", async ({ params: { level } }) => {
        client.logLevel = level;
        await Promise.all(this.servers.upstreams.map((upstream) => upstream.listenToLogs(level)));
        return {};
      });
    }
  }

  watch(uri: string): Promise<() => void> {
    return this.atHolder(uri, (upstream) => upstream.watch(uri)).catch(({ code = INTERNAL_ERROR, message, data }) => {
      const { secrets } = this.servers;
      throw new ProtocolError(code, secrets.hide(message), secrets.hide(data));
    });
  }

  private furnishResources(server: Server, client: ClientSession): void {
    server.setRequestHandler("resources/list", ({ params }) => this.page("resources", params?.cursor));
    server.setRequestHandler("resources/templates/list", ({ params }) =>
      this.page("resourceTemplates", params?.cursor),
    );
    server.setRequestHandler("resources/read", ({ method, params: { uri } }, context) =>
      this.pending.run({ server, client, context }, (requester) =>
        this.atHolder(uri, (upstream) =>
          this.pass<ReadResourceResult>(upstream, { method, params: { uri } }, requester),
        ),
      ),
    );
    server.setRequestHandler("resources/subscribe", async ({ params: { uri } }) => {
      const stop = await this.watch(uri);
      client.unsubscribe(uri);
      client.subscriptions.set(uri, stop);
      return {};
    });
    server.setRequestHandler("resources/unsubscribe", ({ params: { uri } }) => {
      client.unsubscribe(uri);
      return {};
    });
  }

  /** Runs on from one server into the next, and ends where a server's page does. The cursor names both. */
  private async page<Kind extends Paged>(
    kind: Kind,
    cursor?: string,
  ): Promise<Record<Kind, never[]> & { nextCursor?: string }> {
    const upstreams = await this.offering("resources");
    const place = cursor === undefined ? [upstreams[0]?.name] : parseJson(Buffer.from(cursor, "base64url").toString());
    const [name, inner] = Array.isArray(place) ? place : [];
    const first = upstreams.findIndex((upstream) => upstream.name === name);
    if (first < 0) throw new ProtocolError(INVALID_PARAMS, "this cursor is not one that the gateway gave");
    let entries: never[] = [];
    let nextCursor: string | undefined;
    for (const upstream of upstreams.slice(first)) {
      const params = upstream.name === name ? { cursor: inner } : {};
      const page = await this.pass<Partial<Record<Kind, never[]>> & { nextCursor?: string }>(upstream, {
        method: LISTS[kind].method,
        params,
      }).catch((error) => {
        // One server that is down must not hide the others. One that fails midway must not pass for finished.
        if (upstreams.length === 1 || params.cursor !== undefined) throw error;
      });
      entries = entries.concat(page?.[kind] ?? []);
      nextCursor =
        page?.nextCursor && Buffer.from(JSON.stringify([upstream.name, page.nextCursor])).toString("base64url");
      if (nextCursor) break;
    }
    return { ...({ [kind]: entries } as Record<Kind, never[]>), ...(nextCursor && { nextCursor }) };
  }

  /** Tries each server that may hold a resource. If all fail, the first one's error stands. */
  private async atHolder<T>(uri: string, attempt: (upstream: Upstream) => Promise<T>): Promise<T> {
    const errors: unknown[] = [];
    for (const upstream of await this.holders(uri)) {
      try {
        return await attempt(upstream);
      } catch (error) {
        errors.push(error);
      }
    }
    throw errors[0] ?? new ResourceNotFoundError(uri);
  }

  /** The servers that list a URI or a template for it. A tool's result may link to one that none lists. */
  private async holders(uri: string): Promise<Upstream[]> {
    const upstreams = await this.offering("resources");
    if (upstreams.length === 1) return upstreams;
    const listing = await those(upstreams, async (one) => (await one.list("resources")).some((it) => it.uri === uri));
    if (listing.length > 0) return listing;
    const matching = await those(upstreams, async (one) =>
      (await one.list("resourceTemplates")).some(
        ({ uriTemplate }) => uriTemplate === uri || new UriTemplate(uriTemplate).match(uri),
      ),
    );
    return matching.length > 0 ? matching : upstreams;
  }

  /** A prompt keeps its own name unless another server has one like it. */
  private async prompts(afresh = false): Promise<Map<string, { upstream: Upstream; prompt: Prompt }>> {
    const lists = await Promise.all(
      (await this.offering("prompts")).map(async (upstream) =>
        (await upstream.list("prompts", afresh).catch(() => [])).map((prompt) => ({ upstream, prompt })),
      ),
    );
    const names = lists.flat().map(({ prompt }) => prompt.name);
    return new Map(
      lists.flat().map((entry) => {
        const { name } = entry.prompt;
        return [names.indexOf(name) === names.lastIndexOf(name) ? name : `${entry.upstream.name}__${name}`, entry];
      }),
    );
  }

  private async promptNamed(name: string): Promise<{ upstream: Upstream; name: string }> {
    const [only, ...others] = await this.offering("prompts");
    if (only && others.length === 0) return { upstream: only, name };
    const found = (await this.prompts()).get(name);
    if (!found) throw new ProtocolError(INVALID_PARAMS, `no server offers a prompt "${name}"`);
    return { upstream: found.upstream, name: found.prompt.name };
  }

  /** The server's result. Its error is thrown with the same code and data. */
  private async pass<Result>(upstream: Upstream, request: Rpc, requester?: Requester): Promise<Result> {
    // A tool's result may link to a resource that only the caller's own session has.
    const session = this.servers.opened(upstream, requester && this.contextOf(requester.agent ?? ANONYMOUS));
    const forwarded = this.servers.secrets.hide(await session.send(request, requester));
    if ("result" in forwarded) return forwarded.result as Result;
    if ("problem" in forwarded) throw new ProtocolError(INTERNAL_ERROR, forwarded.problem);
    throw new ProtocolError(forwarded.error.code, forwarded.error.message, forwarded.error.data);
  }

  private offering(feature: "resources" | "prompts"): Promise<Upstream[]> {
    return those(this.servers.upstreams, async (upstream) => (await upstream.profile()).capabilities[feature]);
  }
}

async function those(upstreams: readonly Upstream[], test: (one: Upstream) => Promise<unknown>): Promise<Upstream[]> {
  const verdicts = await Promise.all(upstreams.map((upstream) => test(upstream).catch(() => false)));
  return upstreams.filter((_, index) => verdicts[index]);
}
