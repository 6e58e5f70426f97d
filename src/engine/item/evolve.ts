import type { ItemEvent, Stamped } from "../../protocol/events.js";
import { own, parseJson } from "../../protocol/json.js";
import { oversize } from "../../protocol/size.js";
import { admit, close, markOverdue, recordResult, reopen } from "./evolve-calls.js";
import { evolveFamily } from "./evolve-family.js";
import { edited, evolveWorktree, leaveState } from "./evolve-files.js";
import { rollBack, startAttempt } from "./evolve-rewind.js";
import { fingerprint, type ItemState, NOTHING_SPENT, roundKey, type Spend, sameAction } from "./state.js";

type Event<Type extends ItemEvent["type"]> = Extract<ItemEvent, { type: Type }>;

/** An item is the fold of its events. This reads no procedure, so a log means the same under any later engine. */
export function evolve(before: ItemState, event: Stamped<ItemEvent>): ItemState {
  if (event.type === "clock_jumped") return { ...before, lastAt: before.lastAt + event.ms };
  const working = before.status === "active" && before.holder !== null && !(event.type === "released" && event.lost);
  const minutes = working ? Math.max(0, event.at - before.lastAt) / 60_000 : 0;
  const item = { ...before, lastAt: event.at, spent: minutes > 0 ? spend(before, { minutes }) : before.spent };
  switch (event.type) {
    case "claimed":
      return {
        ...item,
        status: "active",
        holder: event.agent,
        lastHolder: event.agent,
        wantsFresh: false,
        left: null,
        rested: item.attempt > 0 || item.origin !== null,
        lease: event.lease,
        wait: null,
        answered: false,
        rounds: {},
      };
    case "released":
      return { ...item, holder: null, status: item.status === "active" ? "pending" : item.status };
    case "attempt_started":
      return startAttempt(item, event.attempt, event.from);
    case "context_ended":
      return { ...item, wantsFresh: true };
    case "checkpoint_taken":
      return {
        ...item,
        checkpoints: { ...item.checkpoints, [event.state]: { visit: item.position.visit, tree: event.tree } },
      };
    case "files_left":
      return { ...item, left: event.tree };
    case "rolled_back":
      return { ...edited(rollBack(item, event.state), false), undone: event };
    case "files_found":
      return { ...item, rested: false };
    case "worktree_opened":
    case "merge_began":
    case "merge_deferred":
    case "worktree_rebased":
    case "worktree_closed":
    case "staging_closed":
      return evolveWorktree(item, event);
    case "child_created":
    case "delegated":
    case "children_started":
    case "children_ended":
    case "children_over":
    case "picked":
      return evolveFamily(item, event);
    case "entered":
      return enter(leaveState(item, event), event);
    case "step_done":
      return { ...item, steps: item.steps + 1, merging: false };
    case "snapshot_taken":
      return { ...item, snapshots: { ...item.snapshots, [event.check]: event.files } };
    case "round_began": {
      const number = (own(item.rounds, event.agent)?.number ?? 0) + 1;
      return {
        ...item,
        rounds: { ...item.rounds, [event.agent]: { id: event.round, number, position: item.position, seq: item.seq } },
      };
    }
    case "call_admitted":
      return admit({ ...(mayEdit(item, event) ? edited(item) : item), spent: spend(item, { calls: 1 }) }, event);
    case "call_overdue":
      return markOverdue(item, event);
    case "call_reopened":
      return reopen(item, event);
    case "outcome_overturned":
      return remember({ ...item, overturned: [...item.overturned, event.text] }, "person", event.text);
    case "check_errored":
      return { ...item, checkError: event.problem };
    case "result_accepted":
    case "result_rejected":
      return recordResult(item, event);
    case "refused":
      return refuse(item, event);
    case "round_wasted":
      return { ...item, wasted: item.wasted + 1 };
    case "command_ran":
      return keepOutcome(event.lasting ? edited(item, false) : item, event);
    case "limit_exceeded":
      return event.renewed ? renew(item, event.limit) : item;
    case "attempt_failed": {
      const text = [`Attempt ${item.attempt} failed: ${event.reason}`, item.lastDetail].filter(Boolean).join("\n");
      return {
        ...remember(item, "failure", text),
        failure: { reason: event.reason, final: event.final },
        merging: false,
        staging: null,
        retriesSpent: item.retriesSpent + 1,
      };
    }
    case "waiting":
      return {
        ...item,
        status: "waiting",
        wait: event.wait,
        asked: { number: (item.asked?.number ?? 0) + 1, at: event.at, position: item.position },
        holder: event.wait.kind === "pause" ? item.holder : null,
      };
    case "woken":
      return { ...item, status: item.holder ? "active" : "pending", wait: null, rested: true };
    case "person_acted":
      return personActed(item, event);
    case "noted":
      return remember(item, "note", event.text);
    case "used":
      return {
        ...item,
        spent: spend(item, { tokens: event.tokens, usd: event.usd, minutes: -(event.waited ?? 0) / 60 }),
      };
    case "ended":
      return {
        ...item,
        status: event.status,
        output: event.output,
        reason: event.reason,
        holder: null,
        wait: null,
        merging: false,
      };
    case "files_kept":
    case "files_restored":
    case "files_rewound":
    case "result_unadmitted":
    case "work_asked":
    case "work_failed":
    case "judged":
      return item;
    default:
      throw new Error(`unhandled event: ${JSON.stringify(event satisfies never)}`);
  }
}

export function addSpend(total: Spend, more: Partial<Spend>): Spend {
  const { calls = 0, minutes = 0, tokens = 0, usd = 0 } = more;
  return {
    calls: total.calls + calls,
    minutes: total.minutes + minutes,
    tokens: total.tokens + tokens,
    usd: total.usd + usd,
  };
}

function spend({ spent }: ItemState, more: Partial<Spend>): ItemState["spent"] {
  return { item: addSpend(spent.item, more), state: addSpend(spent.state, more) };
}

function remember(item: ItemState, kind: ItemState["history"][number]["kind"], text: string): ItemState {
  return { ...item, history: [...item.history, { kind, text }] };
}

/** Only work that is merged later is watched for edits. A server's tool may write files too. */
function mayEdit({ worktree, origin }: ItemState, { tool, irreversible }: Event<"call_admitted">): boolean {
  if (!worktree && !origin) return false;
  return tool === "edit" || tool === "shell" || !(irreversible || tool === "read" || tool === "search");
}

function enter(item: ItemState, { state, on, data, approved, because, back }: Event<"entered">): ItemState {
  const visit = item.seq + 1;
  const { position } = item;
  return {
    ...item,
    seq: visit,
    stamp: item.stamp + 1,
    position: {
      ...position,
      state,
      visit,
      entered: back ? position.entered : { ...position.entered, [state]: visit },
      data: on === undefined ? position.data : { ...position.data, [on]: data ?? {} },
    },
    steps: back?.step ?? 0,
    diverted: back ? null : (because ?? null),
    undone: null,
    merging: false,
    visits: { ...item.visits, [state]: (own(item.visits, state) ?? 0) + 1 },
    spent: { ...item.spent, state: NOTHING_SPENT },
    refusals: 0,
    stops: 0,
    wasted: 0,
    lastRefusal: null,
    checkError: null,
    recent: [],
    approved: approved ? item.approved.filter((action) => !sameAction(action, approved)) : item.approved,
  };
}

function refuse(
  item: ItemState,
  { agent, round, tried, cause, detail, counts, observed }: Event<"refused">,
): ItemState {
  const key = round === undefined ? undefined : roundKey(item, agent, round);
  const inRound = key !== undefined && key === item.lastRefusal?.round ? item.lastRefusal.inRound + 1 : 1;
  const counter = "on" in tried && tried.on === "stop" ? "stops" : "refusals";
  return {
    ...item,
    [counter]: item[counter] + Number(counts),
    flagged: item.flagged + Number(observed ?? false),
    lastRefusal: { cause, round: key, inRound },
    lastDetail: detail ?? item.lastDetail,
  };
}

function keepOutcome(item: ItemState, { as, lasting, exit, stdout, stderr }: Event<"command_ran">): ItemState {
  if (as === undefined) return item;
  const ran = {
    ...item.ran,
    [as]: { exit, stdout, stderr, json: (oversize(stdout) ? null : parseJson(stdout)) ?? null },
  };
  return { ...item, ran, runs: { ...item.runs, [as]: { seq: item.seq, fragile: !lasting } } };
}

function renew(item: ItemState, limit: string): ItemState {
  return {
    ...item,
    renewed: [...item.renewed, limit],
    spent: { ...item.spent, item: { ...item.spent.item, [limit]: 0 } },
  };
}

function personActed(item: ItemState, event: Event<"person_acted">): ItemState {
  const { wait } = item;
  const said = event.text ? ` They said: ${event.text}` : "";
  // A person's word is a new start, so the counters that lead to asking begin again.
  const afresh = { ...item, answered: true, refusals: 0, stops: 0, wasted: 0, recent: [] };
  const renewed = { ...afresh, visits: {}, renewed: [], spent: { item: NOTHING_SPENT, state: NOTHING_SPENT } };
  switch (event.act) {
    case "approve":
      if (wait?.kind !== "approval") return item;
      return remember(
        {
          ...afresh,
          approved: [...item.approved.filter((action) => !sameAction(action, wait.action)), wait.action],
          shown: { ...item.shown, [fingerprint(wait.action)]: item.asked?.position ?? item.position },
        },
        "person",
        `A person approved: ${wait.text}${said}`,
      );
    case "reject":
      if (wait?.kind !== "approval") return item;
      return remember(
        {
          ...afresh,
          approved: item.approved.filter((action) => !sameAction(action, wait.action)),
          rejected: [...item.rejected, { action: wait.action, text: event.text }],
        },
        "person",
        `A person rejected: ${wait.text}${said}`,
      );
    case "answer":
      return remember(
        renewed,
        "person",
        `${wait?.text ? `Asked: ${wait.text}\n` : ""}A person answered: ${event.text}`,
      );
    case "resolve":
      return remember(
        wait?.kind === "unknown" ? close(afresh, wait.call, event.ran, event.by) : afresh,
        "person",
        `${wait?.text} A person found that it ${event.ran ? "did" : "did not"} take effect.${said}`,
      );
    case "retry": {
      const failure = {
        reason: "a person asked for another attempt",
        final: false,
        from: event.from,
        keepFiles: event.keepFiles,
      };
      const reopened = { ...renewed, status: "pending" as const, holder: null, wait: null, output: null, reason: null };
      return remember(
        { ...reopened, failure, retriesSpent: 0, rejected: [] },
        "person",
        `A person asked for another attempt.${said}`,
      );
    }
    case "skip":
    case "abort":
      return item;
  }
}
