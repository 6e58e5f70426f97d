import type { Expression } from "../../procedure/expression/index.js";
import { contractsFor } from "../../procedure/model.js";
import { bareName } from "../../procedure/tools.js";
import type { Hold, Repeat } from "../../protocol/events.js";
import type { JsonObject } from "../../protocol/json.js";
import { factsFor } from "../checks/checker.js";
import { firstFailure } from "../checks/evaluate.js";
import type { Ledger, OnceRecord } from "../ledger.js";
import { quoted } from "../messages/clip.js";
import type { Decision } from "./decision.js";
import { parseResult } from "./evidence.js";
import type { CheckFailure } from "./failure.js";
import { identity } from "./ledger-holds.js";
import { sameArguments } from "./sameness.js";

/** `once`: what becomes of a call that some item of some run has made before. */

type OnceHold = Hold & { kind: "once" };

/** Another item's call that is younger than this may just be slow, and is worth a short wait. */
const RECENT_MS = 60_000;

export function onceHolds(
  decision: Decision,
  { tool, args }: { tool: string; args: JsonObject },
  keys: readonly Expression[][],
  name = bareName(tool),
): OnceHold[] | CheckFailure {
  const { config } = decision;
  const holds = new Map<string, OnceHold>();
  for (const key of keys) {
    const named = identity(config, { kind: "once", name }, key, factsFor(decision, { args }));
    if ("cause" in named) return { ...named, code: "once" };
    const server = name === tool ? "" : (config.serverId?.(tool.slice(0, -name.length - 1)) ?? "");
    holds.set(named.id, { kind: "once", ...named, tool, server });
  }
  return [...holds.values()];
}

export interface Earlier {
  hold: OnceHold;
  record: OnceRecord;
}

export function findEarlier({ ledger }: Decision, holds: readonly OnceHold[]): Earlier | undefined {
  return holds.flatMap((hold) => {
    const record = ledger.once(hold.id);
    return record ? { hold, record } : [];
  })[0];
}

/** The call doesn't run. Either the earlier result becomes evidence, or the item waits for a person. */
export function holdBack(decision: Decision, call: Repeat["call"], { hold, record }: Earlier): "reused" | "diverted" {
  if (!record.ran && decision.now - record.at < RECENT_MS)
    decision.ask(`settle ${hold.id}`, { kind: "settle", calls: [], record: hold.id });
  const doubt = doubtOf(decision, call, { hold, record });
  const origin = { id: record.run, key: record.key ?? "" };
  if (doubt === undefined) {
    decision.emit({ type: "call_reused", ...call, result: record.result ?? null, origin });
    return "reused";
  }
  const ways = `To go on as if it had been done for this item, resolve it as having run. To let it run again: pawl records clear ${shortId(hold.id)} REASON`;
  const text = `${describeEarlier({ hold, record })}, ${doubt}. Pawl did not run it again. ${ways}`;
  const repeat = { call, record: { id: hold.id, ran: record.ran }, origin };
  decision.emit({ type: "waiting", wait: { kind: "question", text, repeat } });
  return "diverted";
}

/** Whether the record that an item waits on has been settled, freed or cleared since. */
export function hasMovedOn(ledger: Ledger, { record }: Repeat): boolean {
  return ledger.once(record.id)?.ran !== record.ran;
}

export function describeEarlier({ hold, record: { run, key } }: Earlier): string {
  const values = hold.values.map((value) => quoted(value)).join(", ");
  return `${hold.name} for ${values} was already called by ${key === null ? "" : `item ${key} of `}run ${run}`;
}

export function shortId(id: string): string {
  return id.slice(0, 12);
}

/** Why the earlier result can't stand for this call's. */
function doubtOf(
  decision: Decision,
  { agent, tool, args }: Repeat["call"],
  { hold, record }: Earlier,
): string | undefined {
  if (!record.ran) return "and it is not known whether that call took effect";
  if (record.args === undefined || record.result === undefined) return "and its arguments and result have been erased";
  if (record.server !== hold.server) return "on another server";
  if (!sameArguments(record.args, args)) return `with other arguments: ${quoted(record.args, 500)}`;
  // A person who found that a call ran may have had no result to give.
  if (record.result === null) return undefined;
  const checks = contractsFor(decision.procedure, tool).flatMap(({ expect }) => expect);
  const failed = firstFailure(decision, checks, { agent, args, result: parseResult(record.result) });
  return failed && `and its result fails this item's checks: ${failed.cause}`;
}
