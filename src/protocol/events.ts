import type { Usage } from "./agent.js";
import type { Json, JsonObject } from "./json.js";

/** What the log holds. These shapes are a stored format: change one only with a migration. */

export const ITEM_STATUSES = ["pending", "active", "waiting", "done", "failed", "skipped"] as const;
export type ItemStatus = (typeof ITEM_STATUSES)[number];
export type Ending = "done" | "failed" | "skipped";

export interface Lease {
  item: string;
  number: number;
}

export interface CallId {
  agent: string;
  id: string;
}

/** What an approval covers. */
export type Action = { tool: string; args: JsonObject } | { on: string; from: string; data: Json };

export type Wait =
  | { kind: "pause"; text: string }
  | { kind: "question"; text: string }
  | { kind: "approval"; text: string; action: Action }
  | { kind: "unknown"; text: string; call: CallId };

export type PersonAct =
  | { act: "approve" | "reject" | "skip" | "retry" | "abort"; text?: string }
  | { act: "answer"; text: string }
  | { act: "resolve"; ran: boolean; result?: Json; text?: string };

export type CommandOutcome = { exit: number; stdout: string; stderr: string };

/** Why a result is not evidence. Only `error` and `not_run` show that the call had no effect. */
export type Rejection = "error" | "not_run" | "unknown" | "cut" | "expect" | "late";

export type ItemEvent =
  | { type: "claimed"; agent: string; lease: number }
  /** `lost`: the agent vanished at some unknown time before this. */
  | { type: "released"; lost?: boolean }
  | { type: "attempt_started"; attempt: number }
  /** `because`: the limit that led here. */
  | { type: "entered"; state: string; on?: string; data?: Json; approved?: Action; because?: string }
  | { type: "step_done" }
  | { type: "snapshot_taken"; check: string; files: Record<string, string> }
  | { type: "round_began"; agent: string; round: string }
  | ({ type: "call_admitted"; tool: string; args: JsonObject; irreversible?: boolean; fronted?: boolean } & CallId)
  | ({ type: "call_overdue" } & CallId)
  | ({ type: "result_accepted"; result: Json } & CallId)
  | ({ type: "result_rejected"; result: Json; why: Rejection; reason: string } & CallId)
  | ({ type: "result_unadmitted"; result: Json } & CallId)
  | {
      type: "refused";
      agent: string;
      round?: string;
      tried: { tool: string; args: JsonObject } | { on: string; data?: Json };
      cause: string;
      detail?: string;
      /** Whether it counts toward a limit. */
      counts: boolean;
    }
  | { type: "round_wasted"; agent: string }
  | { type: "work_asked"; work: string }
  | { type: "work_failed"; work: string; problem: string }
  /** `lasting`: run on entry, so later edits don't void it. */
  | ({ type: "command_ran"; work: string; as?: string; lasting?: boolean } & CommandOutcome)
  | { type: "judged"; work: string; met: boolean; reason: string }
  | { type: "limit_passed"; limit: string; scope: "state" | "item"; amount: number; renewed?: boolean }
  | { type: "attempt_failed"; reason: string; final: boolean }
  | { type: "waiting"; wait: Wait }
  | { type: "woken" }
  | ({ type: "person_acted"; by: string } & PersonAct)
  | { type: "noted"; text: string }
  | ({ type: "used" } & Usage)
  | { type: "ended"; status: Ending; output: JsonObject; reason: string | null };

/** How items are handed out. */
export interface Dispatch {
  /** Items for each context. 0 is no limit. */
  fresh: number;
  /** Hand out only the first so many. */
  upTo: number | null;
  /** How `pawl run` drives the agents, if it does. `pid` is null once that process has ended in order. */
  runner: { pid: number | null; launch: Launch } | null;
}

/** How a runner starts agents, kept so that `resume` can do the same. */
export interface Launch {
  /** `claude`, or PROVIDER/MODEL. */
  agent: string;
  bin?: string;
  args: string[];
  baseUrl?: string;
  /** Dollars for a million tokens. */
  price?: { input: number; output: number };
}

export type RunEvent =
  | { type: "run_opened"; total: number; dispatch: Dispatch }
  | { type: "run_resumed"; dispatch: Dispatch }
  | { type: "run_detached" }
  | { type: "run_halted"; reason: string; lost?: boolean }
  /** `mark` is what the breaker counts. */
  | { type: "item_moved"; key: string; from: ItemStatus; to: ItemStatus; mark?: "good" | "bad" }
  | ({ type: "run_used" } & Usage);

export type AgentEvent = { agent: string } & (
  | { type: "agent_leased"; lease: Lease | null; parent?: string }
  /** `worked`: it had been told of the item. `failed`: it must not make the next attempt. */
  | { type: "agent_freed"; worked: boolean; failed: boolean }
  | { type: "agent_round"; round: string | null }
  | { type: "agent_strayed"; cause: string }
  | { type: "agent_dismissed"; dismissed: boolean }
);

export type Stamped<E> = E & { at: number };

/** An event with the stream that it belongs to. */
export type Entry = { item: string; event: Stamped<ItemEvent> } | { item: null; event: Stamped<RunEvent | AgentEvent> };
