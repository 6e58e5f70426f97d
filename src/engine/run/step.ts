import type { AgentRequest, Reply } from "../../protocol/agent.js";
import type { Ruling } from "../item/refuse.js";
import { type Answer, type AnswerSheet, Blocked, type Need } from "../jobs.js";
import type { Setting } from "../setting.js";
import { type Changes, Draft, type Ledger } from "./draft.js";
import { conclude } from "./handover.js";
import { observe } from "./observe.js";
import { judge } from "./requests.js";

/** How far a request has come. It is plain data, so that a repeat after a crash can carry on from it. */
export interface Progress {
  /** Where the agent believed itself to be. */
  seen: { item: string; lease: number; state: string; visit: number } | null;
  /** Set once the request is decided. What remains is to find the agent its next work. */
  ruling?: Ruling;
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
export function step(setting: Setting, ledger: Ledger, request: AgentRequest, now: number, earlier?: Progress): Step {
  const draft = new Draft(setting, ledger, now, earlier?.sheet);
  const progress: Progress = earlier ? { ...earlier } : { seen: arrive(draft, request), sheet: {} };
  let outcome: { reply: Reply } | { need: Need };
  try {
    if (progress.called !== undefined) draft.tell(progress.called, { type: "collect" });
    progress.called = undefined;
    progress.ruling ??= (setting.observe ? observe : judge)(draft, request, progress);
    outcome = { reply: conclude(draft, request, progress, progress.ruling) };
  } catch (signal) {
    if (!(signal instanceof Blocked)) throw signal;
    outcome = { need: signal.need };
  }
  return { changes: draft, progress: { ...progress, sheet: draft.sheet }, ...outcome };
}

export function answered(progress: Progress, { id, stamp, item, job }: Need, answer: Answer): Progress {
  const tries = (progress.sheet[id]?.tries ?? 0) + 1;
  const called = job.kind === "call" ? item : progress.called;
  return { ...progress, called, sheet: { ...progress.sheet, [id]: { stamp, answer, tries } } };
}

/** Notes a new subagent and a new round, before anything can change. */
function arrive(draft: Draft, { agent, parent, round }: AgentRequest): Progress["seen"] {
  if (parent !== undefined && !draft.ledger.agent(agent))
    draft.emit({ type: "agent_leased", agent, parent, lease: draft.agent(parent).lease });
  const held = draft.heldBy(agent);
  if (round !== undefined && draft.agent(agent).round?.id !== round) {
    draft.emit({ type: "agent_round", agent, round });
    if (held && !draft.setting.observe) draft.tell(held.key, { type: "round", agent, round });
  }
  const { lease } = draft.agent(agent);
  if (!lease) return null;
  const { state, visit } = draft.item(lease.item).position;
  return { item: lease.item, lease: lease.number, state, visit };
}
