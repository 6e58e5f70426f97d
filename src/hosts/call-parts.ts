import type { Caller, CallReport, Gate, Reply, RouteBody } from "../protocol/agent.js";
import type { JsonObject } from "../protocol/json.js";
import { context, denial } from "./payload.js";

/** One call of a host's may be several of Pawl's: a patch is an edit of each file that it names. */

type Part = Omit<RouteBody & { route: "before" }, "route"> & Pick<Caller, "round">;

/** The PreToolUse output for a whole call. If a part is refused, those before it are reported as not run, with `error`. */
export async function admitParts(gate: Gate, sender: Caller, parts: Part[], error: string): Promise<JsonObject> {
  const notes: string[] = [];
  for (const [index, part] of parts.entries()) {
    const { ok, message } = await gate({ ...sender, route: "before", ...part });
    notes.push(message);
    if (ok) continue;
    const admitted = parts.slice(0, index).map(({ id }) => id);
    await reportParts(gate, sender, admitted, { result: null, outcome: "not_run", error });
    return denial(message);
  }
  return context("PreToolUse", ...notes);
}

/** Reports a call's one result for each of its parts. What Pawl says of several is said once. */
export async function reportParts(gate: Gate, sender: Caller, ids: string[], report: CallReport): Promise<Said> {
  const replies: Reply[] = [];
  for (const id of ids) replies.push(await gate({ ...sender, route: "after", id, ...report }));
  const messages = [...new Set(replies.map(({ message }) => message))];
  return { messages, withhold: replies.some(({ withhold }) => withhold) };
}

export type Said = { messages: string[]; withhold?: boolean };
