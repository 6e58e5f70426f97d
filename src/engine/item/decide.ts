import type { Procedure } from "../../procedure/model.js";
import type { CallReport, Rejected, Usage } from "../../protocol/agent.js";
import type { Actor, CallId, ItemEvent, PersonAct, Stamped, Tried } from "../../protocol/events.js";
import type { Json } from "../../protocol/json.js";
import type { RunConfig } from "../config.js";
import { type AnswerSheet, type Need, untilBlocked } from "../jobs.js";
import type { Ledger } from "../ledger.js";
import { clip } from "../messages/clip.js";
import { expire } from "./approvers.js";
import { childEnded } from "./children.js";
import { Decision } from "./decision.js";
import { collectCalls, runEnterSteps } from "./enter.js";
import type { CheckFailure } from "./failure.js";
import { end, exceedLimit, failAttempt, proceed } from "./flow.js";
import { type CallInput, gate } from "./gate.js";
import { exceededBudget, exceededCount } from "./limits.js";
import { closeWorktree } from "./merge.js";
import { spentOut } from "./observed.js";
import { hasMovedOn } from "./once.js";
import { personActs } from "./person-acts.js";
import { type Asker, refuse, type Verdict } from "./refuse.js";
import { takeResult } from "./results.js";
import { revise } from "./revise.js";
import { hasEnded, hasIrreversibleOpen, type ItemState } from "./state.js";
import { abandonCalls, advance, pause, stop } from "./transitions.js";

const WASTED_FREE = 20;
const SAID_MAX = 1000;
/** Contexts that may outgrow the window with no progress, and be replaced. */
const OVERFLOWS_MAX = 2;

/**
 * `final`: the run is only observed, so no other context is sent to finish what this one left. `outgrown`: the context
 * is too large, or is the wrong agent.
 */
type Leaving = "ended" | "final" | "interrupted" | "lost" | "outgrown" | "stuck";

export type ItemInput =
  | { type: "claim"; agent: string }
  | { type: "revise"; revision: number; before: Procedure }
  /** Its approval may have expired, or the record that it waits on may have changed. */
  | { type: "review" }
  /** Makes the item fit for its holder's next request: awake, within its budgets, with its `enter` steps done. */
  | { type: "ready"; clean?: boolean }
  /** The answer to a call of an `enter` step is on the sheet. */
  | { type: "collect" }
  | { type: "round"; agent: string; round: string }
  /** `wasted`: the model's message called tools, and none of the calls reached the gate. */
  | { type: "round_end"; agent: string; wasted: boolean }
  | ({ type: "call" } & CallInput)
  | ({ type: "result" } & CallId & CallReport)
  | ({ type: "advance"; on: string; data?: Json } & Asker)
  | ({ type: "stop"; text?: string } & Asker)
  | { type: "pause" | "ask" | "note"; text: string }
  /** A refusal whose cause lies outside the item. */
  | ({ type: "refuse"; tried: Tried; failed: CheckFailure; forgiven: boolean } & Asker)
  | { type: "leave"; how: Leaving }
  /** The provider has turned its context down. `first`: that held nothing but the item's brief. */
  | { type: "rejected"; why: Rejected; text: string; first: boolean }
  | ({ type: "usage"; waited?: number; said?: string } & Usage)
  /** Events that the run or the workspace reports, and that need no deciding. */
  | {
      type: "record";
      event: ItemEvent & {
        type: `item_${string}` | "child_created" | `files_${string}` | "call_overdue" | "clock_jumped" | "woken";
      };
    }
  | { type: "child_ended"; child: ItemState }
  | { type: "cancel"; reason: string | null }
  | { type: "tick" }
  /** The daemon has restarted, and the calls that it was carrying out died with it. */
  | { type: "recover" }
  | ({ type: "person"; act: PersonAct; wait?: string } & Actor);

export type Decided = { events: Array<Stamped<ItemEvent>>; item: ItemState; sheet: AnswerSheet } & (
  | { verdict: Verdict }
  | { need: Need }
);

/**
 * Decides one input. `item` is what folding the events gives. With `need`, the events so far stand, and the same
 * input is to be decided again once the job's answer is on the sheet.
 */
export function decide(
  config: RunConfig,
  item: ItemState,
  input: ItemInput,
  now: number,
  sheet?: AnswerSheet,
  ledger?: () => Ledger,
): Decided {
  const decision = new Decision(config, item, now, sheet, ledger);
  const outcome = untilBlocked(() => {
    const verdict = decideInput(decision, input) ?? { ok: true };
    proceed(decision);
    return { verdict };
  });
  return { events: decision.events, item: decision.item, sheet: decision.sheet, ...outcome };
}

function decideInput(decision: Decision, input: ItemInput): Verdict | undefined {
  switch (input.type) {
    case "call":
      return gate(decision, input);
    case "result":
      return takeResult(decision, input);
    case "advance":
      return advance(decision, input);
    case "stop":
      return stop(decision, input);
    case "refuse":
      return refuse(decision, input, input.tried, input.failed, input.forgiven);
    case "person":
      return personActs(decision, input.act, input, input.wait);
    // The rest can't be refused.
    case "claim":
      return void claim(decision, input.agent);
    case "revise":
      return void revise(decision, input.revision, input.before);
    case "review":
      return void review(decision);
    case "ready":
      if (decision.item.wait?.kind === "pause") decision.emit({ type: "woken" });
      holdToBudgets(decision);
      return void runEnterSteps(decision, input.clean ?? false);
    case "collect":
      return void collectCalls(decision);
    case "round":
      return void decision.emit({ type: "round_began", agent: input.agent, round: input.round });
    case "round_end":
      return void endRound(decision, input.agent, input.wasted);
    case "pause":
      return void pause(decision, input.text);
    case "ask":
      return void decision.emit({ type: "waiting", wait: { kind: "question", text: input.text } });
    case "note":
      return void decision.emit({ type: "noted", text: input.text });
    case "leave":
      return void leave(decision, input.how);
    case "rejected":
      return void reject(decision, input);
    case "usage": {
      const { tokens, usd, waited, said } = input;
      decision.emit({
        type: "used",
        tokens,
        usd,
        ...(waited && { waited }),
        ...(said && { said: clip(said, SAID_MAX) }),
      });
      return void holdToBudgets(decision);
    }
    case "record":
      return void decision.emit(input.event);
    case "child_ended":
      return void childEnded(decision, input.child);
    case "cancel":
      if (!hasEnded(decision.item.status) && !decision.item.files.merging) end(decision, "skipped", input.reason);
      return undefined;
    case "tick":
      return void holdToBudgets(decision);
    case "recover":
      return void recover(decision);
    default:
      throw new Error(`unhandled input: ${JSON.stringify(input satisfies never)}`);
  }
}

function review(decision: Decision): void {
  const { wait } = decision.item;
  if (wait?.kind === "question" && wait.repeat && hasMovedOn(decision.ledger, wait.repeat))
    decision.emit({ type: "woken" });
  else expire(decision);
}

function claim(decision: Decision, agent: string): void {
  const { attempt, failure, lease } = decision.item;
  decision.emit({ type: "claimed", agent, lease: lease + 1 });
  if (attempt === 0 || failure) {
    const { revision = 1 } = decision.config;
    const from = decision.procedure.states.has(failure?.from ?? "") ? failure?.from : undefined;
    if (decision.item.revision !== revision) decision.emit({ type: "item_revised", revision });
    decision.emit({ type: "attempt_started", attempt: attempt + 1, from });
    decision.emit({ type: "entered", state: from ?? decision.procedure.start });
  }
}

function endRound(decision: Decision, agent: string, wasted: boolean): void {
  abandonCalls(decision, (owner) => owner === agent);
  if (!wasted || decision.item.status !== "active" || decision.item.files.merging) return;
  decision.emit({ type: "round_wasted", agent });
  // A tight limit on refusals must not punish an agent for taking notes.
  const exceeded =
    decision.item.inState.wasted > WASTED_FREE && exceededCount(decision, "refusals", decision.item.inState.wasted);
  if (exceeded)
    exceedLimit(decision, exceeded, `in ${decision.item.inState.wasted} messages its calls reached no tool`);
}

function holdToBudgets(decision: Decision): void {
  const { status, holder } = decision.item;
  const { merging } = decision.item.files;
  const exceeded =
    status === "active" &&
    holder &&
    !merging &&
    !decision.state.end &&
    (decision.config.observe ? spentOut : exceededBudget)(decision);
  if (!exceeded) return;
  exceedLimit(decision, exceeded);
  proceed(decision);
}

function leave(decision: Decision, how: Leaving): void {
  const { item, state } = decision;
  const settled = !hasIrreversibleOpen(item) && item.inState.steps >= state.enter.length;
  if (state.mayStop === "done" && (how === "ended" || how === "final") && settled) {
    const failed = closeWorktree(decision);
    if (failed && item.wait) decision.emit({ type: "woken" });
    if (failed) failAttempt(decision, failed.code, failed.cause);
    else if (hasEnded(decision.item.status) || decision.item.failure) return;
    // It was sent back from its merge, and this context is ending.
    else if (decision.item.files.worktree?.tree === null) decision.emit({ type: "released" });
    else end(decision, "done", null);
    return;
  }
  if (how === "final" && !item.wait) {
    end(
      decision,
      "failed",
      `the agent stopped in state "${state.name}"${item.inState.lastRefusal ? `: ${item.inState.lastRefusal.cause}` : ""}`,
    );
    return;
  }
  if (how === "outgrown") decision.emit({ type: "context_ended" });
  if (how === "stuck") decision.emit({ type: "context_ended", stuck: true });
  decision.emit({ type: "released", ...(how === "lost" && { lost: true }) });
  abandonCalls(decision, () => true);
}

function reject(decision: Decision, { why, text, first }: ItemInput & { type: "rejected" }): void {
  const { status, files, inState } = decision.item;
  if (status !== "active" || files.merging) leave(decision, "interrupted");
  else if (why === "too_long" && !first && inState.overflows < OVERFLOWS_MAX) {
    decision.emit({ type: "context_ended", overflowed: true });
    leave(decision, "interrupted");
  } else {
    const cause = why === "refused" ? "the provider refused it" : "it does not fit the model's window";
    failAttempt(decision, "provider", `${cause}: ${clip(text, 500)}`);
    abandonCalls(decision, () => true);
  }
}

function recover(decision: Decision): void {
  for (const { agent, id, proxied, overdue } of Object.values(decision.item.calls.open)) {
    if (proxied && !overdue) decision.emit({ type: "call_overdue", agent, id });
  }
}
