/** Every host's own tools map to these. */
export const BUILT_IN_TOOLS = ["read", "search", "edit", "shell", "web", "agent"] as const;
export type BuiltInTool = (typeof BUILT_IN_TOOLS)[number];

/** Pawl's own tools, allowed in every state and outside every contract. */
export const PAWL_TOOLS = ["pawl_status", "pawl_advance", "pawl_ask", "pawl_note"] as const;
export type PawlTool = (typeof PAWL_TOOLS)[number];

export function isPawlTool(tool: string): tool is PawlTool {
  return (PAWL_TOOLS as readonly string[]).includes(tool);
}

export function isBuiltIn(tool: string): tool is BuiltInTool {
  return (BUILT_IN_TOOLS as readonly string[]).includes(tool);
}

/** How long one call of a server's tool may take, unless it has a `timeout`. */
export const CALL_SECONDS = 600;

/** An API's name for an operation or an argument, in the characters that every host and provider takes. */
export function plainName(name: string): string {
  const unaccented = name.normalize("NFKD").replace(/\p{M}/gu, "");
  return unaccented.replace(/^[^\w-]+|[^\w-]+$/g, "").replace(/[^\w-]+/g, "_");
}

/** Whether a text is a web address, and so no file. */
export function isAddress(text: string): boolean {
  return /^https?:\/\//i.test(text);
}

/** An MCP server, as in `.mcp.json`, or an HTTP API. */
export interface ServerSpec {
  type?: "stdio" | "http" | "sse";
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** The file or the address of an HTTP API's description. */
  openapi?: string;
  url?: string;
  headers?: Record<string, string>;
  /** Seconds that one call may take. */
  timeout?: number;
  /** `context`: each context has a connection or a process of its own. */
  session?: "shared" | "context";
}

/** Stands for the words of a tool that failed and gave none. */
export const WORDLESS_ERROR = "the tool reported an error";
