import type { Client } from "@modelcontextprotocol/client";
import type { JsonObject } from "../protocol/json.js";
import type { ToolOutcome, ToolSpec } from "../runner/builtin/toolbox.js";

/** The daemon bounds every call itself, by the server's timeout and those of the checks. */
export const PATIENCE_MS = 24 * 60 * 60 * 1000;

/** One context's connection to the gateway. It is made when first needed, and again after it has broken. */
export class Proxied {
  private connection?: Promise<{ client: Client; broken: AbortSignal }>;
  /** The list stays as it first was, so that the prompt's prefix does. */
  private tools?: ToolSpec[];

  constructor(private readonly access: { url: string; token: string }) {}

  async list(): Promise<ToolSpec[]> {
    this.tools ??= (await (await this.connected()).client.listTools()).tools;
    return this.tools;
  }

  async call(
    params: { name: string; arguments: JsonObject; _meta: JsonObject },
    signal: AbortSignal | undefined,
  ): Promise<ToolOutcome> {
    const { callTool } = await import("../runner/builtin/toolbox.js");
    const { client, broken } = await this.connected();
    return callTool(client, params, {
      timeout: PATIENCE_MS,
      signal: AbortSignal.any(signal ? [signal, broken] : [broken]),
    });
  }

  async close(): Promise<void> {
    const { connection } = this;
    this.connection = undefined;
    await connection?.then(({ client }) => client.close()).catch(() => {});
  }

  private connected(): Promise<{ client: Client; broken: AbortSignal }> {
    if (this.connection) return this.connection;
    const forget = (): void => {
      if (this.connection === connection) void this.close();
    };
    const connection = import("../runner/builtin/toolbox.js").then(async ({ connectGateway }) => {
      const client = await connectGateway(this.access);
      const breaking = new AbortController();
      // The client would go on waiting for the answer on a stream that has been cut.
      client.onerror = (error) => {
        breaking.abort(new Error(`the daemon did not answer: ${error.message}`));
        forget();
      };
      return { client, broken: breaking.signal };
    });
    this.connection = connection;
    connection.catch(forget);
    return connection;
  }
}
