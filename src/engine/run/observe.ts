import type { Expression } from "../../procedure/expression/index.js";
import { contractsFor, type Procedure, readsOf } from "../../procedure/model.js";
import type { AgentRequest } from "../../protocol/agent.js";
import type { ItemlessCode, Tried } from "../../protocol/events.js";
import { asText, type Json, type JsonObject, own, valueAt } from "../../protocol/json.js";
import { isPawlTool } from "../../protocol/tools.js";
import { fullName } from "../item/gate.js";
import type { Verdict } from "../item/refuse.js";
import { identifies } from "../item/sameness.js";
import { hasEnded, type ItemState } from "../item/state.js";
import { itemless } from "../messages/notices.js";
import { nameOf } from "../messages/refusal.js";
import type { Progress } from "../step.js";
import { nextFor } from "./queue.js";
import { decideRequest } from "./requests.js";
import type { Transaction } from "./transaction.js";

/** Decides a request in a run that is only observed. The agent takes items in its own order, and may have several. */

/** How far down each queue an item is looked for, when a call names it by something other than its key. */
const SEARCHED_MAX = 1000;
const PASS: Verdict = { ok: true };

export function observe(tx: Transaction, request: AgentRequest, progress: Progress): Verdict {
  const { agent } = request;
  switch (request.route) {
    case "before": {
      if (isPawlTool(request.tool)) return PASS;
      const { tool, args } = request;
      tx.holdToBudgets({ calls: 1 });
      return onItem(tx, request, { tool, args }, progress, (key, round) => {
        progress.admitted = key;
        return tx.dispatch(key, { ...request, round, type: "call" });
      });
    }
    case "advance": {
      const { on, data } = request;
      return onItem(tx, request, { on, data }, progress, (key, round) =>
        tx.dispatch(key, { type: "advance", agent, round, on, data }),
      );
    }
    case "after":
      return tx.repository.admittedIn(request) === undefined ? PASS : decideRequest(tx, request, progress);
    case "ask":
    case "note":
      return tx.heldBy(agent) && !tx.run.halted ? decideRequest(tx, { ...request, round: undefined }, progress) : PASS;
    case "stop":
      return stop(tx, request, progress);
    case "leave":
      return leave(tx, request, progress);
    case "end_round":
      if (tx.agent(agent).round) tx.emit({ type: "agent_round", agent, round: null });
      return tx.agent(agent).full ? decideRequest(tx, request, progress) : PASS;
    default:
      return decideRequest(tx, request, progress);
  }
}

/** The arguments by which a call says which item it is for, each with the expression that it must equal. */
export function namings(procedure: Procedure, tool: string, args: JsonObject): Array<[Json, Expression]> {
  return contractsFor(procedure, tool)
    .flatMap(({ bind }) => [...bind])
    .flatMap(([path, expression]): Array<[Json, Expression]> => {
      const given = valueAt(args, path);
      const reads = readsOf(procedure, [expression]).map(({ name }) => name);
      const ofItem =
        reads.includes("item") &&
        reads.every((name) => name === "item" || name === "params" || procedure.lets.has(name));
      return given !== undefined && ofItem ? [[given, expression]] : [];
    });
}

export function isNamed(names: ReturnType<typeof namings>, item: JsonObject, params: JsonObject): boolean {
  return names.every(([given, expression]) => {
    const wanted = expression.evaluate({ item, params, now: 0, calls: {}, ran: {}, data: {} });
    return wanted.ok && identifies(given, wanted.value);
  });
}

function onItem(
  tx: Transaction,
  { agent, round }: AgentRequest,
  tried: Tried,
  progress: Progress,
  action: (key: string, round: string | undefined) => Verdict,
): Verdict {
  const refuseWithoutItem = (code: ItemlessCode, key?: string): Verdict => {
    tx.emit({
      type: "agent_refused",
      agent,
      code,
      key,
      cause: `${nameOf(tried)}: ${itemless(code, key)}`,
      observed: tried,
    });
    return PASS;
  };
  if (tx.run.halted) return refuseWithoutItem("halted");
  const key = namedBy(tx, agent, tried) ?? current(tx, agent);
  if (key === undefined) return refuseWithoutItem("none_left");
  if (!hasEnded(tx.item(key).status)) turnTo(tx, agent, key, progress);
  if (hasEnded(tx.item(key).status)) return refuseWithoutItem("item_ended", key);
  // A host may give every message one id, and an item hears only of the messages that concern it.
  const unique = round === undefined ? undefined : `${round} ${tx.agent(agent).rounds}`;
  if (unique !== undefined && own(tx.item(key).calls.rounds, agent)?.id !== unique)
    tx.dispatch(key, { type: "round", agent, round: unique });
  return action(key, unique);
}

function namedBy(tx: Transaction, agent: string, tried: Tried): string | undefined {
  const { config, repository } = tx;
  const names = "tool" in tried ? namings(config.procedure, fullName(config, tried.tool), tried.args) : [];
  if (names.length === 0) return undefined;
  const fits = (key: string): boolean => repository.has(key) && isNamed(names, tx.item(key).data, config.params);
  const likely = [tx.heldBy(agent)?.key ?? [], names.map(([given]) => asText(given))].flat().find(fits);
  if (likely !== undefined) return likely;
  return (["active", "waiting", "paused", "answered", "started", "fresh", "new"] as const)
    .flatMap((queue) => repository.firstIn(queue, SEARCHED_MAX, null))
    .find(fits);
}

/** A call that names no item belongs to the one that was named last, or else to the next. */
function current(tx: Transaction, agent: string): string | undefined {
  const owner = tx.agent(agent).parent ?? agent;
  const held = tx.heldBy(agent) ?? tx.heldBy(owner) ?? tx.allHeldBy(owner)[0];
  return held?.key ?? nextFor(tx, tx.agent(owner), true);
}

function turnTo(tx: Transaction, agent: string, key: string, progress: Progress): void {
  const { parent, lease } = tx.agent(agent);
  const owner = parent ?? agent;
  if (!tx.item(key).holder) tx.dispatch(key, { type: "claim", agent: owner });
  tx.dispatch(key, { type: "ready" });
  const { holder, lease: number, position } = tx.item(key);
  // Another agent's item is judged, and stays that agent's.
  if (holder !== owner || (lease?.item === key && lease.number === number)) return;
  tx.emit({ type: "agent_leased", agent, lease: { item: key, number }, ...(parent !== null && { parent }) });
  progress.seen = { item: key, lease: number, state: position.state, visit: position.visit };
}

function stop(tx: Transaction, request: AgentRequest & { route: "stop" }, progress: Progress): Verdict {
  const { agent, text } = request;
  const due = ({ key }: ItemState): boolean => key !== tx.heldBy(agent)?.key && !progress.stopped?.includes(key);
  for (const { key } of tx.run.halted ? [] : tx.allHeldBy(agent).filter(due)) {
    tx.dispatch(key, { type: "ready" });
    tx.dispatch(key, { type: "stop", agent, text });
    progress.stopped = [...(progress.stopped ?? []), key];
  }
  return decideRequest(tx, request, progress);
}

/** A runner's context has had its go at the first item that it holds. The others get a context of their own. */
function leave(tx: Transaction, request: AgentRequest & { route: "leave" }, progress: Progress): Verdict {
  const cut = request.interrupted || tx.run.halted;
  for (const [i, { key }] of tx.allHeldBy(request.agent).entries())
    tx.dispatch(key, {
      type: "leave",
      how: cut ? "interrupted" : i === 0 && tx.run.dispatch.runner ? "final" : "ended",
    });
  return decideRequest(tx, request, progress);
}
