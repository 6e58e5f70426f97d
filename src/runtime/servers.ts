import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { bareName } from "../procedure/tools.js";
import type { CallReport } from "../protocol/agent.js";
import { messageOf } from "../protocol/errors.js";
import type { Json, JsonObject } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import type { ServerSpec } from "../protocol/tools.js";
import { Upstream } from "./upstream.js";

/** All of a run's MCP servers, with tools named `server.tool`. */
export class Servers {
  private readonly upstreams: Upstream[];

  constructor(specs: Record<string, ServerSpec>, directory: string, env: () => Env) {
    this.upstreams = Object.entries(specs).map(([name, spec]) => new Upstream(name, spec, directory, env));
  }

  async catalog(): Promise<{ tools: Map<string, Tool>; problems: string[] }> {
    const lists = await Promise.allSettled(
      this.upstreams.map(async (upstream) =>
        (await upstream.tools()).map((tool) => [`${upstream.name}.${tool.name}`, tool] as const),
      ),
    );
    return {
      tools: new Map(lists.flatMap((list) => (list.status === "fulfilled" ? list.value : []))),
      problems: lists.flatMap((list) => (list.status === "rejected" ? messageOf(list.reason) : [])),
    };
  }

  /** The server's own result for the caller, and what Pawl makes of it. */
  async call(tool: string, args: JsonObject): Promise<{ result: CallToolResult; report: CallReport }> {
    const upstream = this.upstreams.find(({ name }) => tool.startsWith(`${name}.`));
    const forwarded = (await upstream?.call(bareName(tool), args)) ?? {
      problem: `no server offers ${tool}`,
      outcome: "not_run" as const,
    };
    if ("result" in forwarded) return { result: forwarded.result, report: reportOf(forwarded.result) };
    const { problem, outcome } = forwarded;
    return {
      result: { isError: true, content: [{ type: "text", text: problem }] },
      report: { result: null, error: problem, outcome },
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.upstreams.map((upstream) => upstream.close()));
  }
}

function reportOf({ content = [], structuredContent, isError }: CallToolResult): CallReport {
  const texts = content.flatMap((block) => (block.type === "text" ? block.text : []));
  const text = texts.join("\n");
  if (isError) return { result: null, error: text || "the tool reported an error" };
  return { result: (structuredContent ?? (texts.length === content.length ? text : content)) as Json };
}
