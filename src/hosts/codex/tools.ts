import type { CallReport } from "../../protocol/agent.js";
import { isObject, type Json, type JsonObject, own, valueAt } from "../../protocol/json.js";
import { type BuiltInTool, WORDLESS_ERROR } from "../../protocol/tools.js";
import { editsIn } from "../patch.js";
import { contentText, textOf } from "../payload.js";
import { CUT_META, GATEWAY_NAME } from "../port.js";
import { present } from "../visibility.js";
import { CODEX } from "./facts.js";

/** Codex's tools and results, in Pawl's terms. */

/** Its web search runs at the provider, where no hook sees it. */
export const CODEX_OFFERS: BuiltInTool[] = ["read", "search", "edit", "shell", "agent"];
/** What Codex shows of a result unless it is told otherwise. */
export const CODEX_RESULT_MAX = 40_000;

/** Codex keeps no more than this of what a command prints. */
const BUFFER_BYTES = 2 ** 20;
/** How far a marker in the middle of an output reaches to each side, in bytes. */
const REACH = 24;
const PREFIX = `mcp__${GATEWAY_NAME}__`;
/** These change nothing and read nothing outside the conversation. */
const BOOKKEEPING =
  /^(update_plan|list_agent_models|request_user_input|\w*(wait_agent|list_agents|close_agent|interrupt_agent))$/;
const STARTS_AGENT = /^(collaboration|multi_agent\w*)?(spawn_agent|followup_task|send_message|send_input)$/;
const OWN_TOOLS: Record<string, BuiltInTool> = { Bash: "shell", view_image: "read", web_search: "web" };

export function isProxied(name: string): boolean {
  return name.startsWith(PREFIX) && !CODEX.mcp.fallbackTools?.some((tool) => name === PREFIX + tool);
}

export function isBookkeeping(name: string): boolean {
  return BOOKKEEPING.test(name) && !name.startsWith("mcp__");
}

/** One call, but for a patch, which is an edit of each file that it names. */
export function toCalls(name: string, args: JsonObject): Array<{ tool: string; args: JsonObject }> {
  if (name === "apply_patch") return editsIn(textOf(args.command) ?? "").map((edit) => ({ tool: "edit", args: edit }));
  const mcp = /^mcp__(.+?)__(.+)$/.exec(name);
  if (mcp) return [{ tool: mcp[1] === GATEWAY_NAME ? String(mcp[2]) : `${mcp[1]}.${mcp[2]}`, args }];
  if (STARTS_AGENT.test(name)) return [{ tool: "agent", args }];
  return [{ tool: own(OWN_TOOLS, name) ?? name, args }];
}

/** `exit` is a shell command's status, which the hook's input lacks. */
export function toReport(
  name: string,
  response: Json,
  exit: number | undefined,
  resultMax = CODEX_RESULT_MAX,
): CallReport {
  if (name === "apply_patch") return { result: "edited" };
  if (name === "view_image") return { result: "(image)" };
  if (name === "Bash" && exit === undefined)
    return { result: response, outcome: "unknown", error: "Codex recorded no exit status for it" };
  if (name === "Bash" && exit !== 0) return { result: null, error: `Exit code ${exit}\n${textOf(response) ?? ""}` };
  if (name === "Bash" && typeof response === "string")
    return isShortened(response) ? { result: response, outcome: "cut" } : { result: response, whole: true };
  if (!isObject(response)) return { result: response };
  const text = contentText(response.content);
  if (response.isError) return { result: null, error: text || WORDLESS_ERROR };
  const result = response.structuredContent ?? text ?? response;
  // The hook is given a server's result before Codex shortens it, or drops what stands beside structured content.
  const shown = response.structuredContent === undefined ? response : { structuredContent: response.structuredContent };
  const { missed } = present(shown, CODEX.viewer, resultMax);
  const fallbackCut = valueAt(response._meta ?? null, CUT_META) === true;
  return { result, ...(fallbackCut ? { outcome: "cut" } : (missed ?? { whole: true })) };
}

/** Codex keeps as much of an output's start as of its end, and says so in a first line unless the output overran its buffer. */
function isShortened(output: string): boolean {
  if (Buffer.byteLength(output) > BUFFER_BYTES) return true;
  const announced = /^(Warning: truncated output \(original token count: \d+\)\n)?Total output lines: \d+\n\n/.test(
    output,
  );
  const gap = /…\d+ (?:tokens|chars) truncated…/;
  if (announced) return gap.test(output);
  const bytes = Buffer.from(output);
  const middle = bytes.length >> 1;
  return middle > REACH && gap.test(bytes.toString("utf8", middle - REACH, middle + REACH));
}
