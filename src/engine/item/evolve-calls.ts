import type { CallId, ItemEvent, Stamped } from "../../protocol/events.js";
import { type Json, own, parseJson } from "../../protocol/json.js";
import { oversize } from "../../protocol/size.js";
import { callKey, fingerprint, type ItemState, type OpenCall, PAWL, sameAction, signatureOf } from "./state.js";

/** How a call's events change an item. */

type ResultEvent = Extract<ItemEvent, { type: "result_accepted" | "result_rejected" }>;

/** Enough for a cycle of 10 calls to come round 20 times. */
const RECENT_MAX = 200;

export function admit(item: ItemState, event: Stamped<Extract<ItemEvent, { type: "call_admitted" }>>): ItemState {
  const { agent, id, tool, args, at, irreversible = false, fronted = false } = event;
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
    fronted,
    overdue: false,
  };
  // An approval is for one use, and one for a transition was given on the files as they stood.
  const approved = item.approved.filter(
    (action) => !sameAction(action, { tool, args }) && !(tool === "edit" && "on" in action),
  );
  const slots = { ...item.slots, [tool]: (own(item.slots, tool) ?? 0) + 1 };
  return voidChecks({ ...item, seq, approved, slots, open: { ...item.open, [callKey(call)]: call } }, tool);
}

export function markOverdue(item: ItemState, id: CallId): ItemState {
  const call = item.open[callKey(id)];
  return call ? { ...item, open: { ...item.open, [callKey(id)]: { ...call, overdue: true } } } : item;
}

export function recordResult(before: ItemState, event: ResultEvent): ItemState {
  const { [callKey(event)]: call, ...open } = before.open;
  if (!call) return before;
  const harmless = event.type === "result_rejected" && (event.why === "error" || event.why === "not_run");
  if (event.type === "result_rejected" && call.irreversible && !harmless) return markOverdue(before, call);

  const result = parseResult(event.result);
  const signature = signatureOf(call.tool, call.args, result, event.type === "result_rejected" ? event.reason : null);
  const latest = { call: fingerprint(call.tool, call.args), signature, at: call.at };
  const edited = call.tool === "edit" && event.type === "result_accepted";
  const recent = edited ? [] : [...before.recent.slice(1 - RECENT_MAX), latest];
  const slots = harmless ? { ...before.slots, [call.tool]: (own(before.slots, call.tool) ?? 1) - 1 } : before.slots;
  const settled = { ...before, open, recent, slots };
  // Checks don't wait for an overdue call, so it may have changed files under them.
  const item = call.overdue ? voidChecks(settled, call.tool) : settled;
  return event.type === "result_accepted" ? addEvidence(item, call, result, signature) : item;
}

/** Text that is JSON is taken as JSON. A lone number too long to hold exactly stays text, as does JSON past the bounds. */
export function parseResult(result: Json): Json {
  if (typeof result !== "string" || oversize(result)) return result;
  const parsed = parseJson(result);
  if (parsed === undefined) return result;
  return typeof parsed === "number" && Math.abs(parsed) > Number.MAX_SAFE_INTEGER ? result : parsed;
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
    steps: item.steps + Number(call.agent === PAWL && call.visit === item.position.visit),
    ...(progress && { refusals: 0, stops: 0, wasted: 0 }),
  };
}

function voidChecks(item: ItemState, tool: string): ItemState {
  if (tool !== "edit" && tool !== "shell") return item;
  const ran = Object.fromEntries(Object.entries(item.ran).filter(([name]) => !own(item.runs, name)?.fragile));
  return { ...item, ran, stamp: item.stamp + 1 };
}
