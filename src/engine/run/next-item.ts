import type { AgentRequest, Reply } from "../../protocol/agent.js";
import type { Decision } from "../item/decision.js";
import type { Verdict } from "../item/refuse.js";
import { folderOf, type ItemState } from "../item/state.js";
import { Blocked } from "../jobs.js";
import { sentence } from "../messages/clip.js";
import { carryOn, guidance } from "../messages/guidance.js";
import { enterResults, handoff } from "../messages/handoff.js";
import { END_TURN, FETCH_WORK, fate, halted, instructions, REPORT_BACK } from "../messages/notices.js";
import type { Progress } from "../step.js";
import { handOver } from "./handover.js";
import { nextFor } from "./queue.js";
import type { Transaction } from "./transaction.js";

/** After a request is decided: sees the agent to its next work, and writes the reply. */

type Lines = Array<string | false | null | undefined>;

/** Calls without an item that a context may make before its host is told to end it. */
const CALLS_WITHOUT_ITEM_MAX = 20;
/** Items that one step may finish without an agent, before it lets other requests have a turn. */
const CLAIMS_IN_STEP_MAX = 100;

export function conclude(tx: Transaction, request: AgentRequest, progress: Progress, verdict: Verdict): Reply {
  const { agent, route } = request;
  // These replies reach no model, so nothing may be handed over in them.
  if (route === "usage" || route === "leave" || route === "position")
    return reply(tx, agent, true, [verdict.text], verdict);
  findWork(tx, request, progress, verdict);
  const { seen, fate } = progress;
  const item = tx.heldBy(agent);

  if (tx.run.halted || !item) {
    const quiet = verdict.ok && route !== "brief" && route !== "stop" && fate === undefined && !tx.run.halted;
    const ok = route === "stop" || (route !== "brief" && verdict.ok);
    return reply(tx, agent, ok, [verdict.text, fate, !quiet && idle(tx, agent), verdict.detail], verdict);
  }

  const from = item.key === seen?.item && item.lease === seen.lease ? seen : undefined;
  const ok =
    request.route === "stop"
      ? turnEnds(tx, item, verdict, from?.state, request.text) || Boolean(tx.config.observe)
      : verdict.ok;
  const preface =
    request.route === "brief" && request.instructions !== false && `${instructions(tx.config.procedure)}\n`;
  const decision = tx.view(item);
  let news: Lines = [verdict.guide && guidance(decision)];
  if (!from || route === "brief") news = introduction(decision);
  else if (from.visit !== item.position.visit) news = arrival(decision);
  if (route === "stop" && ok) news = [];
  const push = route === "stop" && !ok && !verdict.ok && carryOn(decision);
  return reply(tx, agent, ok, [preface, verdict.text, fate, ...news, verdict.detail, push], verdict);
}

/** Whether an agent that still holds an item may stop. `from` is the state that it tried to stop in, if it is that item. */
function turnEnds(tx: Transaction, item: ItemState, verdict: Verdict, from: string | undefined, text = ""): boolean {
  if (verdict.dismiss || item.status === "waiting") return true;
  const { state } = tx.view(item);
  // An item that its merge has sent back must be told why.
  if (item.files.setback !== null) return false;
  // A state that the stop has only just reached gets its say first, if it has one.
  if (!verdict.ok || from === undefined || !state.mayStop || (state.do.length > 0 && state.name !== from)) return false;
  tx.dispatch(item.key, { type: "pause", text });
  return true;
}

/** For a context that is new to the item. A child's own instructions come with it. */
function introduction(decision: Decision): Lines {
  const own = decision.procedure.instructions;
  return [own !== decision.config.procedure.instructions && own, guidance(decision), handoff(decision.item)];
}

/** For one that has followed it into a new state. */
function arrival(decision: Decision): Lines {
  const { key } = decision.item;
  const { diverted } = decision.item.inState;
  return [diverted && `Item ${key} ${sentence(diverted)}`, guidance(decision), enterResults(decision)];
}

function findWork(tx: Transaction, { agent, route }: AgentRequest, progress: Progress, verdict: Verdict): void {
  for (let claims = 0; !tx.run.halted; claims++) {
    const held = tx.heldBy(agent);
    if (held && (held.status === "active" || route === "brief")) {
      const clean = progress.seen === null && tx.agent(agent).worked === 0;
      tx.dispatch(held.key, { type: "ready", clean });
      handOver(tx, tx.item(held.key), clean);
    }
    if (tx.heldBy(agent)) return;
    const { lease, parent } = tx.agent(agent);
    if (lease) letGo(tx, agent, tx.item(lease.item), progress);
    if (tx.config.observe) {
      const [begun] = tx.allHeldBy(agent);
      if (begun) tx.emit({ type: "agent_leased", agent, lease: { item: begun.key, number: begun.lease } });
      if (begun || route === "stop") return;
    }
    const asks = route === "brief" || route === "stop" || progress.fate !== undefined;
    const key =
      parent === null && asks && !verdict.dismiss ? nextFor(tx, tx.agent(agent), route === "brief") : undefined;
    if (key === undefined) return;
    if (claims >= CLAIMS_IN_STEP_MAX)
      throw new Blocked({ id: "yield", item: key, job: { kind: "settle", calls: [] }, stamp: 0, exclusive: false });
    tx.claim(key, agent);
  }
}

function letGo(tx: Transaction, agent: string, item: ItemState, progress: Progress): void {
  const { seen } = progress;
  const known = item.key === seen?.item && tx.agent(agent).lease?.number === seen.lease;
  const failed = item.status === "pending" && (item.comeback === "fresh" || (known && item.failure !== null));
  if (known) progress.fate = fate(item);
  tx.emit({ type: "agent_freed", agent, worked: known, failed });
  // The item needs a clean context, and this one is in the way of it.
  if (failed || (tx.config.guard && item.status === "failed"))
    tx.emit({ type: "agent_dismissed", agent, dismissed: true });
}

function idle(tx: Transaction, agent: string): string {
  if (tx.run.halted) return halted(tx.run.halted);
  if (tx.agent(agent).parent !== null) return REPORT_BACK;
  return nextFor(tx, tx.agent(agent), false) === undefined ? END_TURN : FETCH_WORK;
}

function reply(
  tx: Transaction,
  agent: string,
  ok: boolean,
  lines: Lines,
  { withhold, halt, recorded, steering }: Verdict,
): Reply {
  const item = tx.heldBy(agent);
  const { runs } = tx.agent(agent);
  // An observer ends only the contexts that Pawl started.
  const runaway =
    tx.agent(agent).callsWithoutItem > CALLS_WITHOUT_ITEM_MAX && !(tx.config.observe && !tx.run.dispatch.runner);
  return {
    ok,
    message: lines.filter(Boolean).join("\n"),
    item: item?.key ?? null,
    state: item?.position.state ?? null,
    ...(item && folderOf(item) !== null && { workspace: tx.view(item).workspace }),
    ...(item && runs !== undefined && { agent: runs }),
    ...(steering && { steering }),
    ...(withhold && { withhold }),
    ...(recorded && { recorded }),
    ...((halt || runaway) && { halt: true }),
  };
}
