import { singlesOut } from "../procedure/family.js";
import type { AgentRequest, Reply } from "../protocol/agent.js";
import type { RunConfig } from "./config.js";
import type { Verdict } from "./item/refuse.js";
import { type Answer, type AnswerSheet, type Need, untilBlocked, withAnswer } from "./jobs.js";
import { conclude } from "./run/next-item.js";
import { observe } from "./run/observe.js";
import { decideRequest } from "./run/requests.js";
import { type Changes, type RunRepository, Transaction } from "./run/transaction.js";
import { beginTurn } from "./run/turns.js";

/** How far a request has come. It is stored, so that a repeat after a crash can carry on from it. */
export interface Progress {
  /** Where the agent believed itself to be. */
  seen: { item: string; lease: number; state: string; visit: number } | null;
  /** Set once the request is decided. What remains is to find the agent its next work. */
  verdict?: Verdict;
  /** The item that admitted the call. */
  admitted?: string;
  /** What has become of the item that it held. */
  fate?: string;
  /** The item whose `enter` call has just been answered. */
  called?: string;
  /** In an observed run: the items that a stop has been held against so far. */
  stopped?: string[];
  sheet: AnswerSheet;
}

export type Step = { changes: Changes; progress: Progress } & ({ reply: Reply } | { need: Need });

/**
 * Takes one request of the agent API as far as it goes. The caller stores `changes`, then either sends the reply,
 * or carries out the job and calls again with `answered(progress, …)`.
 */
export function step(
  config: RunConfig,
  repository: RunRepository,
  given: AgentRequest,
  now: number,
  earlier?: Progress,
): Step {
  const request = asNamed(config, given);
  const tx = new Transaction(config, repository, now, earlier?.sheet);
  if (config.guard && !earlier) beginTurn(tx, request);
  const progress: Progress = earlier ? { ...earlier } : { seen: arrive(tx, request), sheet: {} };
  const outcome = untilBlocked(() => {
    if (progress.called !== undefined) tx.dispatch(progress.called, { type: "collect" });
    progress.called = undefined;
    progress.verdict ??= (config.observe ? observe : decideRequest)(tx, request, progress);
    return { reply: conclude(tx, request, progress, progress.verdict) };
  });
  return { changes: tx, progress: { ...progress, sheet: tx.sheet }, ...outcome };
}

export function answered(progress: Progress, need: Need, answer: Answer): Progress {
  const called = need.job.kind === "call" ? need.item : progress.called;
  return { ...progress, called, sheet: withAnswer(progress.sheet, need, answer) };
}

function asNamed({ procedure }: RunConfig, request: AgentRequest): AgentRequest {
  if (request.route !== "before" || request.ownName === undefined) return request;
  return singlesOut(procedure, request.ownName, request.tool) ? { ...request, tool: request.ownName } : request;
}

/** Notes a new subagent and a new round, before anything can change. */
function arrive(tx: Transaction, { agent, parent, round }: AgentRequest): Progress["seen"] {
  if (parent !== undefined && !tx.repository.agent(agent))
    tx.emit({ type: "agent_leased", agent, parent, lease: tx.agent(parent).lease });
  const held = tx.heldBy(agent);
  if (round !== undefined && tx.agent(agent).round?.id !== round) {
    tx.emit({ type: "agent_round", agent, round });
    if (held && !tx.config.observe) tx.dispatch(held.key, { type: "round", agent, round });
  }
  const { lease } = tx.agent(agent);
  if (!lease) return null;
  const { state, visit } = tx.item(lease.item).position;
  return { item: lease.item, lease: lease.number, state, visit };
}
