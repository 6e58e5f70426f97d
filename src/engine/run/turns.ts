import type { AgentRequest } from "../../protocol/agent.js";
import { unfinished } from "./state.js";
import type { Transaction } from "./transaction.js";

/** In the run of `pawl guard`, each turn of the conversation is an item. */

export function turnKey(number: number): string {
  return `turn-${number}`;
}

/** A turn begins with its first call, so one that makes none costs nothing. After one that failed, the person goes first. */
export function beginTurn(tx: Transaction, { agent, parent, route }: AgentRequest): void {
  const { dismissed } = tx.agent(agent);
  if (!["before", "advance", "brief"].includes(route) || parent !== undefined || dismissed) return;
  if (unfinished(tx.run) > 0 || tx.run.halted) return;
  const key = turnKey(tx.run.counts.total + 1);
  tx.add({ key, data: {} });
  tx.claim(key, agent);
}

/** The person has written again. What they edit between two turns must not be taken for the earlier one's change. */
export function endTurn(tx: Transaction, agent: string): void {
  for (const key of tx.keysIn(["active", "paused", "started", "fresh"]))
    tx.dispatch(key, { type: "cancel", reason: "the person wrote again" });
  const { lease, dismissed, round } = tx.agent(agent);
  if (lease && !tx.heldBy(agent)) tx.emit({ type: "agent_freed", agent, worked: false, failed: false });
  if (dismissed) tx.emit({ type: "agent_dismissed", agent, dismissed: false });
  if (round) tx.emit({ type: "agent_round", agent, round: null });
  if (tx.run.halted) tx.emit({ type: "run_resumed", dispatch: tx.run.dispatch });
}
