import type { Usage } from "./agent.js";
import type { Json, JsonObject } from "./json.js";
import type { Price } from "./price.js";

/** What the log holds. These shapes are stored, so a renamed event or field needs an entry in event-versions.ts. */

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
  | { kind: "question"; text: string; repeat?: Repeat }
  | { kind: "approval"; text: string; action: Action; terms?: ApprovalTerm[] }
  | { kind: "unknown"; text: string; call: CallId };

/** What one approval check asks for, where some check asks for more than anybody's yes. */
export interface ApprovalTerm {
  rule: string;
  /** Users or groups. */
  by?: string[];
  count: number;
  /** When it expires. */
  until?: number;
  /** Its `else`. */
  state?: string;
}

/** A call that `once` holds back, and the record that does so. `ran`: the earlier call is known to have run. */
export interface Repeat {
  call: CallId & { tool: string; args: JsonObject; as?: string };
  record: { id: string; ran: boolean };
  /** The run and the item that made the earlier call. */
  origin: { id: string; key: string };
}

/**
 * What an admitted call takes from the ledger that all runs share. `id` is a hash of `name` and `values`, so it outlasts
 * their erasure. A `local` one counts only in its own run.
 */
export type Hold = { id: string; name: string; values: Json[]; local?: true } & (
  | { kind: "once"; tool: string; server: string }
  | { kind: "quota"; amount: string }
);

/** Who gives a command. Only a user, who has shown a token, has `groups`. */
export interface Actor {
  by: string;
  groups?: string[];
  /** Goes after the name in the record, as in "on the page". */
  via?: string;
}

export type PersonAct =
  | { act: "approve" | "reject" | "skip" | "abort"; text?: string }
  /** `from`: the state to go back to, with the files too unless `keepFiles`. `runs`: the agent that is to try. */
  | { act: "retry"; text?: string; from?: string; keepFiles?: boolean; runs?: string }
  | { act: "answer"; text: string }
  | { act: "resolve"; ran: boolean; result?: Json; text?: string };

/** The lists that an item can be on, each with the status of its items. Done and skipped items are on none. */
export const STATUS_IN = {
  answered: "pending",
  fresh: "pending",
  started: "pending",
  new: "pending",
  paused: "waiting",
  active: "active",
  waiting: "waiting",
  delegated: "active",
  failed: "failed",
} as const satisfies Record<string, ItemStatus>;
export type Queue = keyof typeof STATUS_IN;
export const QUEUES = Object.keys(STATUS_IN) as Queue[];

/** Where a child item comes from. */
export interface Origin {
  parent: string;
  /** The parent's state that made it. */
  state: string;
  procedure: string;
  depth: number;
  /** The outputs of the children that it depends on, by key. */
  needs: JsonObject;
  /** The worktree that its parent works in, if any. */
  folder: string | null;
  /** It is one of a `best_of`, so its files are merged only if it is picked. */
  candidate: boolean;
  /** It or an ancestor is a candidate, so its work may be thrown away. */
  speculative: boolean;
}

/** A child as its parent plans it. `key` is its own part of `parent/key`. */
export interface PlannedChild {
  key: string;
  data: JsonObject;
  needs: string[];
}

export interface ChildOutcome {
  status: Ending;
  output: JsonObject | null;
  reason: string | null;
  /** For a candidate: what it is picked by, and its files. */
  measure?: Json;
  files?: Change;
  /** Its final checks, where its files reach the workspace only through its parent's merge. */
  checks?: FinalCommand[];
  /** The files that its merge, or those of its own children, left behind. */
  leftOut?: Array<{ key: string; paths: string[] }>;
}

/** A check's command, with its templates filled. `stale`: files were edited after it last ran. */
export interface FinalCommand {
  run: string | string[];
  env: Record<string, string>;
  seconds: number;
  fails: boolean;
  stale: boolean;
}

/** What must hold on the merged files. If it doesn't, the item goes back to `state`, at its `enter` step `step`. */
export type FinalCheck = { state?: string; step?: number } & ({ transition: string } | { command: FinalCommand });

/** What a rollback did. */
export interface Undone {
  removed?: string[];
  reverted?: string[];
  restored?: string[];
  /** Files outside the checkpoint proper, such as ignored ones, that have changed and stay so. */
  differing?: string[];
  /** Files in which others' changes were kept. */
  spared?: string[];
}

/** Files that Pawl has put aside for `pawl restore`. `paths` may be only the first of `count`. */
export interface KeptCopy {
  copy: string;
  why: "rollback" | "ignored" | "attempt" | "merge" | "restore" | "put_back" | "uncommittable" | "check";
  paths: string[];
  count: number;
}

/** What a worktree changed, as two snapshots. */
export interface Change {
  id: string;
  base: string;
  tree: string;
}

/** A file that differs from how an attempt found it. Its lines are there only if the procedure reads `changes`. */
export type FileChange = { path: string; kind: "added" | "changed" | "deleted"; added?: string[]; removed?: string[] };

/** An attempt's files at one moment. `aside`: what no commit could hold, and was taken out before the checks. */
export interface Seen {
  tree: string;
  changes: FileChange[];
  aside?: string[];
}

export type CommandOutcome = { exit: number; stdout: string; stderr: string };

/** Why a result is not evidence. Only `error` and `not_run` show that the call had no effect. */
export type Rejection = "error" | "not_run" | "unknown" | "cut" | "expect" | "late";

/** What an agent tried to do. */
export type Tried = { tool: string; args: JsonObject } | { on: string; data?: Json };

export type ItemEvent =
  /** It has joined the batch after the run began. */
  | { type: "item_added"; data: JsonObject; by?: string }
  /** From here on it follows this revision of the procedure. */
  | { type: "item_revised"; revision: number }
  /**
   * The payloads of its earlier events, and its data, are gone. `inputs` is the hash of the batch without that data.
   * `rewritten` has the hash of each new body, by link, for events that had no payload apart from their body.
   */
  | { type: "item_erased"; by: string; inputs?: string; rewritten?: Record<string, string> }
  | { type: "claimed"; agent: string; lease: number }
  /** `lost`: the agent vanished at some unknown time before this. */
  | { type: "released"; lost?: boolean }
  /** `from`: the state that it goes back to, with the evidence from before that state's last entry. */
  | { type: "attempt_started"; attempt: number; from?: string }
  /** The next context must be a new one. This one may have been `stuck` on a refused call, or have `overflowed` its window. */
  | { type: "context_ended"; stuck?: true; overflowed?: true }
  /** `tree` is null if the files could not be kept. */
  | { type: "checkpoint_taken"; state: string; tree: string | null }
  /** The shared workspace as the item left it. */
  | { type: "files_left"; tree: string }
  /** Work on it goes on, and what changed in the shared workspace while it rested has been noted. */
  | { type: "files_found" }
  | ({ type: "files_kept" } & KeptCopy)
  | { type: "files_restored"; by: string; copy: string; paths: string[] }
  | ({ type: "rolled_back"; state: string } & Undone)
  /** `retry --from` has taken its changes back. */
  | ({ type: "files_rewound"; state: string } & Undone)
  /** `staging`: it holds the files of a `best_of` winner while they are checked again. */
  | { type: "worktree_opened"; id: string; base: string; staging?: boolean; branch?: string }
  /** What `changes` is measured from, for an item that has no worktree of its own. */
  | { type: "baseline_taken"; tree: string }
  | ({ type: "files_seen" } & Seen)
  /** `tree` has them as the agent had left them. */
  | { type: "files_put_back"; paths: string[]; tree: string }
  /** Its change has joined the branch's queue, and its worktree is now `tree`, on top of `base`. */
  | { type: "commit_queued"; base: string; tree: string; moved: string[]; hashes?: Record<string, string | null> }
  /** `base` won't be the branch's tip after all, so the change joins the queue again. */
  | { type: "commit_requeued" }
  /** It goes back to the agent, with its worktree at `tree`. */
  | { type: "commit_refused"; why: "check" | "conflict" | "hook"; tree: string }
  /** Something that only a person can mend keeps the commit from being made. */
  | { type: "commit_blocked"; reason: string }
  | { type: "committed"; branch: string; commit: string }
  | { type: "merge_began" }
  /** Other work has landed in the paths `moved`, so `checks` must pass on the merged files first. */
  | { type: "merge_deferred"; moved: string[]; checks: FinalCheck[] }
  /** `hashes`: the files that are now as others left them, for `unchanged`. */
  | { type: "worktree_rebased"; base: string; hashes?: Record<string, string | null> }
  /** No merge takes ignored files. Those `leftOut` are kept, and those `dropped`, such as caches, are not. */
  | { type: "worktree_closed"; tree: string; leftOut?: string[]; dropped?: string[] }
  | { type: "staging_closed" }
  | { type: "child_created"; origin: Origin; data: JsonObject }
  /** `serial`: the children run one at a time. `due`: how many are not done already. */
  | { type: "delegated"; kind: "each" | "best_of"; children: PlannedChild[]; serial: boolean; due: number }
  | { type: "children_started"; keys: string[] }
  | ({ type: "children_ended"; keys: string[] } & ChildOutcome)
  | { type: "children_over" }
  | { type: "picked"; key: string | null; reason: string }
  | {
      type: "entered";
      state: string;
      on?: string;
      data?: Json;
      approved?: Action;
      /** The limit or the failure that led here. */
      because?: string;
      /** The check or the step whose `else` led here. */
      rule?: string;
      /** The transition, where another has the same `on` and `to`. */
      via?: string;
      /** It was sent back from its merge, and goes on at this `enter` step with its evidence. */
      back?: { step: number; detail?: string };
    }
  | { type: "step_done" }
  | { type: "snapshot_taken"; check: string; files: Record<string, string> }
  | { type: "round_began"; agent: string; round: string }
  | ({
      type: "call_admitted";
      tool: string;
      args: JsonObject;
      irreversible?: boolean;
      proxied?: boolean;
      /** The files that a shell call redirects into. Each is an edit. */
      edits?: string[];
      /** It runs a command that is known to change files, such as `sed -i`. */
      touches?: boolean;
      /** The agent has asked for time to pass, so what it repeats next is polling. */
      sleeps?: boolean;
      /** It is an `enter` command, whose outcome is kept under this name. */
      as?: string;
    } & CallId)
  /**
   * The call is `open` until it is known whether it ran. `since` is the latest time at which it is known that it may have
   * taken effect, which a quota's window runs from. `before` is what that was, if the ledger has these holds already.
   */
  | ({
      type: "holds_changed";
      holds: Hold[];
      since: number;
      before?: number;
      status: "open" | "ran" | "freed";
    } & CallId)
  /** `once` has kept a call from running again, and the earlier result is evidence. `origin` is its run and item. */
  | ({ type: "call_reused"; result: Json; origin?: { id: string; key: string } } & Repeat["call"])
  /** An answer has come for an irreversible call that was closed without it. The answer follows. */
  | ({ type: "call_reopened" } & CallId)
  /** That answer goes against how the call was closed. `text` is for a person. */
  | ({ type: "outcome_overturned"; text: string } & CallId)
  | ({ type: "call_overdue" } & CallId)
  | ({ type: "result_accepted"; result: Json } & CallId)
  | ({ type: "result_rejected"; result: Json; why: Rejection; reason: string; rule?: string } & CallId)
  | ({ type: "result_unadmitted"; result: Json } & CallId)
  | {
      type: "refused";
      agent: string;
      round?: string;
      tried: Tried;
      /** One of the engine's `CauseCode`s. Events of version 1 have no codes. */
      code?: string;
      cause: string;
      /** The rule's place in the procedure, such as `tools.refund.require.0`, where one rule is the cause. */
      rule?: string;
      /** The run is only observed, so it went ahead. */
      observed?: true;
      detail?: string;
      /** For a stop: the message with which the agent tried to end its turn. */
      said?: string;
      /** Whether it counts toward a limit. */
      counts: boolean;
    }
  /** A guard of an automatic transition could not be evaluated. */
  | { type: "check_errored"; rule?: string; problem: string }
  | { type: "round_wasted"; agent: string }
  | { type: "work_asked"; kind?: "judge"; work: string }
  | { type: "work_failed"; work: string; problem: string }
  /** `lasting`: run on entry, so later edits don't void it. */
  | ({ type: "command_ran"; work: string; as?: string; lasting?: boolean } & CommandOutcome)
  | { type: "judged"; work: string; met: boolean; reason: string }
  | { type: "limit_exceeded"; limit: string; scope: "state" | "item"; amount: number; renewed?: boolean }
  | { type: "attempt_failed"; code?: string; reason: string; final: boolean }
  | { type: "waiting"; wait: Wait }
  | { type: "woken" }
  /** `wait`: the id of the wait that this answers. `partial`: it meets these approval terms, and more people must agree. */
  | ({ type: "person_acted"; by: string; wait?: string; partial?: Array<{ rule: string }> } & PersonAct)
  | { type: "approval_expired" }
  | { type: "noted"; text: string }
  | ClockJumped
  /** `waited`: seconds to come that the provider has asked for, and that are not working time. `said`: the model's words. */
  | ({ type: "used"; waited?: number; said?: string } & Usage)
  | { type: "ended"; status: Ending; output: JsonObject; reason: string | null };

/** How items are handed out. */
export interface Dispatch {
  /** Items for each context. 0 is no limit. */
  fresh: number;
  /** Hand out only the first so many. */
  upTo: number | null;
  /** A context that grows past this many tokens is renewed. */
  contextTokens?: number;
  /** The runner stays for new items and for answers. */
  follow?: boolean;
  /** How `pawl run` drives the agents, if it does. `pid` is null once that process has ended in order. */
  runner: { pid: number | null; launch: Launch } | null;
}

/** For a run whose agent Pawl doesn't start. */
export const UNDRIVEN: Dispatch = { fresh: 0, upTo: null, runner: null };

export type Effort = "none" | "low" | "medium" | "high";

/** How a runner starts agents, kept so that `resume` can do the same. */
export interface Launch {
  /** HOST, HOST:MODEL or PROVIDER/MODEL. */
  agent: string;
  /** The agent for an item's later attempts, and for one that has been stuck. */
  escalate?: string;
  /** False if the built-in agent is to leave its model every choice. */
  steer?: false;
  /** How hard the built-in agent's models are to think. */
  effort?: Effort;
  /** Set if its models take images, though their provider doesn't say so. */
  images?: true;
  bin?: string;
  args: string[];
  /** How many contexts work at once. */
  jobs: number;
  baseUrl?: string;
  price?: Price;
  /** Set if workers start the agents. */
  fleet?: FleetConfig;
}

/** How a run is spread over many machines. */
export interface FleetConfig {
  /** Temporal's address, and the task queue that the workers poll. */
  temporal: string;
  queue: string;
  /** Where the coordinator listens. Port 0 is any. */
  host: string;
  port: number;
  /** Where workers are sent, if not there. */
  advertise?: string;
  leaseSeconds: number;
  /** How many contexts may work at once, over all workers. */
  agentsMax?: number;
}

/** The worker that runs a context, and where on its machine the run's folders and the procedure's files are. */
export interface Site {
  worker: string;
  workspace: string;
  home: string;
  worktrees: string;
  sources: string[];
}

/** Why a run has stopped. `fruitless`: its agent got nowhere, with no fault of the host or the provider. */
export type HaltCode = "limit" | "breaker" | "aborted" | "runner_lost" | "fruitless" | "commit" | "detached";

/** Why an agent's request reached no item. */
export type ItemlessCode =
  "halted" | "no_item" | "none_left" | "lease_lost" | "item_ended" | "not_admitted" | "no_tool";

/** A procedure's text, with the files that it includes. */
export interface ProcedureSource {
  name: string;
  text: string;
  includes: Record<string, string>;
  flags?: SourceFlags;
}

/** What the command line sets, over the procedure's own keys. */
export interface SourceFlags {
  commit?: { branch?: string; message?: string };
  setup?: string;
  /** The column that names an item. */
  key?: string;
}

/** The part of a run's definition that an amendment replaces. */
export interface Revision {
  source: ProcedureSource;
  /** The procedure's folder, where its servers start. */
  directory: string;
  /** The real paths of the procedure's files. */
  sources: string[];
  params: JsonObject;
  /** The full names of the servers' tools. */
  catalog: string[];
}

export type RunEvent =
  | { type: "run_opened"; total: number; dispatch: Dispatch }
  | { type: "run_resumed"; dispatch: Dispatch }
  | { type: "run_detached" }
  | { type: "run_amended"; by: string; revision: number; definition: Revision }
  | { type: "workspace_moved"; workspace: string }
  | ClockJumped
  | { type: "run_halted"; code?: HaltCode; reason: string; lost?: boolean }
  /** Only an item of the batch has `statuses`. `mark` is what the breaker counts. `alone`: it takes the workspace. */
  | {
      type: "item_moved";
      key: string;
      queues: [Queue | null, Queue | null];
      statuses?: [ItemStatus, ItemStatus];
      mark?: "good" | "bad";
      alone?: boolean;
    }
  | ({ type: "run_used"; model?: string } & Usage);

export type AgentEvent = { agent: string } & (
  | { type: "agent_leased"; lease: Lease | null; parent?: string }
  /** `worked`: it had been told of the item. `failed`: it must not make the next attempt. */
  | { type: "agent_freed"; worked: boolean; failed: boolean }
  | { type: "agent_round"; round: string | null }
  /** `observed`: the run is only observed, so this went ahead. */
  | { type: "agent_refused"; code?: ItemlessCode; key?: string; cause: string; observed?: Tried }
  /** `spent`: it was told to end before its closing message. */
  | { type: "agent_dismissed"; dismissed: boolean; spent?: true }
  | { type: "agent_full" }
  /** The context is to be this agent. Without `runs` it is the run's own. */
  | { type: "agent_chosen"; runs?: string }
  | { type: "agent_placed"; site: Site }
  /** Its worker fell silent. `item`: what it held. */
  | { type: "agent_lapsed"; item: string | null }
  | { type: "agent_left" }
);

export type Stamped<E> = E & { at: number };

/** An event with the stream that it belongs to. */
export type Entry = { item: string; event: Stamped<ItemEvent> } | { item: null; event: Stamped<RunEvent | AgentEvent> };

/** The wall clock has moved by this much with no time passing. The run records it, and so does each item under way. */
type ClockJumped = { type: "clock_jumped"; ms: number };

/** Node 20 makes a new hidden class for every `{ ...event, at }`, which slows all the code that then reads the event. */
export function stamped<Event extends object>(event: Event, at: number): Event & { at: number } {
  return Object.assign({}, event, { at });
}
