import type { Check } from "../../procedure/checks.js";
import type { Evaluation } from "../../procedure/expression/index.js";
import type { Fallback } from "../../procedure/model.js";

/** What programs go by. A cause's words are for agents and people, and may change. A check's code is its kind. */
export type CauseCode =
  | Check["kind"]
  // The tool gate.
  | "not_allowed"
  | "path"
  | "shell"
  | "protected"
  | "bind"
  | "mask"
  | "repeat"
  | "once"
  | "speculative"
  | "expect"
  // Rounds and transitions.
  | "blind"
  | "old_round"
  | "subagent"
  | "no_transition"
  | "submit"
  | "unfinished"
  | "call_open"
  // The procedure and its limits.
  | "expression"
  | "limit"
  | "dead_end"
  | "step"
  | "plan"
  | "pick"
  | "provider"
  // The files.
  | "files"
  | "merge"
  | "conflict"
  | "hook"
  | "commit";

/** Why something may not happen. */
export interface CheckFailure {
  /** `missing`: not yet. `false`: checked, and it doesn't hold. `error`: it could not be checked. */
  kind: "missing" | "false" | "error";
  code: CauseCode;
  cause: string;
  /** Where the rule stands in the procedure. */
  rule?: string;
  /** What to do about it, where the state's own guidance doesn't say. */
  next?: string;
  /** Longer material, such as a command's output. It is shown last. */
  detail?: string;
  /** Where it takes the item. */
  else?: Fallback;
}

export function failureOf(failed: Evaluation<unknown> & { ok: false }, source: string): CheckFailure {
  if (failed.missing) return { kind: "missing", code: "expression", cause: failed.problem };
  return { kind: "error", code: "expression", cause: `\`${source.trim()}\` could not be evaluated: ${failed.problem}` };
}

/** A failure that holds only as things stood when the round began. */
export function blind({ cause, rule }: Pick<CheckFailure, "cause" | "rule">): CheckFailure {
  return {
    kind: "false",
    code: "blind",
    rule,
    cause: `it was sent in the same message as the calls that it depends on, before their results were read (when that message began, ${cause})`,
    next: "read those results, then send it again in a new message if it is still right",
  };
}
