import type { Usage } from "../../protocol/agent.js";
import { isObject, type Json, objectOf, parseJson, valueAt } from "../../protocol/json.js";
import type { HostEvent } from "../events.js";
import { objectsIn } from "../history.js";
import { GATEWAY_NAME } from "../port.js";
import { readVersion } from "../versions.js";
import { CLAUDE } from "./facts.js";

/** Claude Code's `stream-json`, in and out. */

export const USAGE_REQUEST = `${JSON.stringify({ type: "control_request", request_id: "usage", request: { subtype: "get_usage", skip_behaviors: true } })}\n`;

/** Errors of the account or the set-up, which no wait mends. */
const LASTING = [
  "model_not_found",
  "oauth_org_not_allowed",
  "account_on_hold",
  "verification_required",
  "cloud_credential_error",
];
const CONTEXT_KINDS = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
const USAGE_KINDS = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];

export function promptLine(text: string): string {
  return `${JSON.stringify({ type: "user", message: { role: "user", content: text } })}\n`;
}

export function readLine(line: string): HostEvent[] {
  const message = parseJson(line);
  if (!isObject(message)) return [];
  if (message.error === "authentication_failed" || message.error === "billing_error") {
    const said = valueAt(message, "message.content.0.text") ?? `the API answered ${message.error_status}`;
    const problem = `Claude Code could not sign in (${said}). Set ANTHROPIC_API_KEY, or run \`claude\` and log in.`;
    return [{ type: "unauthorized", problem }];
  }
  if (LASTING.includes(String(message.error))) {
    const said = valueAt(message, "message.content.0.text") ?? message.error;
    return [{ type: "unauthorized", problem: `Claude Code can't go on: ${said}` }];
  }
  if (message.type === "rate_limit_event") {
    const { status, resetsAt, isUsingOverage } = objectOf(message.rate_limit_info);
    // With extra usage it goes on past the limit.
    if (status !== "rejected" || isUsingOverage) return [];
    return [{ type: "unavailable", resetsAt: Number(resetsAt) * 1000 || undefined }];
  }
  if (message.type === "system" && message.subtype === "init") {
    const server = objectsIn(message.mcp_servers).find(({ name }) => name === GATEWAY_NAME);
    const gateway = String(server?.status ?? "absent");
    return [{ type: "started", gateway, version: readVersion(CLAUDE, String(message.claude_code_version)) }];
  }
  if (message.subtype === "api_retry") {
    const problem = `Claude Code met ${message.error} (${message.error_status ?? "no answer"})`;
    return [{ type: "retrying", seconds: Number(message.retry_delay_ms) / 1000 || 0, problem }];
  }
  if (message.type === "assistant" && ["rate_limit", "overloaded", "server_error"].includes(String(message.error)))
    return [{ type: "unavailable" }];
  if (message.type === "assistant" || message.type === "user") {
    const context = message.parent_tool_use_id ? 0 : sumOf(valueAt(message, "message.usage"), CONTEXT_KINDS);
    const text = message.type === "assistant" ? valueAt(message, "message.content.0.text") : undefined;
    return [...(typeof text === "string" ? [{ type: "said", text } as const] : []), { type: "spoke", context }];
  }
  if (message.type === "control_response") return [usageIn(valueAt(message, "response.response.session.model_usage"))];
  if (message.type !== "result") return [];
  const problem = message.is_error ? String(message.result || message.errors || message.subtype) : undefined;
  const refused = problem !== undefined && message.stop_reason === "refusal";
  return [usageIn(message.modelUsage), { type: "finished", problem, ...(refused && { rejected: "refused" as const }) }];
}

function usageIn(byModel: Json | undefined): HostEvent {
  const usage = (used: Json): Usage => ({ tokens: sumOf(used, USAGE_KINDS), usd: sumOf(used, ["costUSD"]) });
  const models = Object.entries(objectOf(byModel)).map(([model, used]) => [model, usage(used)]);
  return { type: "usage", models: Object.fromEntries(models) };
}

function sumOf(used: Json | undefined, kinds: string[]): number {
  return kinds.reduce((sum, kind) => sum + (Number(valueAt(used ?? null, kind)) || 0), 0);
}
