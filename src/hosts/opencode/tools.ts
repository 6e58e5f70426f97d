import { resolve } from "node:path";
import type { CallReport } from "../../protocol/agent.js";
import { type Json, type JsonObject, own, valueAt } from "../../protocol/json.js";
import { WORDLESS_ERROR } from "../../protocol/tools.js";
import { editsIn } from "../patch.js";
import { field, inputOf, textOf } from "../payload.js";
import { GATEWAY_NAME } from "../port.js";
import { OPENCODE_TOOLS } from "./facts.js";

/** opencode's tools and results, in Pawl's terms. */

/** These change nothing and read nothing outside the conversation. The first stands for a tool that doesn't exist. */
const BOOKKEEPING = ["invalid", "todowrite", "question", "plan_enter", "plan_exit"];
/** Each is judged as a tool of Pawl's, unless the procedure singles out its own name. */
const OTHER_TOOLS: Record<string, string> = { skill: "read", lsp: "search" };
/** A read or a search shortens a longer line. */
const LINE_MAX = 2000;

export interface Call {
  tool: string;
  /** The arguments of each call that Pawl takes it for. A patch is an edit of each of its files, and bookkeeping is none. */
  parts: JsonObject[];
  /** The gateway gates it, under the name `tool`. */
  proxied: boolean;
  ownName?: string;
}

export function toCall(payload: JsonObject): Call {
  const [name, server, args] = [field(payload, "tool_name"), textOf(payload.mcp_server), inputOf(payload)];
  if (server === GATEWAY_NAME) return { tool: name, parts: [args], proxied: true };
  if (server !== undefined) return { tool: `${server}.${name}`, parts: [args], proxied: false };
  const other = own(OTHER_TOOLS, name);
  const tool = other ?? Object.entries(OPENCODE_TOOLS).find(([, names]) => names.includes(name))?.[0] ?? name;
  return { tool, parts: partsOf(name, args), proxied: false, ...(other && { ownName: name }) };
}

export function isOwnTool(name: string): boolean {
  return [...BOOKKEEPING, ...Object.values(OPENCODE_TOOLS).flat()].includes(name);
}

/** Where a call runs. */
export function folderOf(tool: string, args: JsonObject, workspace: string | undefined): string | undefined {
  const workdir = tool === "shell" && textOf(args.workdir);
  return workspace && workdir ? resolve(workspace, workdir) : workspace;
}

function partsOf(name: string, args: JsonObject): JsonObject[] {
  if (BOOKKEEPING.includes(name)) return [];
  if (name === "apply_patch") return editsIn(textOf(args.patchText) ?? "");
  if (!["read", "edit", "write", "lsp"].includes(name)) return [args];
  // opencode ignores a `path` here, so the gate must not go by one.
  const { filePath, path: _, ...rest } = args;
  return [filePath === undefined ? rest : { ...rest, path: filePath }];
}

/** `response` has the call's `error`, or its `output` and `metadata`, and in `unseen` the media that its model can't take. */
export function toReport({ tool, parts: [args = {}] }: Call, response: Json): CallReport {
  const at = (path: string): Json | undefined => valueAt(response, path);
  const error = textOf(at("error"));
  if (error !== undefined)
    return {
      result: null,
      error: error || WORDLESS_ERROR,
      ...(at("metadata.interrupted") === true && { outcome: "unknown" }),
    };
  const output = textOf(at("output")) ?? "";
  if (tool === "edit") return { result: "edited" };
  if (tool === "agent" && at("metadata.background"))
    return { result: output, outcome: "unknown", error: "the subagent had not finished" };
  if (tool === "shell" && at("metadata.exit") !== 0) return failedCommand(output, at("metadata.exit"));

  const text = tool === "read" ? textOf(at("metadata.display.text")) : undefined;
  const result = text ?? (tool === "shell" && output === "(no output)" ? "" : output);
  const unseen = textOf(at("unseen"));
  if (unseen) return { result, outcome: "cut", unseen: `its ${unseen} content` };
  // A read says that it was truncated at the agent's own limit too.
  const ownLimit = tool === "read" && args.limit !== undefined && !/^\(Output capped at /m.test(output);
  const cut = (at("metadata.truncated") === true && !ownLimit) || hasShortenedLine(tool, result);
  return cut ? { result, outcome: "cut" } : { result, whole: true };
}

/** A command that timed out or was interrupted has no status, and may have had its effect. */
function failedCommand(output: string, exit: Json | undefined): CallReport {
  return typeof exit === "number"
    ? { result: null, error: `Exit code ${exit}\n${output}` }
    : { result: output, outcome: "unknown", error: "the command had not finished" };
}

function hasShortenedLine(tool: string, text: string): boolean {
  const mark = tool === "read" ? ` (line truncated to ${LINE_MAX} chars)` : tool === "search" ? "..." : undefined;
  return mark !== undefined && text.split("\n").some((line) => line.length > LINE_MAX && line.endsWith(mark));
}
