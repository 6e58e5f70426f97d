import { hash } from "node:crypto";
import { globOf } from "../../procedure/paths.js";
import type { CallReport } from "../../protocol/agent.js";
import type { Json } from "../../protocol/json.js";
import { isBuiltIn } from "../../protocol/tools.js";
import { cutMarker } from "./cut-markers.js";
import type { Decision } from "./decision.js";
import { parseResult } from "./evidence.js";
import type { ResultRejection } from "./results.js";
import { callKey, type OpenCall } from "./state.js";

/** Signs that the model was shown only part of a result. */

type Cut = Pick<ResultRejection, "reason" | "next">;

/** What the reporter says comes first. Only where it says nothing is the text searched for a host's marker. */
export function cutOf(decision: Decision, call: OpenCall, report: CallReport): Cut | undefined {
  const { result, outcome, whole, unseen } = report;
  if (unseen)
    return {
      reason: `you were not shown ${unseen}`,
      next: "ask for it as text if the tool can give that, or call pawl_ask",
    };
  // The gateway sees a result before any host does, and what an edit returns is the agent's own writing.
  const searched = !whole && !call.proxied && call.tool !== "edit";
  const marker = searched ? cutMarker(isBuiltIn(call.tool) ? result : parseResult(result)) : undefined;
  if (outcome !== "cut" && (marker === undefined || isWholeFile(decision, call, result))) return undefined;
  return { reason: `the host truncated it${marker ? ` (${marker})` : ""}, so you have seen only a part` };
}

/** A file can quote a marker in the very form that a host gives it, and then only the file itself can tell. */
function isWholeFile(decision: Decision, call: OpenCall, result: Json): boolean {
  const { tool, args } = call;
  const path = tool === "shell" ? /^cat +(["']?)([^"'$`*?;&|<>]+)\1$/.exec(String(args.command))?.[2] : args.path;
  if ((tool !== "read" && tool !== "shell") || typeof path !== "string" || typeof result !== "string") return false;
  const globs = [globOf([{ text: path, literal: true }])];
  const answer = decision.ask(`whole ${callKey(call)}`, { kind: "hash", cwd: decision.workspace, globs });
  // Many tools drop the last newline, and a file's hash is the start of its SHA-256.
  const digests = [result, `${result}\n`].map((text) => hash("sha256", text, "base64url").slice(0, 22));
  return "value" in answer && Object.values(answer.value).some((digest) => digests.includes(digest));
}

/** Whether text opens as JSON and runs out before it closes. */
export function endsMidway(result: Json): boolean {
  if (typeof result !== "string" || !/^\s*(\[\s*)*(\{\s*"|\[\s*("|-?\d[\d.]*\s*,))/.test(result)) return false;
  let depth = 0;
  let inString = false;
  for (let i = 0; i < result.length; i++) {
    const char = result[i];
    if (inString && char === "\\") i++;
    else if (char === '"') inString = !inString;
    else if (!inString && (char === "{" || char === "[")) depth++;
    else if (!inString && (char === "}" || char === "]")) depth--;
  }
  return depth > 0;
}
