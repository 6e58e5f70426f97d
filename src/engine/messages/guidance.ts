import type { Check } from "../../procedure/checks.js";
import type { Allow, Transition } from "../../procedure/model.js";
import { joined, render } from "../../procedure/template.js";
import { stringify } from "../../protocol/exact-json.js";
import { checkOne } from "../checks/evaluate.js";
import { checkerOf } from "../checks/registry.js";
import { narrowing } from "../item/access.js";
import type { Decision } from "../item/decision.js";
import type { CheckFailure } from "../item/failure.js";
import { planFailure } from "../item/plan.js";
import { folderOf } from "../item/state.js";
import { clip, sentence } from "./clip.js";

type Called = Check & { kind: "called" };

/** Where the item stands, what to do there, and every way onward. */
export function guidance(decision: Decision): string {
  const { item, state } = decision;
  const head = `Item ${item.key}, state "${state.name}".`;
  if (state.end) return `${head} It ends when its irreversible call returns.`;
  const folder = folderOf(item) === null ? [] : [`Its files are in ${decision.workspace}. Work there.`];
  const ways = [...new Set(state.next.map((transition) => wayOn(decision, transition)))];
  if (state.mayStop) ways.push("You may end your turn here.");
  const task = render(state.do, decision.facts());
  return [task ? `${head} ${task}` : head, ...folder, `Allowed here: ${allowed(decision)}.`, ...ways].join("\n");
}

/** What goes with an accepted result that leaves the item where it was. */
export function hints(decision: Decision): string[] {
  return [...heldShut(decision), ...repeated(decision)];
}

/** The last line of a refused stop. A small model answers an order with its last message again, and a question with a call. */
export function carryOn(decision: Decision): string | undefined {
  const names = [...new Set(dueTools(decision).map(({ text }) => text))];
  if (names.length === 0) return undefined;
  return `Which tool will you call now${names.length > 1 ? `, ${names.join(" or ")}` : ""}?`;
}

/** The last line of a refused call that is due. Without it the message would end by asking for that very call. */
export function beforeRetry(decision: Decision, tool: string, { cause, next }: CheckFailure): string | undefined {
  const due = next === undefined && dueTools(decision).some((pattern) => pattern.matches(tool));
  return due ? `Before you send it again: ${sentence(clip(cause, 500))}` : undefined;
}

/** An agent that fetches the same thing twice has lost its place, so it is told which call is due. */
function repeated(decision: Decision): string[] {
  const { position } = decision.item;
  const { recent } = decision.item.inState;
  const last = recent.at(-1)?.signature;
  let seen = 0;
  for (const calls of Object.values(position.calls)) for (const { signature } of calls) if (signature === last) seen++;
  const next = seen > 1 && dueCalls(decision);
  return next ? [`You already had that result. Next: ${next}.`] : [];
}

function calledChecks({ state }: Decision): Called[] {
  return state.next.flatMap(({ require }) => require.filter((check) => check.kind === "called"));
}

function dueTools(decision: Decision): Called["tools"] {
  return calledChecks(decision).flatMap((check) =>
    check.tools.filter((tool) => checkOne(decision, { ...check, tools: [tool] })),
  );
}

function dueCalls(decision: Decision): string | undefined {
  const due = calledChecks(decision).flatMap((check) => checkOne(decision, check)?.next ?? []);
  return [...new Set(due)].join(", or ") || undefined;
}

/** The messages of automatic transitions that have had their calls, and that a `that` still holds shut. */
function heldShut(decision: Decision): string[] {
  const notes: string[] = [];
  for (const { on, to, require } of decision.state.next) {
    if (on !== undefined) continue;
    const failures = require.flatMap((check) => {
      const failed = checkOne(decision, check);
      return failed ? [{ check, failed }] : [];
    });
    const [first] = failures;
    const plan = first ? undefined : planFailure(decision, to, {});
    if (plan?.kind === "error")
      return [...notes, `Item ${decision.item.key} can't reach "${to}": ${sentence(plan.cause)}`];
    if (!first || failures.some(({ check }) => check.kind === "called")) continue;
    if (first.failed.kind === "error")
      return [
        ...notes,
        `Item ${decision.item.key} can't leave state "${decision.state.name}": ${sentence(first.failed.cause)}`,
      ];
    if (first.failed.kind === "false" && first.check.message) notes.push(first.failed.cause);
  }
  return [...new Set(notes)];
}

function allowed(decision: Decision): string {
  const describe = (entry: Allow): string => {
    if (!entry.only) return entry.tool.text === "*" ? "every tool" : entry.tool.text;
    const rules = narrowing(decision, entry, decision.item.position).map((rule) =>
      rule === "readonly" ? "read-only commands" : `\`${joined(rule)}\``,
    );
    return `${entry.tool.text} (only ${clip(rules.join(" or "), 4000) || "nothing yet"})`;
  };
  return [...new Set(decision.state.allow.map(describe))].join(", ") || "only Pawl's own tools";
}

function wayOn(decision: Decision, { to, on, submit, require }: Transition): string {
  const needs = require.flatMap((check) => need(decision, check, on === undefined) ?? []);
  if (on === undefined)
    return `To reach "${to}": ${sentence(needs.join("; ") || (planFailure(decision, to, {})?.cause ?? "its checks must hold"))}`;
  const data = submit ? ` and data that fits ${stringify(submit.json)}` : "";
  const move = on === "stop" ? "end your turn when you are ready" : `call pawl_advance with on "${on}"${data}`;
  return `To reach "${to}": ${move}.${needs.length > 0 ? ` Needed first: ${sentence(needs.join("; "))}` : ""}`;
}

/** What a check still asks for. Nothing here runs a job. */
function need(decision: Decision, check: Check, automatic: boolean): string | undefined {
  if (check.kind === "called" || (check.kind === "that" && automatic)) {
    const failed = checkOne(decision, check);
    return check.kind === "called" ? failed?.next : failed && (failed.kind === "missing" ? undefined : failed.cause);
  }
  return check.if ? undefined : checkerOf(check).asks?.(check, decision.facts());
}
