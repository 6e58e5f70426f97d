import type { Usage } from "../protocol/agent.js";

/** What a runner learns from a host's output. */
export type HostEvent =
  /** It is up, though it may not have run a hook yet. */
  | { type: "launched" }
  /** By now its hooks must have reached the daemon. */
  | { type: "started"; gateway?: string; version?: string }
  /** `context`: the size of the main conversation, where the line tells it. */
  | { type: "spoke"; context: number }
  /** It is waiting out a rate limit or an outage by itself. */
  | { type: "retrying"; seconds: number; problem: string }
  /** It has given up on that. */
  | { type: "unavailable" }
  /** Totals for the whole session. */
  | { type: "usage"; models: Record<string, Usage> }
  | { type: "unauthorized"; problem: string }
  | { type: "finished"; problem?: string };

/** The end of a turn that failed, for a host that tells only the error's text. `advice` is how to sign in. */
export function failure(title: string, problem: string, advice: string): HostEvent[] {
  if (/\b401\b|unauthorized|api[ _]key/i.test(problem))
    return [{ type: "unauthorized", problem: `${title} could not sign in (${problem}). ${advice}` }];
  const passing = /\b(429|5\d\d)\b|rate.?limit|usage limit|quota|overloaded|high demand|disconnected|fetch failed/i;
  return [...(passing.test(problem) ? [{ type: "unavailable" } as const] : []), { type: "finished", problem }];
}
