import type { Entry } from "./events.js";

/** What `--notify` tells a person of an event, if anything. */
export function noticeOf(event: Entry["event"]): { kind: string; text: string } | undefined {
  if (event.type === "waiting") return { kind: event.wait.kind, text: event.wait.text };
  if (event.type === "outcome_overturned") return { kind: "late", text: event.text };
  return event.type === "run_halted" ? { kind: "halted", text: event.reason } : undefined;
}
