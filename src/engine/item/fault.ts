import type { Evaluation } from "../../procedure/expression/index.js";

/** Why something may not happen. */
export interface Fault {
  /** `missing`: not yet. `false`: checked, and it doesn't hold. `error`: it could not be checked. */
  kind: "missing" | "false" | "error";
  cause: string;
  /** Where the rule stands in the procedure. */
  rule?: string;
  /** What to do about it, where the state's own guidance doesn't say. */
  next?: string;
  /** Longer material, such as a command's output. It is shown last. */
  detail?: string;
  /** It holds now, but did not when the round began. */
  blind?: true;
}

export function faultOf(failed: Evaluation<unknown> & { ok: false }, source: string): Fault {
  if (failed.missing) return { kind: "missing", cause: failed.problem };
  return { kind: "error", cause: `\`${source.trim()}\` could not be evaluated: ${failed.problem}` };
}

/** A fault that holds only as things stood when the round began. */
export function blind(fault?: Fault): Fault {
  return {
    kind: "false",
    blind: true,
    rule: fault?.rule,
    cause: `it was sent in the same message as the calls that it depends on, before their results were read${fault ? ` (when that message began, ${fault.cause})` : ""}`,
    next: "read those results, then send it again in a new message if it is still right",
  };
}
