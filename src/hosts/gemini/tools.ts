import type { CallReport } from "../../protocol/agent.js";
import { isObject, type Json, type JsonObject, own, valueAt } from "../../protocol/json.js";
import { type BuiltInTool, WORDLESS_ERROR } from "../../protocol/tools.js";
import { contentText, field, inputOf, textOf } from "../payload.js";
import { GATEWAY_NAME } from "../port.js";
import { GEMINI_BYTES_MAX, GEMINI_TOOLS, ownArgs } from "./facts.js";

/** Gemini CLI's tools and results, in Pawl's terms. */

/** These change nothing and read nothing outside the conversation. A subagent ends with the first. */
export const BOOKKEEPING = [
  ...["complete_task", "write_todos", "update_topic", "ask_user", "enter_plan_mode", "exit_plan_mode"],
  // These read its own manual, or watch what an admitted call has started.
  ...["get_internal_docs", "list_background_processes", "read_background_output"],
];
/** Tools that `pawl run` doesn't offer, and that a person's conversation or an older version may have. */
const OTHER_TOOLS: Record<string, BuiltInTool> = {
  activate_skill: "read",
  search_file_content: "search",
  delegate_to_agent: "agent",
  cli_help: "agent",
  codebase_investigator: "agent",
};
/** What Gemini CLI shows of a result unless it is told otherwise. */
export const GEMINI_RESULT_MAX = 40_000;

/** It shortens a longer line in what a search finds. */
const LINE_MAX = 2000;

export interface Call {
  tool: string;
  args: JsonObject;
  /** The gateway gates it, under the name `tool`. */
  proxied: boolean;
  /** Set for a tool that a procedure may also name as Gemini CLI does. */
  ownName?: string;
}

export function toCall(payload: JsonObject): Call {
  const name = field(payload, "tool_name");
  const args = ownArgs(inputOf(payload));
  if (isObject(payload.mcp_context)) {
    const [server, tool] = [field(payload.mcp_context, "server_name"), field(payload.mcp_context, "tool_name")];
    const proxied = server === GATEWAY_NAME;
    return { tool: proxied ? tool : `${server}.${tool}`, args, proxied };
  }
  const other = own(OTHER_TOOLS, name);
  const tool = Object.entries(GEMINI_TOOLS).find(([, names]) => names.includes(name))?.[0] ?? other ?? name;
  const { file_path, dir_path, absolute_path, ...rest } = args;
  const path = file_path ?? dir_path ?? absolute_path;
  const placed = tool === "shell" || path === undefined ? args : { ...rest, path };
  return { tool, args: placed, proxied: false, ...(other && { ownName: name }) };
}

export function toReport(call: Call, { tool_response: response = null }: JsonObject, resultMax: number): CallReport {
  const { tool } = call;
  const content = valueAt(response, "llmContent") ?? null;
  const error = valueAt(response, "error");
  if (error) return { result: null, error: textOf(valueAt(error, "message")) || WORDLESS_ERROR };
  if (tool === "edit") return { result: "edited" };
  const shown = textOf(content) ?? contentText(content);
  if (shown === undefined) return { result: "(not text)" };
  const text = shown.replace(/^<untrusted_context>\n|\n<\/untrusted_context>$/gm, "");
  const display = valueAt(response, "returnDisplay") ?? null;
  if (tool === "read" && /^Skipped /.test(textOf(display) ?? ""))
    return { result: text, outcome: "cut", unseen: "the file's content" };
  // Both limits are applied after the hook has seen the result.
  const tooLong =
    Buffer.byteLength(shown) > GEMINI_BYTES_MAX ||
    ((tool === "shell" || tool.includes(".")) && shown.length > resultMax);
  const report = tool === "shell" ? shellReport(text) : { result: text };
  if (report.error !== undefined) return report;
  return tooLong || isLimited(call, text, display) ? { ...report, outcome: "cut" } : { ...report, whole: true };
}

/** Whether a tool stopped at a limit that the agent had not asked for. `display` is what it tells the person. */
function isLimited({ tool, args }: Call, text: string, display: Json): boolean {
  if (tool === "read") {
    const said = textOf(display) ?? "";
    const [, last, total] = /^Read lines \d+-(\d+) of (\d+) /.exec(said) ?? [];
    return said.endsWith(" (some lines were shortened)") || (!args.end_line && Number(last) < Number(total));
  }
  if (tool === "search") {
    const limited = /^Found [^\n]* \(results limited to \d+ matches for performance\):(\n|$)/.test(text);
    const shortened = text
      .split("\n")
      .some((line) => line.length > LINE_MAX && /^L\d+: .*\.\.\. \[truncated\]$/.test(line));
    return shortened || (limited && !args.total_max_matches);
  }
  return tool === "web" && text.endsWith("\n\n... [Content truncated due to size limit] ...");
}

/** The status is a line after the output. A command can print such a line too, but that can only turn a pass into a failure. */
function shellReport(text: string): CallReport {
  const end = text.search(/\nProcess Group PGID: \d+$/);
  const body = text.slice("Output: ".length, end < 0 ? undefined : end);
  const tail = body.slice(body.lastIndexOf("\n") + 1);
  if (!text.startsWith("Output: ") || tail.startsWith("Background PIDs: "))
    return { result: text, outcome: "unknown", error: "the command had not finished" };
  if (/^(Exit Code|Signal): \w+$/.test(tail)) return { result: null, error: `${tail}\n${body.slice(0, -tail.length)}` };
  return { result: body === "(empty)" ? "" : body };
}
