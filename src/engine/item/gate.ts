import type { Check } from "../../procedure/checks.js";
import { isIrreversible, onceKeysOf } from "../../procedure/family.js";
import { type Contract, contractsFor } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import { parseAmount } from "../../protocol/amount.js";
import type { Hold, ItemEvent } from "../../protocol/events.js";
import { asText, type JsonObject, own, valueAt } from "../../protocol/json.js";
import { findMask } from "../../protocol/masks.js";
import { isBuiltIn } from "../../protocol/tools.js";
import { approvalFor } from "../checks/approval.js";
import { factsFor, type Subject, truth } from "../checks/checker.js";
import { firstFailure } from "../checks/evaluate.js";
import { quotaHold } from "../checks/quota.js";
import type { RunConfig } from "../config.js";
import { clip, quoted } from "../messages/clip.js";
import { refusal } from "../messages/refusal.js";
import { accessFailure, type Call, type Reach, reachOf, workspacePath } from "./access.js";
import type { Decision } from "./decision.js";
import { blind, type CheckFailure, failureOf } from "./failure.js";
import { exceedLimit } from "./flow.js";
import { changeHolds } from "./ledger-holds.js";
import { asksToWait, exceededBudget, exceededCount, laps } from "./limits.js";
import { isUnknowable } from "./observed.js";
import { describeEarlier, findEarlier, holdBack, onceHolds } from "./once.js";
import { type Asker, refuse, type Verdict } from "./refuse.js";
import { repeatFailure, repeatQuestion, slotFailure } from "./repeats.js";
import { identifies } from "./sameness.js";
import { fingerprint, type Position, roundStart } from "./state.js";

/** The tool gate. */

export interface CallInput extends Call, Asker {
  id: string;
  proxied?: boolean;
}

type Traits = Pick<ItemEvent & { type: "call_admitted" }, "edits" | "touches" | "sleeps">;

/** Something that a call does, and the contracts on it. */
interface Act {
  contracts: Contract[];
  subject: Subject;
}

export function gate(decision: Decision, input: CallInput): Verdict {
  const { tool, args } = normalized(decision, input);
  const began = roundStart(decision.item, input.agent, input.round);
  const no = (failed: CheckFailure): Verdict => {
    if (!decision.config.observe) return refuse(decision, input, { tool, args }, failed);
    // The call runs all the same, so the item takes no other way.
    const verdict = refuse(decision, input, { tool, args }, { ...failed, else: undefined });
    recordAdmission(decision, { ...input, tool, args });
    return verdict;
  };
  const allowIn = ({ state }: Position): string => `states.${state}.allow`;

  // A mask is Pawl's own doing, so even an observer must keep it from the tool.
  const masked = decision.config.observe && maskFailure(decision, args);
  if (masked) return { ok: false, text: refusal(decision.item, { tool, args }, masked) };
  const reach = reachOf(decision, { ...input, tool });
  if ("cause" in reach) return no(reach);
  const forbidden = accessFailure(decision, reach, decision.item.position);
  if (forbidden) return no({ ...forbidden, rule: allowIn(decision.item.position) });
  if (began && accessFailure(decision, reach, began))
    return no(blind({ rule: allowIn(began), cause: `the item was in state "${began.state}"` }));

  const outcome = admit(decision, { ...input, tool, args }, reach, began);
  if (outcome === "admitted") return { ok: true };
  if (outcome === "reused") {
    const result = own(decision.item.position.calls, tool)?.at(-1)?.result ?? null;
    const text = `${bareName(tool)} has already run with these arguments, so Pawl did not run it again. Count it as done. Its result was: ${clip(asText(result), 2000)}`;
    return { ok: false, text, recorded: { result } };
  }
  return outcome === "diverted" ? { ok: false, text: `Pawl did not run ${bareName(tool)}.`, guide: true } : no(outcome);
}

/**
 * Holds a call to the limits and to its contracts, and admits it if it passes. `diverted`: the item has gone
 * elsewhere, past a limit or to wait for a person. `reused`: it has run before, and that result is now evidence.
 */
export function admit(
  decision: Decision,
  call: CallInput,
  { writes, script }: Pick<Reach, "writes" | "script"> = { writes: [] },
  began?: Position,
): "admitted" | "reused" | "diverted" | CheckFailure {
  const { agent, tool, args } = call;
  const contracts = contractsFor(decision.procedure, tool);
  const irreversible = isIrreversible(decision.procedure, tool);
  if (irreversible && decision.item.origin?.speculative)
    return {
      kind: "false",
      code: "speculative",
      cause: `${bareName(tool)} is irreversible, and this attempt may be thrown away`,
    };
  const redirects = contractsFor(decision.procedure, "edit").filter((contract) => !contracts.includes(contract));
  const paths = writes.map((path) => workspacePath(path, decision.workspace));
  const acts: Act[] = [
    { contracts, subject: { agent, args } },
    ...paths.map((path) => ({ contracts: redirects, subject: { agent, args: { path } } })),
  ];
  // Sending a log to a scratch folder is not the edit that a procedure asks for.
  const edits = paths.filter((path) => !path.startsWith("/"));
  const unfit =
    maskFailure(decision, args) ??
    first(acts, (act) => bindFailure(decision, act, began)) ??
    (irreversible ? repeatFailure(decision, call) : undefined) ??
    slotFailure(decision.item, edits.length > 0 ? [...contracts, ...redirects] : contracts);
  if (unfit) return unfit;

  const { recent } = decision.item.inState;
  const sleeps = asksToWait(tool, script);
  const earlier = recent.length > 0 && !sleeps ? laps(recent, decision.now, fingerprint(tool, args)) : 0;
  const looping = exceededCount(decision, "repeats", earlier + 1);
  const exceeded = exceededBudget(decision, { calls: 1 }) ?? looping;
  if (exceeded) {
    const rule = exceeded.scope === "item" ? "limits" : `states.${decision.state.name}.limits`;
    if (decision.config.observe)
      return {
        kind: "false",
        code: "limit",
        rule,
        cause: `it exceeds the ${exceeded.limit} limit (${exceeded.amount})`,
      };
    exceedLimit(
      decision,
      exceeded,
      exceeded === looping ? `${tool} ${quoted(args)} kept giving the same result` : undefined,
    );
    return "diverted";
  }

  const once = irreversible ? onceHolds(decision, call, onceKeysOf(decision.procedure, tool)) : [];
  const before = !("cause" in once) && once.length > 0 ? findEarlier(decision, once) : undefined;
  // A call that won't run spends no quota and needs nobody's approval.
  const checks = (act: Act): Check[] =>
    act.contracts.flatMap((contract) => contract.require).filter(({ kind }) => !before || kind !== "quota");
  const failed = first(acts, (act) => firstFailure(decision, checks(act), act.subject, began));
  if (failed) return failed;
  if ("cause" in once) return once;
  if (before && decision.config.observe) {
    const rule = `tools.${contracts.find((contract) => contract.once)?.tool.text ?? tool}.once`;
    return { kind: "false", code: "once", rule, cause: describeEarlier(before) };
  }
  if (before) return holdBack(decision, { agent, id: call.id, tool, args }, before);
  const doubt = irreversible ? repeatQuestion(decision.item, call) : undefined;
  const approval = first(acts, (act) => approvalFor(decision, checks(act), act.subject, { tool, args }, doubt));
  if (approval && "cause" in approval) return approval;
  if (approval) {
    decision.emit({ type: "waiting", wait: approval });
    return "diverted";
  }
  recordAdmission(decision, call, {
    ...(edits.length > 0 && { edits }),
    ...(script && script.touches.length > 0 && { touches: true }),
    ...(sleeps && { sleeps }),
  });
  const holds = [...once, ...reservations(decision, acts)];
  changeHolds(decision, { agent, id: call.id, holds }, "open");
  return "admitted";
}

/** Several checks of one quota, as for a day and a month, share one entry. */
function reservations(decision: Decision, acts: readonly Act[]): Hold[] {
  const holds = new Map<string, Hold & { kind: "quota" }>();
  for (const { contracts, subject } of acts) {
    for (const check of contracts.flatMap(({ require }) => require)) {
      if (check.kind !== "quota") continue;
      const facts = factsFor(decision, subject);
      const hold = (!check.if || truth(check.if, facts) === true) && quotaHold(decision, check, facts);
      if (!hold || "cause" in hold) continue;
      const other = holds.get(hold.id);
      if (!other || parseAmount(other.amount) < parseAmount(hold.amount)) holds.set(hold.id, hold);
    }
  }
  return [...holds.values()];
}

function recordAdmission(decision: Decision, { agent, id, tool, args, proxied }: CallInput, traits: Traits = {}): void {
  const irreversible = isIrreversible(decision.procedure, tool);
  decision.emit({
    type: "call_admitted",
    agent,
    id,
    tool,
    args,
    ...(irreversible && { irreversible }),
    ...(proxied && { proxied }),
    ...traits,
  });
}

/** A server's tool by its full name, so that a contract on `shop.*` can't be dodged by leaving `shop.` off. */
export function fullName({ catalog }: Pick<RunConfig, "catalog">, tool: string): string {
  return catalog.includes(tool) ? tool : (catalog.find((name) => bareName(name) === tool) ?? tool);
}

/** Hosts spell paths in their own ways. Contracts and evidence see one. */
function normalized({ config, workspace }: Decision, { tool, args, cwd }: Call): Call {
  if (!isBuiltIn(tool)) return { tool: fullName(config, tool), args };
  return {
    tool,
    args: typeof args.path === "string" ? { ...args, path: workspacePath(args.path, workspace, cwd) } : args,
  };
}

function bindFailure(decision: Decision, act: Act, began?: Position): CheckFailure | undefined {
  const failed = bindFailureAt(decision, act, decision.item.position);
  const earlier = !failed && began && bindFailureAt(decision, act, began);
  return earlier ? blind(earlier) : failed;
}

function bindFailureAt(decision: Decision, { contracts, subject }: Act, position: Position): CheckFailure | undefined {
  for (const { tool, bind } of contracts) {
    for (const [path, expression] of bind) {
      if (isUnknowable(decision, [expression])) continue;
      const wanted = expression.evaluate(factsFor(decision, subject, position));
      const given = valueAt(subject.args ?? {}, path);
      if (wanted.ok && given !== undefined && identifies(given, wanted.value)) continue;
      const rule = `tools.${tool.text}.bind`;
      if (!wanted.ok) return { ...failureOf(wanted, expression.source), rule };
      const cause = `${path} is ${given === undefined ? "missing" : quoted(given)}, and for this item it must be ${quoted(wanted.value)}`;
      return {
        kind: "false",
        code: "bind",
        cause,
        rule,
        next: `work on this item only, with ${path} = ${quoted(wanted.value)}`,
      };
    }
  }
  return undefined;
}

/** A tool would write the mask where the secret was. Filling the secret in would let an agent send it anywhere. */
function maskFailure({ config }: Decision, args: JsonObject): CheckFailure | undefined {
  const mask = config.isMask && findMask(args, config.isMask);
  if (!mask) return undefined;
  return {
    kind: "false",
    code: "mask",
    cause: `its arguments hold ${mask}, which only stands for a secret that Pawl hid from you, and the tool would use it as it is`,
    next: "leave that text out, for instance by changing only the other lines, or call pawl_ask",
  };
}

function first<T, R>(values: readonly T[], find: (value: T) => R | undefined): R | undefined {
  for (const value of values) {
    const found = find(value);
    if (found !== undefined) return found;
  }
  return undefined;
}
