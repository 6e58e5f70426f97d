import type { Ending, ItemEvent, Wait } from "../../protocol/events.js";
import type { JsonObject } from "../../protocol/json.js";

/** Where an item is in its life, and how each event moves it on. */

/**
 * How it is to be handed out when nobody holds it. `answered`: a person has spoken, so it goes first. `retry`: its
 * attempt failed. `fresh`: it must go on in a new context.
 */
type Comeback = "new" | "started" | "answered" | "retry" | "fresh";

type Unfinished = { output: null; reason: null } & (
  | { status: "pending"; queue: Exclude<Comeback, "retry">; holder: null; wait: null }
  | { status: "active"; queue: "active"; holder: string; wait: null }
  /** Its children are at work. */
  | { status: "active"; queue: "delegated"; holder: null; wait: null }
  /** Only a conversation that has paused for its user keeps its item. Once it has left, the item is `paused`. */
  | { status: "waiting"; queue: "waiting" | "paused"; holder: string | null; wait: Wait }
);

interface Ended {
  status: Ending;
  queue: "failed" | null;
  holder: null;
  wait: null;
  output: JsonObject | null;
  reason: string | null;
}

export type Phase = (Unfinished | Ended) & { comeback: Comeback };

export function pending(comeback: Comeback): Phase {
  const queue = comeback === "retry" ? "fresh" : comeback;
  return { status: "pending", queue, holder: null, wait: null, output: null, reason: null, comeback };
}

export function ended(status: Ending, output: JsonObject | null, reason: string | null): Phase {
  const queue = status === "failed" ? status : null;
  return { status, queue, holder: null, wait: null, output, reason, comeback: "started" };
}

function active(holder: string, comeback: Comeback): Phase {
  return { status: "active", queue: "active", holder, wait: null, output: null, reason: null, comeback };
}

function waiting(wait: Wait, holder: string | null, comeback: Comeback): Phase {
  const queue = wait.kind === "pause" && !holder ? "paused" : "waiting";
  return { status: "waiting", queue, holder, wait, output: null, reason: null, comeback };
}

/** The phase after an event, if that is another. A child's first phase comes with its creation. */
export function nextPhase(phase: Phase, event: ItemEvent): Phase | undefined {
  const { comeback } = phase;
  switch (event.type) {
    case "claimed":
      return active(event.agent, "started");
    case "released":
      if (phase.status === "waiting") return waiting(phase.wait, null, comeback);
      return phase.status === "active" ? pending(comeback) : undefined;
    case "delegated":
      return { status: "active", queue: "delegated", holder: null, wait: null, output: null, reason: null, comeback };
    case "children_over":
      return phase.status === "active" ? pending(comeback) : undefined;
    case "waiting":
      return waiting(event.wait, event.wait.kind === "pause" ? phase.holder : null, comeback);
    case "woken":
      return phase.holder ? active(phase.holder, comeback) : pending(comeback);
    case "context_ended":
      return comingBack(phase, "fresh");
    case "attempt_failed":
      return comingBack(phase, "retry");
    case "person_acted":
      if (event.act === "retry") return pending(comeback === "fresh" ? comeback : "retry");
      return event.act === "skip" || event.act === "abort" || event.partial ? undefined : comingBack(phase, "answered");
    case "approval_expired":
      return comingBack(phase, "answered");
    case "ended":
      return ended(event.status, event.output, event.reason);
    default:
      return undefined;
  }
}

/** Of two reasons to come back, the later in this list holds. */
const WEIGHTS: Comeback[] = ["new", "started", "answered", "retry", "fresh"];

function comingBack(phase: Phase, comeback: Comeback): Phase | undefined {
  if (WEIGHTS.indexOf(comeback) <= WEIGHTS.indexOf(phase.comeback)) return undefined;
  return phase.status === "pending" ? pending(comeback) : { ...phase, comeback };
}
