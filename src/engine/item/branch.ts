import type { Facts } from "../../procedure/expression/index.js";
import { fill, joined, render } from "../../procedure/template.js";
import type { RunConfig } from "../config.js";
import { type CheckFailure, failureOf } from "./failure.js";

/** The name of an item's branch, and the message of its commit. */

type Run = Pick<RunConfig, "run" | "procedure">;

/** The one branch of the run, or null if each item has its own. */
export function runBranch({ run, procedure }: Run): string | null {
  const template = procedure.commit?.branch ?? [`pawl/${run}`];
  return template.every((part) => typeof part === "string") ? template.join("") : null;
}

export function branchOf(config: Run, facts: Facts): string | CheckFailure {
  const filled = fill(config.procedure.commit?.branch ?? [], facts);
  if (!filled.ok) return failureOf(filled, "commit.branch");
  return runBranch(config) ?? tidied(joined(filled.value));
}

/** An item's values may hold what git allows in no branch's name. */
function tidied(name: string): string {
  const parts = name
    .replace(/[\p{Cc}\s~^:?*[\\]+|@\{|\.{2,}/gu, "-")
    .split("/")
    .map((part) => part.replace(/^[.-]+|\.$/g, "").replace(/\.lock$/, "-lock"));
  return parts.filter(Boolean).join("/");
}

export function commitMessage({ run, procedure }: Run, key: string, facts: Facts): string {
  const text = render(procedure.commit?.message ?? [], facts).replaceAll("\0", "");
  // A key of several lines could pass for other trailers.
  const name = /\p{Cc}|^\s|\s$/u.test(key) ? JSON.stringify(key) : key;
  return `${text || `${procedure.name}: ${name}`}\n\nPawl-Run: ${run}\nPawl-Item: ${name}\n`;
}
