import type { Usage } from "../../protocol/agent.js";
import {
  type AgentEvent,
  type Dispatch,
  type Entry,
  type HaltCode,
  type ItemStatus,
  type Lease,
  type Queue,
  type Site,
  UNDRIVEN,
} from "../../protocol/events.js";
import { own } from "../../protocol/json.js";
import { addSpend } from "../item/evolve.js";
import type { ChangesEvent } from "../item/evolve-changes.js";
import { hasEnded, NOTHING_SPENT, type Spend, type Spending } from "../item/state.js";

/** A run's counters and budgets. Its size doesn't grow with the batch. */
export interface RunState {
  counts: Record<ItemStatus | "total", number>;
  /** How many items, children included, are in each queue. */
  queues: Record<Queue, number>;
  /** Children planned and ended, over all plans. */
  tasks: { total: number; ended: number };
  /** The item that has the shared workspace to itself. */
  alone: string | null;
  dispatch: Dispatch;
  /** Set once it has been amended. */
  revision?: number;
  /** Where its workspace is now, if that was moved. */
  workspace?: string;
  /** Why the run has stopped handing out work, if it has. */
  halted: string | null;
  haltCode?: HaltCode;
  spent: Spend;
  /** By model, where a report names one. */
  models?: Readonly<Record<string, Usage>>;
  /** Spent since the budgets were last renewed. */
  budget: Spend;
  /** How the latest items came out, for the breaker. */
  marks: ReadonlyArray<"good" | "bad">;
  /** Rises whenever an item gets further, for better or worse. */
  moves: number;
  /** What would have been refused, in a run that is only observed. */
  flagged?: number;
  lastAt: number;
}

/** One context, and the lease that it holds. */
export interface AgentState {
  id: string;
  parent: string | null;
  lease: Lease | null;
  /** The model message under way, and the lease that it began under. */
  round: { id: string; lease: Lease | null } | null;
  /** How many messages it has begun. */
  rounds?: number;
  /** Items that it has been through, for its share. */
  worked: number;
  /** Items whose next attempt must go to another context. */
  failed: readonly string[];
  /** It has been told to end its turn, and gets no more work unless it asks. */
  dismissed: boolean;
  /** It has grown past the size at which contexts are renewed. */
  full: boolean;
  /** Its context is gone. */
  left: boolean;
  /** Calls made since it last held an item. */
  callsWithoutItem: number;
  /** The agent that it is, where that is not the run's own. */
  runs?: string;
  /** Set if a worker runs it. */
  site?: Site;
}

/** Any client can name a model. */
const MODELS_MAX = 50;

export const BREAKER = { bad: 5, of: 20 };

export const UNOPENED: RunState = {
  counts: { total: 0, pending: 0, active: 0, waiting: 0, done: 0, failed: 0, skipped: 0 },
  queues: { answered: 0, fresh: 0, started: 0, new: 0, paused: 0, active: 0, waiting: 0, delegated: 0, failed: 0 },
  tasks: { total: 0, ended: 0 },
  alone: null,
  dispatch: UNDRIVEN,
  halted: null,
  spent: NOTHING_SPENT,
  budget: NOTHING_SPENT,
  marks: [],
  moves: 0,
  lastAt: 0,
};

export function newAgent(id: string): AgentState {
  return {
    id,
    parent: null,
    lease: null,
    round: null,
    worked: 0,
    failed: [],
    dismissed: false,
    full: false,
    left: false,
    callsWithoutItem: 0,
  };
}

/** The events that leave a run's own state as it is. A new event must be given a case, or a place here. */
type Ignored =
  | "claimed"
  | "item_revised"
  | "item_erased"
  | "holds_changed"
  | "approval_expired"
  | "released"
  | "attempt_started"
  | "checkpoint_taken"
  | "files_left"
  | "files_found"
  | "files_kept"
  | "files_restored"
  | "rolled_back"
  | "files_rewound"
  | "worktree_opened"
  | "merge_began"
  | "merge_deferred"
  | "worktree_rebased"
  | "worktree_closed"
  | "staging_closed"
  | ChangesEvent["type"]
  | "commit_blocked"
  | "child_created"
  | "children_started"
  | "children_over"
  | "picked"
  | "step_done"
  | "snapshot_taken"
  | "round_began"
  | "call_reopened"
  | "outcome_overturned"
  | "call_overdue"
  | "result_rejected"
  | "result_unadmitted"
  | "check_errored"
  | "round_wasted"
  | "work_asked"
  | "work_failed"
  | "command_ran"
  | "judged"
  | "limit_exceeded"
  | "woken"
  | "person_acted"
  | "noted"
  | "used"
  | "agent_leased"
  | "agent_freed"
  | "agent_round"
  | "agent_dismissed"
  | "agent_full"
  | "agent_chosen"
  | "agent_placed"
  | "agent_lapsed"
  | "agent_left";

/** A run is the fold of all its events, the items' included. One that doesn't concern it returns the same object. */
export function evolveRun(run: RunState, { item, event }: Entry): RunState {
  switch (event.type) {
    case "clock_jumped":
      return item === null ? { ...run, lastAt: run.lastAt + event.ms } : run;
    case "run_opened":
      return {
        ...run,
        counts: { ...run.counts, total: event.total, pending: event.total },
        queues: { ...run.queues, new: event.total },
        dispatch: event.dispatch,
      };
    case "item_added": {
      const counts = { ...run.counts, total: run.counts.total + 1, pending: run.counts.pending + 1 };
      return { ...run, counts, queues: moved<Queue>(run.queues, [null, "new"]) };
    }
    case "run_resumed":
      return {
        ...run,
        dispatch: event.dispatch,
        halted: null,
        haltCode: undefined,
        budget: NOTHING_SPENT,
        marks: [],
        lastAt: event.at,
      };
    case "run_halted":
      return { ...(event.lost ? run : spend(run, event.at)), halted: event.reason, haltCode: event.code };
    case "run_amended":
      return { ...run, revision: event.revision };
    case "workspace_moved":
      return { ...run, workspace: event.workspace };
    case "run_detached": {
      const { runner } = run.dispatch;
      return { ...run, dispatch: { ...run.dispatch, runner: runner && { ...runner, pid: null } } };
    }
    case "item_moved": {
      const { key, queues, statuses, mark } = event;
      const freed = key === run.alone && statuses && hasEnded(statuses[1]);
      return {
        ...spend(run, event.at),
        counts: statuses ? moved<ItemStatus | "total">(run.counts, statuses) : run.counts,
        queues: moved(run.queues, queues),
        alone: freed ? null : event.alone ? key : run.alone,
        marks: mark ? [...run.marks.slice(1 - BREAKER.of), mark] : run.marks,
      };
    }
    case "delegated":
      return { ...run, tasks: { ...run.tasks, total: run.tasks.total + event.due } };
    case "children_ended":
      return { ...run, tasks: { ...run.tasks, ended: run.tasks.ended + event.keys.length } };
    case "run_used":
      return { ...spend(run, event.at, event), ...byModel(run, event) };
    case "context_ended":
      // The item's own limits bound how often these can happen.
      return event.stuck || event.overflowed ? { ...run, moves: run.moves + 1 } : run;
    case "call_admitted":
      return spend(run, event.at, { calls: 1 });
    case "refused":
    case "agent_refused":
      return event.observed ? { ...run, flagged: (run.flagged ?? 0) + 1 } : run;
    case "entered":
    case "attempt_failed":
    case "waiting":
    case "ended":
    case "result_accepted":
    case "call_reused":
      return { ...run, moves: run.moves + 1 };
    default:
      event.type satisfies Ignored;
      return run;
  }
}

export function evolveAgent(agent: AgentState, event: AgentEvent): AgentState {
  switch (event.type) {
    case "agent_leased":
      return { ...agent, lease: event.lease, parent: event.parent ?? null, left: false, callsWithoutItem: 0 };
    case "agent_freed": {
      const failed = event.failed && agent.lease ? [...agent.failed, agent.lease.item] : agent.failed;
      return { ...agent, lease: null, worked: agent.worked + Number(event.worked), failed };
    }
    case "agent_round":
      if (event.round === null) return { ...agent, round: null };
      return { ...agent, round: { id: event.round, lease: agent.lease }, rounds: (agent.rounds ?? 0) + 1 };
    case "agent_refused":
      return { ...agent, callsWithoutItem: agent.callsWithoutItem + 1 };
    case "agent_dismissed":
      return { ...agent, dismissed: event.dismissed };
    case "agent_full":
      return { ...agent, full: true };
    case "agent_chosen":
      return { ...agent, runs: event.runs };
    case "agent_placed":
      return { ...agent, site: event.site };
    case "agent_lapsed":
      return { ...agent, dismissed: true };
    case "agent_left":
      // If the id is used again, it is for a new context.
      return {
        ...newAgent(agent.id),
        parent: agent.parent,
        ...(agent.site && { site: agent.site }),
        dismissed: true,
        left: true,
      };
    default:
      throw new Error(`unhandled event: ${JSON.stringify(event satisfies never)}`);
  }
}

/** Time counts while any item is being worked on. */
export function minutesSince(run: RunState, now: number): number {
  return run.queues.active > 0 && !run.halted ? Math.max(0, now - run.lastAt) / 60_000 : 0;
}

export function unfinished({ counts }: RunState): number {
  return counts.pending + counts.active + counts.waiting;
}

/** Whether a runner is staying for new items and for answers. */
export function isFollowed({ dispatch, halted }: RunState): boolean {
  return dispatch.follow === true && Boolean(dispatch.runner?.pid) && !halted;
}

export function statusOf(run: RunState): "running" | "waiting" | "incomplete" | "finished" {
  if (unfinished(run) === 0) return "finished";
  if (run.halted) return "incomplete";
  const { answered, fresh, started, active } = run.queues;
  if (answered + fresh + started + active + (run.alone === null ? run.queues.new : 0) === 0) return "waiting";
  return run.dispatch.runner?.pid === null ? "incomplete" : "running";
}

function moved<Key extends string>(
  counts: Record<Key, number>,
  [from, to]: readonly [Key | null, Key | null],
): Record<Key, number> {
  const result = { ...counts };
  if (from) result[from]--;
  if (to) result[to]++;
  return result;
}

function spend(run: RunState, at: number, more: Spending = {}): RunState {
  const all = { minutes: minutesSince(run, at), ...more };
  return { ...run, spent: addSpend(run.spent, all), budget: addSpend(run.budget, all), lastAt: at };
}

function byModel(
  { models = {} }: RunState,
  { model, tokens, usd }: Usage & { model?: string },
): Pick<RunState, "models"> {
  if (model === undefined) return {};
  const name = Object.hasOwn(models, model) || Object.keys(models).length < MODELS_MAX ? model : "others";
  const before = own(models, name) ?? { tokens: 0, usd: 0 };
  return { models: { ...models, [name]: { tokens: before.tokens + tokens, usd: before.usd + usd } } };
}
