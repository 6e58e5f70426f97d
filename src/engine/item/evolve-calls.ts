import { PAWL } from "../../protocol/agent.js";
import type { CallId, ItemEvent, Stamped } from "../../protocol/events.js";
import { isNumber } from "../../protocol/exact-json.js";
import { type Json, own, parseJson } from "../../protocol/json.js";
import { oversize } from "../../protocol/size.js";
import { callKey, fingerprint, type ItemState, type OpenCall, sameAction, signatureOf, stepId } from "./state.js";

/** How a call's events change an item. */

type ResultEvent = Extract<ItemEvent, { type: "result_accepted" | "result_rejected" }>;

/** Enough for a cycle of 10 calls to come round 20 times. */
const RECENT_MAX = 200;

export function admit(item: ItemState, event: Stamped<Extract<ItemEvent, { type: "call_admitted" }>>): ItemState {
  const { agent, id, tool, args, at, irreversible = false, proxied = false, edits, touches, sleeps } = event;
  const seq = item.seq + 1;
  const call = {
    agent,
    id,
    tool,
    args,
    seq,
    at,
    attempt: item.attempt,
    visit: item.position.visit,
    irreversible,
    proxied,
    overdue: false,
    edits,
  };
  // An approval is for one use, and one for a transition was given on the files as they stood.
  const writes = tool === "edit" || edits !== undefined || touches;
  const approved = item.approved.filter((action) => !sameAction(action, { tool, args }) && !(writes && "on" in action));
  const open = { ...item.open, [callKey(call)]: call };
  const recent = sleeps ? [] : item.recent;
  return voidChecks({ ...item, seq, approved, slots: withSlots(item, call, 1), open, recent }, tool);
}

/** Remembers how an irreversible call is being closed. The first word on it stands. */
export function close(item: ItemState, id: CallId, ran: boolean, by?: string): ItemState {
  const call = item.open[callKey(id)];
  if (!call?.irreversible || item.closed[callKey(id)]?.call.seq === call.seq) return item;
  return { ...item, closed: { ...item.closed, [callKey(id)]: { call, ran, by } } };
}

/** Takes back how a call was closed: the evidence that a person supplied, or the slot that was freed. */
export function reopen(item: ItemState, id: CallId): ItemState {
  const { [callKey(id)]: entry, ...closed } = item.closed;
  if (!entry) return item;
  const { call, ran } = entry;
  const { [call.tool]: earlier = [], ...others } = item.position.calls;
  const kept = earlier.filter(({ seq }) => seq !== call.seq);
  return {
    ...item,
    closed,
    open: { ...item.open, [callKey(id)]: call },
    slots: ran ? item.slots : withSlots(item, call, 1),
    position: { ...item.position, calls: kept.length > 0 ? { ...others, [call.tool]: kept } : others },
  };
}

function withSlots({ slots }: ItemState, { tool, edits }: OpenCall, change: 1 | -1): ItemState["slots"] {
  const changed = { ...slots, [tool]: (own(slots, tool) ?? 0) + change };
  return edits ? { ...changed, edit: (own(slots, "edit") ?? 0) + change } : changed;
}

export function markOverdue(item: ItemState, id: CallId, more?: Pick<OpenCall, "said">): ItemState {
  const call = item.open[callKey(id)];
  return call ? { ...item, open: { ...item.open, [callKey(id)]: { ...call, ...more, overdue: true } } } : item;
}

export function recordResult(before: ItemState, event: ResultEvent): ItemState {
  const { [callKey(event)]: call, ...open } = before.open;
  if (!call) return before;
  const harmless = event.type === "result_rejected" && (event.why === "error" || event.why === "not_run");
  if (event.type === "result_rejected" && call.irreversible && !harmless)
    return markOverdue(before, call, { said: event.reason });

  const result = parseResult(event.result);
  const signature = signatureOf(call.tool, call.args, result, event.type === "result_rejected" ? event.reason : null);
  const latest = { call: fingerprint(call.tool, call.args), signature, at: call.at };
  const edited = call.tool === "edit" && event.type === "result_accepted";
  const recent = edited ? [] : [...before.recent.slice(1 - RECENT_MAX), latest];
  const slots = harmless ? withSlots(before, call, -1) : before.slots;
  const settled = { ...(harmless ? close(before, call, false) : before), open, recent, slots };
  // Checks don't wait for an overdue call, so it may have changed files under them.
  const item = call.overdue ? voidChecks(settled, call.tool) : settled;
  if (event.type !== "result_accepted") return item;
  const redirects = (call.edits ?? []).map((path) => ({ ...call, tool: "edit", args: { path }, irreversible: false }));
  return redirects.reduce(
    (state, edit) => addEvidence(state, edit, null, signatureOf(signature, edit.args)),
    addEvidence(item, call, result, signature),
  );
}

/** Text that is JSON is taken as JSON. A lone number too long for a double stays text, as does JSON past the bounds. */
export function parseResult(result: Json): Json {
  if (typeof result !== "string" || oversize(result)) return result;
  const parsed = parseJson(result);
  if (parsed === undefined) return result;
  return isNumber(parsed) && Math.abs(Number(parsed)) > Number.MAX_SAFE_INTEGER ? result : parsed;
}

function addEvidence(item: ItemState, call: OpenCall, result: Json, signature: number): ItemState {
  const { agent, id, tool, args, seq, attempt, irreversible } = call;
  const earlier = own(item.position.calls, tool) ?? [];
  const place = earlier.findLastIndex((other) => other.seq < seq) + 1;
  const list = earlier.toSpliced(place, 0, { agent, id, args, result, seq, signature, attempt, irreversible });
  const progress = !earlier.some((other) => other.signature === signature);
  return {
    ...item,
    position: { ...item.position, calls: { ...item.position.calls, [tool]: list } },
    checkError: null,
    steps:
      item.steps +
      Number(call.agent === PAWL && `${id} `.startsWith(`${stepId(item)} `) && call.visit === item.position.visit),
    ...(progress && { refusals: 0, stops: 0, wasted: 0 }),
  };
}

function voidChecks(item: ItemState, tool: string): ItemState {
  if (tool !== "edit" && tool !== "shell") return item;
  const ran = Object.fromEntries(Object.entries(item.ran).filter(([name]) => !own(item.runs, name)?.fragile));
  return { ...item, ran, stamp: item.stamp + 1 };
}
