import { converses } from "../../procedure/family.js";
import type { AgentRequest } from "../../protocol/agent.js";
import type { ItemlessCode, Tried } from "../../protocol/events.js";
import { isPawlTool } from "../../protocol/tools.js";
import type { CheckFailure } from "../item/failure.js";
import type { Verdict } from "../item/refuse.js";
import { type ItemState, isIdle } from "../item/state.js";
import { steeringOf } from "../item/steering.js";
import { instructions, itemless } from "../messages/notices.js";
import { nameOf } from "../messages/refusal.js";
import type { Progress } from "../step.js";
import { nextFor } from "./queue.js";
import type { Transaction } from "./transaction.js";

/** Decides an agent's request: by its lease and its round here, and by the item's own rules after that. */

type Request<Route extends AgentRequest["route"]> = AgentRequest & { route: Route };

const SPILLED: CheckFailure = {
  kind: "false",
  code: "old_round",
  cause: "it was sent in a message that began before this item was handed to you",
  next: "start on this item in a new message",
};
const NOT_FOR_SUBAGENTS: CheckFailure = {
  kind: "false",
  code: "subagent",
  cause: "a subagent can't do that",
  next: "report back to the agent that started you",
};

export function decideRequest(tx: Transaction, request: AgentRequest, progress: Progress): Verdict {
  const { agent } = request;
  tx.holdToBudgets();
  switch (request.route) {
    case "brief":
      // A runner starts a new context for more work, and would lose track of an old one that helped itself.
      if (tx.agent(agent).dismissed && !tx.run.dispatch.runner)
        tx.emit({ type: "agent_dismissed", agent, dismissed: false });
      return { ok: true, guide: true };
    case "position":
      return position(tx, request);
    case "before":
      return isPawlTool(request.tool) ? { ok: true } : before(tx, request, progress);
    case "after":
      return after(tx, request, progress);
    case "advance": {
      const { on, data, round } = request;
      return asHolder(tx, request, { on, data }, ({ key }) =>
        tx.dispatch(key, { type: "advance", agent, round, on, data }),
      );
    }
    case "ask":
    case "note": {
      const { route, text } = request;
      return asHolder(tx, request, { tool: `pawl_${route}`, args: { text } }, ({ key }) => {
        tx.dispatch(key, { type: route, text });
        return { ok: true, text: route === "note" ? "Noted." : undefined };
      });
    }
    case "stop":
      return stop(tx, request);
    case "leave":
      return leave(tx, request);
    case "end_round":
      return endRound(tx, request);
    case "usage":
      return usage(tx, request);
  }
}

function position(tx: Transaction, request: Request<"position">): Verdict {
  const item = tx.heldBy(request.agent);
  const steers = request.tools && item?.status === "active" && !tx.config.bare && !tx.config.observe;
  return {
    ok: true,
    text: request.instructions ? instructions(tx.config.procedure) : undefined,
    steering: steers ? steeringOf(tx.view(item), request.tools ?? []) : undefined,
  };
}

function before(tx: Transaction, request: Request<"before">, progress: Progress): Verdict {
  return asHolder(tx, request, { tool: request.tool, args: request.args }, ({ key }) => {
    tx.holdToBudgets({ calls: 1 });
    if (tx.run.halted) return refuseWithoutItem(tx, request.agent, request, "halted");
    const verdict = tx.dispatch(key, { type: "call", ...request });
    if (verdict.ok) progress.admitted = key;
    return verdict;
  });
}

/** A result goes to the item that admitted the call, whoever holds it now. */
function after(tx: Transaction, request: Request<"after">, progress: Progress): Verdict {
  const key = request.item ?? tx.repository.admittedIn(request) ?? tx.heldBy(request.agent)?.key;
  if (key === undefined)
    return refuseWithoutItem(tx, request.agent, { tool: "a result", args: {} }, "not_admitted", request.id);
  const verdict = tx.dispatch(key, { type: "result", ...request });
  return key === progress.seen?.item ? verdict : { ...verdict, guide: false };
}

/** Runs `action` on the agent's item, if its lease is good and its round is that item's. */
function asHolder(
  tx: Transaction,
  { agent, round, route }: AgentRequest,
  tried: Tried,
  action: (item: ItemState) => Verdict,
): Verdict {
  if (tx.run.halted) return refuseWithoutItem(tx, agent, tried, "halted");
  const item = ready(tx, agent);
  const state = tx.agent(agent);
  if (!item) return refuseWithoutItem(tx, agent, tried, state.lease ? "lease_lost" : "no_item", state.lease?.item);
  const began = round !== undefined && state.round?.id === round ? state.round.lease : state.lease;
  const spilled = began?.item !== item.key || began.number !== item.lease;
  const barred = state.parent !== null && (route === "advance" || route === "ask");
  if (!spilled && !barred) return action(item);
  // The new item's attempt is not to blame for the old one's message.
  return tx.dispatch(item.key, {
    type: "refuse",
    agent,
    round,
    tried,
    failed: spilled ? SPILLED : NOT_FOR_SUBAGENTS,
    forgiven: spilled,
  });
}

function ready(tx: Transaction, agent: string): ItemState | undefined {
  const held = tx.heldBy(agent);
  if (held) tx.dispatch(held.key, { type: "ready" });
  return tx.heldBy(agent);
}

function refuseWithoutItem(tx: Transaction, agent: string, tried: Tried, code: ItemlessCode, name?: string): Verdict {
  const cause = itemless(code, name);
  tx.emit({ type: "agent_refused", agent, code, cause: `${nameOf(tried)}: ${cause}` });
  return { ok: false, text: `Pawl refused ${nameOf(tried)}: ${cause}.`, guide: true };
}

function stop(tx: Transaction, { agent, text }: Request<"stop">): Verdict {
  const { parent, dismissed, round } = tx.agent(agent);
  if (round) tx.emit({ type: "agent_round", agent, round: null });
  if (parent !== null || tx.run.halted || (dismissed && !tx.heldBy(agent))) return { ok: true, dismiss: true };
  const item = ready(tx, agent);
  const verdict = item ? tx.dispatch(item.key, { type: "stop", agent, text }) : { ok: true };
  if (verdict.dismiss) tx.emit({ type: "agent_dismissed", agent, dismissed: true });
  return verdict;
}

function leave(tx: Transaction, { agent, interrupted, rejected, text = "" }: Request<"leave">): Verdict {
  const held = tx.heldBy(agent);
  const { parent, worked, rounds = 0 } = tx.agent(agent);
  if (held && parent !== null) tx.dispatch(held.key, { type: "round_end", agent, wasted: false });
  else if (held && rejected)
    tx.dispatch(held.key, { type: "rejected", why: rejected, text, first: worked + rounds === 0 });
  else if (held) tx.dispatch(held.key, { type: "leave", how: interrupted || tx.run.halted ? "interrupted" : "ended" });
  tx.emit({ type: "agent_left", agent });
  return { ok: true, dismiss: true };
}

function endRound(tx: Transaction, { agent, renews }: Request<"end_round">): Verdict {
  const held = tx.heldBy(agent);
  const { round } = tx.agent(agent);
  const mine = held && round?.lease?.item === held.key && round.lease.number === held.lease;
  if (held && !tx.run.halted)
    tx.dispatch(held.key, { type: "round_end", agent, wasted: !round || (Boolean(mine) && isIdle(held, agent)) });
  else if (!round) tx.emit({ type: "agent_refused", agent, code: "no_tool", cause: itemless("no_tool") });
  if (round) tx.emit({ type: "agent_round", agent, round: null });
  // Between two messages nothing is under way, so a context can be left for a new one.
  const item = tx.heldBy(agent);
  if (item?.inState.stuck && item.holder === agent && isReplaceable(tx, renews))
    tx.dispatch(item.key, { type: "leave", how: "stuck" });
  else if (item && tx.agent(agent).full) tx.dispatch(item.key, { type: "leave", how: "outgrown" });
  else if (isSpent(tx, agent)) tx.emit({ type: "agent_dismissed", agent, dismissed: true, spent: true });
  else return { ok: true };
  return { ok: true, halt: true };
}

/** A new context would lack what a person has said to this one. */
function isReplaceable({ run, config }: Transaction, renews = false): boolean {
  return !config.bare && (run.dispatch.runner !== null || (renews && !converses(config.procedure)));
}

/** Nobody reads the closing message of a runner's context, so one that has no more work is not asked for it. */
function isSpent(tx: Transaction, agent: string): boolean {
  const state = tx.agent(agent);
  if (!tx.run.dispatch.runner || tx.config.observe || state.parent !== null || state.lease !== null) return false;
  return state.worked > 0 && nextFor(tx, state, false) === undefined;
}

function usage(tx: Transaction, { agent, tokens, usd, context = 0, waited, model, said }: Request<"usage">): Verdict {
  const held = tx.heldBy(agent);
  if (held) tx.dispatch(held.key, { type: "usage", tokens, usd, waited, said });
  if (tokens > 0 || usd > 0) tx.emit({ type: "run_used", tokens, usd, ...(model && { model }) });
  if (context > (tx.run.dispatch.contextTokens || Infinity) && !tx.agent(agent).full)
    tx.emit({ type: "agent_full", agent });
  tx.holdToBudgets();
  return { ok: true };
}
