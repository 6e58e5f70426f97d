import type { Check, CheckOf } from "../../procedure/checks.js";
import type { Expression, Facts } from "../../procedure/expression/index.js";
import type { Json, JsonObject } from "../../protocol/json.js";
import type { Decision } from "../item/decision.js";
import { type CheckFailure, failureOf } from "../item/failure.js";
import { callKey, type Position } from "../item/state.js";
import { listed, quoted } from "../messages/clip.js";

/** How the engine treats one kind of check. */
export interface Checker<Kind extends Check["kind"]> {
  /** Why it doesn't hold, if it doesn't. */
  test(check: CheckOf<Kind>, occasion: Occasion): CheckFailure | undefined;
  /** What an agent is told that it asks for, before it is tried. */
  asks?(check: CheckOf<Kind>, facts: Facts): string;
}

/** What a check is tried on. `facts` are those of `position`, which may be where the round began. */
interface Occasion {
  decision: Decision;
  subject: Subject;
  position: Position;
  facts: Facts;
}

/** What a list of checks is about. */
export interface Subject {
  /** Who is asking, where an agent is. */
  agent?: string;
  args?: JsonObject;
  result?: Json;
  /** Data that counts as submitted, for a transition that hasn't fired yet. */
  claim?: { on: string; data: Json };
}

export function factsFor(decision: Decision, subject: Subject, position = decision.item.position): Facts {
  const facts = decision.facts(position);
  const { args, result, claim } = subject;
  return Object.assign(facts, { args, result, data: claim ? { ...facts.data, [claim.on]: claim.data } : facts.data });
}

export function truth(expression: Expression, facts: Facts): boolean | CheckFailure {
  const result = expression.evaluate(facts);
  if (!result.ok) return failureOf(result, expression.source);
  if (typeof result.value === "boolean") return result.value;
  return {
    kind: "error",
    code: "expression",
    cause: `\`${expression.source.trim()}\` gave ${quoted(result.value)}, not true or false`,
  };
}

/** Waits a while for the item's other calls, since they may be changing the files that a check reads. */
export function unsettled(decision: Decision, subject: Subject): CheckFailure | undefined {
  // Two results under `expect` would wait for each other.
  if (subject.result !== undefined) return undefined;
  // A subagent's own `agent` call stays open for as long as it works.
  const running = Object.values(decision.item.calls.open).filter(
    (call) => !call.overdue && !(call.tool === "agent" && call.agent !== subject.agent),
  );
  if (running.length === 0) return undefined;
  const calls = running.map(callKey);
  decision.ask(`settle ${calls}`, { kind: "settle", calls });
  const names = listed(running.map(({ tool }) => tool));
  return {
    kind: "error",
    code: "call_open",
    cause: `an earlier call (${names}) has not returned, so the check can't start`,
    next: "wait for it, then try again",
  };
}
