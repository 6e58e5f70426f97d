import { resolve } from "node:path";
import type { Readable } from "node:stream";
import type { CallToolResult, Client, Tool, Transport } from "@modelcontextprotocol/client";
import { messageOf } from "../protocol/errors.js";
import type { JsonObject } from "../protocol/json.js";
import type { Env } from "../protocol/operator.js";
import type { ServerSpec } from "../protocol/tools.js";
import { VERSION } from "../protocol/version.js";
import { collect } from "../workspace/command.js";

/** How a forwarded call came out. Only the server's own answer says whether it ran. */
export type Forwarded = { result: CallToolResult } | { problem: string; outcome: "not_run" | "unknown" };

const CONNECT_MS = 30_000;
const STDERR_KEPT = 1000;
const PAGES_MAX = 1000;

/** One of a procedure's MCP servers. It is started when first needed, and again if it has died. */
export class Upstream {
  private connection?: Promise<{ client: Client; tools: Tool[] }>;

  constructor(
    readonly name: string,
    private readonly spec: ServerSpec,
    private readonly directory: string,
    private readonly env: () => Env,
  ) {}

  /** Throws if the server can't be reached. */
  async tools(): Promise<Tool[]> {
    return (await this.connected()).tools;
  }

  /** Sends the call once. It is never retried, since it may have run. */
  async call(name: string, args: JsonObject): Promise<Forwarded> {
    const { ProtocolError } = await import("@modelcontextprotocol/client");
    let client: Client;
    try {
      ({ client } = await this.connected());
    } catch (error) {
      return { problem: messageOf(error), outcome: "not_run" };
    }
    try {
      const timeout = (this.spec.timeout ?? 600) * 1000;
      return {
        result: (await client.request(
          { method: "tools/call", params: { name, arguments: args } },
          { timeout },
        )) as CallToolResult,
      };
    } catch (error) {
      if (error instanceof ProtocolError)
        return { result: { isError: true, content: [{ type: "text", text: error.message }] } };
      return { problem: `server "${this.name}" gave no answer: ${messageOf(error)}`, outcome: "unknown" };
    }
  }

  async close(): Promise<void> {
    const connection = this.connection;
    this.connection = undefined;
    await connection?.then(({ client }) => client.close()).catch(() => {});
  }

  private connected(): Promise<{ client: Client; tools: Tool[] }> {
    if (this.connection) return this.connection;
    const forget = (): void => {
      if (this.connection === connection) this.connection = undefined;
    };
    const connection = this.connect(forget);
    this.connection = connection;
    connection.catch(forget);
    return connection;
  }

  private async connect(onClose: () => void): Promise<{ client: Client; tools: Tool[] }> {
    const { Client } = await import("@modelcontextprotocol/client");
    const client = new Client({ name: "pawl", version: VERSION });
    let stderr = (): string => "";
    try {
      const transport = await this.transport();
      if ("stderr" in transport && transport.stderr) stderr = collect(transport.stderr as Readable, STDERR_KEPT);
      await client.connect(transport, { timeout: CONNECT_MS });
      client.onclose = onClose;
      const tools: Tool[] = [];
      let cursor: string | undefined;
      for (let page = 0; page === 0 || (cursor && page < PAGES_MAX); page++) {
        const listed = await client.request({ method: "tools/list", params: { cursor } }, { timeout: CONNECT_MS });
        tools.push(...(listed.tools as Tool[]));
        cursor = listed.nextCursor;
      }
      return { client, tools };
    } catch (error) {
      await client.close().catch(() => {});
      const said = stderr().trim();
      throw new Error(`server "${this.name}" could not be started: ${messageOf(error)}${said && `\n${said}`}`);
    }
  }

  private async transport(): Promise<Transport> {
    const { type, command = "", args = [], cwd = ".", url, headers = {}, env = {} } = this.spec;
    const outer = this.env();
    const fill = (text: string): string => expand(text, outer);
    const fillAll = (values: Record<string, string>): Record<string, string> =>
      Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value)]));
    if (url === undefined) {
      const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
      const merged = { ...outer, ...fillAll(env) } as Record<string, string>;
      return new StdioClientTransport({
        command: fill(command),
        args: args.map(fill),
        env: merged,
        cwd: resolve(this.directory, fill(cwd)),
        stderr: "pipe",
      });
    }
    const { SSEClientTransport, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const options = { requestInit: { headers: fillAll(headers) } };
    return new (type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(fill(url)), options);
  }
}

/** Fills in environment variables as `.mcp.json` does, at the last moment, so that their values are never stored. */
function expand(text: string, env: Env): string {
  return text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = env[name] || (fallback ?? env[name]);
    if (value === undefined) throw new Error(`the environment variable ${name} is not set`);
    return value;
  });
}
