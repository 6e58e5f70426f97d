import { isIrreversible } from "../../procedure/family.js";
import { type Contract, contractsFor } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import { canonical, type Json, own, valueAt } from "../../protocol/json.js";
import { isBuiltIn } from "../../protocol/tools.js";
import type { Setting } from "../setting.js";
import { quoted } from "../words/clip.js";
import { accessFault, type Call, reachOf, workspacePath } from "./access.js";
import { approvalFor, factsFor, firstFault, type Subject } from "./checks.js";
import { blind, type Fault, faultOf } from "./fault.js";
import { pastLimit } from "./flow.js";
import { laps, passedBudget, passedCount } from "./limits.js";
import { isUnknowable } from "./observed.js";
import { type Asker, type Ruling, refuse } from "./refuse.js";
import { fingerprint, type Position } from "./state.js";
import type { Turn } from "./turn.js";

/** The tool gate. */

export interface CallInput extends Call, Asker {
  id: string;
  fronted?: boolean;
}

/** Something that a call does, and the contracts on it. */
interface Act {
  contracts: Contract[];
  subject: Subject;
}

export function gate(turn: Turn, input: CallInput): Ruling {
  const { tool, args } = normalized(turn, input);
  const began = input.round === undefined ? undefined : own(turn.item.rounds, input.agent)?.position;
  const no = (fault: Fault): Ruling => {
    const ruling = refuse(turn, input, { tool, args }, fault);
    if (turn.setting.observe) recordAdmission(turn, { ...input, tool, args });
    return ruling;
  };
  const allowIn = ({ state }: Position): string => `states.${state}.allow`;

  const reach = reachOf(turn, { ...input, tool });
  if ("cause" in reach) return no(reach);
  const forbidden = accessFault(turn, reach, turn.item.position);
  if (forbidden) return no({ ...forbidden, rule: allowIn(turn.item.position) });
  const earlier = began && began !== turn.item.position && accessFault(turn, reach, began);
  if (earlier) return no(blind({ ...earlier, rule: allowIn(began), cause: `the item was in state "${began.state}"` }));

  const outcome = admit(turn, { ...input, tool, args }, reach.writes, began);
  if (outcome === "admitted") return { ok: true };
  return outcome === "diverted" ? { ok: false, text: `Pawl did not run ${bareName(tool)}.`, guide: true } : no(outcome);
}

/**
 * Holds a call to the limits and to its contracts, and admits it if it passes. `diverted`: the item has gone
 * elsewhere, past a limit or to wait for approval.
 */
export function admit(
  turn: Turn,
  call: CallInput,
  writes: readonly string[] = [],
  began?: Position,
): "admitted" | "diverted" | Fault {
  const { agent, tool, args } = call;
  const contracts = contractsFor(turn.procedure, tool);
  const irreversible = isIrreversible(turn.procedure, tool);
  if (irreversible && turn.item.origin?.speculative)
    return { kind: "false", cause: `${bareName(tool)} is irreversible, and this attempt may be thrown away` };
  const redirects = contractsFor(turn.procedure, "edit").filter((contract) => !contracts.includes(contract));
  const acts: Act[] = [
    { contracts, subject: { agent, args } },
    ...writes.map((path) => ({
      contracts: redirects,
      subject: { agent, args: { path: workspacePath(path, turn.workspace) } },
    })),
  ];
  const unfit =
    first(acts, (act) => bindFault(turn, act, began)) ??
    (irreversible ? repeatFault(turn, call) : undefined) ??
    slotFault(turn, contracts);
  if (unfit) return unfit;

  const { recent } = turn.item;
  const earlier = recent.length > 0 ? laps(recent, turn.now, fingerprint(tool, args)) : 0;
  const looping = passedCount(turn, "repeats", earlier + 1);
  const passed = passedBudget(turn, { calls: 1 }) ?? looping;
  if (passed) {
    const rule = passed.scope === "item" ? "limits" : `states.${turn.state.name}.limits`;
    if (turn.setting.observe)
      return { kind: "false", rule, cause: `it passes the ${passed.limit} limit (${passed.amount})` };
    pastLimit(turn, passed, passed === looping ? `${tool} ${quoted(args)} kept giving the same result` : undefined);
    return "diverted";
  }

  const checks = (act: Act): Contract["require"] => act.contracts.flatMap((contract) => contract.require);
  const fault = first(acts, (act) => firstFault(turn, checks(act), act.subject, began));
  if (fault) return fault;
  const question = first(acts, (act) => approvalFor(turn, checks(act), act.subject, { tool, args }));
  if (typeof question === "object") return question;
  if (question !== undefined) {
    turn.emit({ type: "waiting", wait: { kind: "approval", text: question, action: { tool, args } } });
    return "diverted";
  }
  recordAdmission(turn, call);
  return "admitted";
}

function recordAdmission(turn: Turn, { agent, id, tool, args, fronted }: CallInput): void {
  const irreversible = isIrreversible(turn.procedure, tool);
  turn.emit({
    type: "call_admitted",
    agent,
    id,
    tool,
    args,
    ...(irreversible && { irreversible }),
    ...(fronted && { fronted }),
  });
}

/** A server's tool by its full name, so that a contract on `shop.*` can't be dodged by leaving `shop.` off. */
export function fullName({ catalog }: Pick<Setting, "catalog">, tool: string): string {
  return catalog.includes(tool) ? tool : (catalog.find((name) => bareName(name) === tool) ?? tool);
}

export function alreadyDone(turn: Turn, { tool, args }: Call): boolean {
  return (own(turn.item.position.calls, tool) ?? []).some((call) => canonical(call.args) === canonical(args));
}

/** Hosts spell paths in their own ways. Contracts and evidence see one. */
function normalized({ setting, workspace }: Turn, { tool, args, cwd }: Call): Call {
  if (!isBuiltIn(tool)) return { tool: fullName(setting, tool), args };
  return {
    tool,
    args: typeof args.path === "string" ? { ...args, path: workspacePath(args.path, workspace, cwd) } : args,
  };
}

function bindFault(turn: Turn, act: Act, began?: Position): Fault | undefined {
  const fault = bindFaultAt(turn, act, turn.item.position);
  const earlier = !fault && began && began !== turn.item.position && bindFaultAt(turn, act, began);
  return earlier ? blind(earlier) : fault;
}

function bindFaultAt(turn: Turn, { contracts, subject }: Act, position: Position): Fault | undefined {
  for (const { tool, bind } of contracts) {
    for (const [path, expression] of bind) {
      if (isUnknowable(turn, [expression])) continue;
      const wanted = expression.evaluate(factsFor(turn, subject, position));
      const given = valueAt(subject.args ?? {}, path);
      if (wanted.ok && given !== undefined && identifies(given, wanted.value)) continue;
      const rule = `tools.${tool.text}.bind`;
      if (!wanted.ok) return { ...faultOf(wanted, expression.source), rule };
      const cause = `${path} is ${given === undefined ? "missing" : quoted(given)}, and for this item it must be ${quoted(wanted.value)}`;
      return { kind: "false", cause, rule, next: `work on this item only, with ${path} = ${quoted(wanted.value)}` };
    }
  }
  return undefined;
}

/** A table's cells are text, and a tool may take the same id as a number. `42` is "42", but `7` is not "007". */
export function identifies(given: Json, wanted: Json): boolean {
  const spelled = (value: Json): string => canonical(typeof value === "number" ? String(value) : value);
  return spelled(given) === spelled(wanted);
}

function repeatFault(turn: Turn, call: Call): Fault | undefined {
  const running = Object.values(turn.item.open).some(
    ({ tool, args }) => tool === call.tool && canonical(args) === canonical(call.args),
  );
  if (!running && !alreadyDone(turn, call)) return undefined;
  const contract = contractsFor(turn.procedure, call.tool).find(({ irreversible }) => irreversible);
  return {
    kind: "false",
    rule: contract && `tools.${contract.tool.text}.irreversible`,
    cause: `${bareName(call.tool)} is irreversible, and ${running ? "is already running" : "has already run"} with these arguments`,
  };
}

function slotFault(turn: Turn, contracts: readonly Contract[]): Fault | undefined {
  const taken = ({ tool }: Contract): number =>
    Object.entries(turn.item.slots).reduce((sum, [name, count]) => sum + (tool.matches(name) ? count : 0), 0);
  const full = contracts.find((contract) => contract.calls !== undefined && taken(contract) >= contract.calls);
  return (
    full && {
      kind: "false",
      rule: `tools.${full.tool.text}.limits`,
      cause: `${full.tool.text} has had its limit of ${full.calls} call${full.calls === 1 ? "" : "s"} for this item`,
    }
  );
}

function first<T, R>(values: readonly T[], find: (value: T) => R | undefined): R | undefined {
  for (const value of values) {
    const found = find(value);
    if (found !== undefined) return found;
  }
  return undefined;
}
