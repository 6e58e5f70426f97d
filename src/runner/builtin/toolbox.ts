import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { ClientSession } from "../../client/session.js";
import { type PLAIN_VIEWERS, textOf, VIEWER_META } from "../../hosts/visibility.js";
import { exactFetch } from "../../mcp/exact-fetch.js";
import { withStandIns } from "../../mcp/stand-ins.js";
import type { CallReport } from "../../protocol/agent.js";
import type { Context } from "../../protocol/driver.js";
import { messageOf } from "../../protocol/errors.js";
import { asText, type JsonObject, own } from "../../protocol/json.js";
import type { Env, RunAccess } from "../../protocol/operator.js";
import { VERSION } from "../../protocol/version.js";
import { type Image, readImage } from "./images.js";
import { LOCAL_TOOLS, type LocalTool, Unfinished } from "./local-tools.js";

export interface ToolSpec {
  name: string;
  description?: string;
  inputSchema: object;
}

export interface ToolOutcome {
  text: string;
  failed: boolean;
  /** Only for a viewer that takes them. */
  images?: Array<{ data: string; mimeType: string }>;
}

export async function connectGateway({ url, token }: Pick<RunAccess, "url" | "token">): Promise<Client> {
  const client = new Client({ name: "pawl", version: VERSION });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
      fetch: exactFetch({}, []),
    }),
  );
  return client;
}

/** An MCP tool's result, as a model is shown it. */
export async function callTool(
  client: Client,
  params: { name: string; arguments: JsonObject; _meta?: JsonObject },
  options?: { timeout: number; signal: AbortSignal },
): Promise<ToolOutcome> {
  // The gateway puts the result in the viewer's form, with its structured content as text, and knows what is left out.
  const asked = withStandIns({ ...params, _meta: { [VIEWER_META]: "text", ...params._meta } });
  const { content, isError } = await client.request({ method: "tools/call", params: asked }, options);
  const texts = content.map((block) => textOf(block as JsonObject));
  const images = content.filter((block) => block.type === "image");
  return { text: texts.filter(Boolean).join("\n"), failed: isError === true, ...(images.length > 0 && { images }) };
}

/** One context's tools: its own, which it takes through the gate, and the gateway's. */
export class Toolbox {
  constructor(
    private readonly gateway: Client,
    private readonly context: Context,
    private readonly session: ClientSession,
    private readonly env: Env,
    private readonly viewer: keyof typeof PLAIN_VIEWERS,
  ) {}

  async list(): Promise<ToolSpec[]> {
    const local = Object.entries(LOCAL_TOOLS).filter(([name]) => this.context.briefing.builtIn.includes(name));
    const { tools } = await this.gateway.listTools();
    return [
      ...local.map(([name, { description, inputSchema }]) => ({
        name,
        description: this.seesImages(name) ? `${description} It also shows a PNG, JPEG or WebP image.` : description,
        inputSchema,
      })),
      ...tools,
    ];
  }

  async call(name: string, args: JsonObject): Promise<ToolOutcome> {
    const local = own(LOCAL_TOOLS, name);
    if (local) return this.callLocal(local, name, args);
    const { briefing, signal } = this.context;
    const _meta = { ...this.session.meta(), [VIEWER_META]: this.viewer };
    const timeout = briefing.patienceSeconds * 1000;
    return callTool(this.gateway, { name, arguments: args, _meta }, { timeout, signal });
  }

  private async callLocal(tool: LocalTool, name: string, args: JsonObject): Promise<ToolOutcome> {
    const { workspace, signal } = this.context;
    const admission = await this.session.admit(name, args);
    if (!admission.ok) return { text: admission.message, failed: true };
    let image: Image | undefined;
    const run = async (): Promise<CallReport> => {
      if (this.seesImages(name)) image = await readImage(workspace, String(args.path));
      return image
        ? { result: `(${image.mimeType})`, whole: true }
        : tool.run(args, { workspace, env: this.env, signal });
    };
    const report = await run().catch(
      (error): CallReport => ({
        result: null,
        error: messageOf(error),
        // A command that fails may have had its effect first.
        vouched: false,
        ...(error instanceof Unfinished && { outcome: "unknown" }),
      }),
    );
    const reply = await admission.report(report);
    const shown = reply.withhold ? "" : (report.error ?? (asText(report.result) || "(no output)"));
    const text = [shown, reply.message].filter(Boolean).join("\n\n");
    return { text, failed: !reply.ok, ...(image && !reply.withhold && { images: [image] }) };
  }

  private seesImages(tool: string): boolean {
    return tool === "read" && this.viewer === "images";
  }
}
