import { parseAmount } from "../protocol/amount.js";
import type { CallId, Entry } from "../protocol/events.js";
import type { Json, JsonObject } from "../protocol/json.js";

/** What `once` and quotas remember, over all the runs of a store. */
export interface Ledger {
  once(id: string): OnceRecord | undefined;
  /** A quota's total since the time `after`. */
  used(id: string, after: number, name: string): bigint;
}

export interface OnceRecord {
  run: string;
  /** Null once its run has been pruned. */
  key: string | null;
  call: CallId;
  tool: string;
  server: string;
  at: number;
  /** Otherwise it is not known whether it ran. */
  ran: boolean;
  /** These two are missing once they have been erased. */
  args?: JsonObject;
  result?: Json;
}

export const EMPTY_LEDGER: Ledger = { once: () => undefined, used: () => 0n };

/** A ledger with events of the run `run` laid over it, which it has not stored yet. */
export function overlaid(base: Ledger, run: string, entries: readonly Entry[]): Ledger {
  return {
    once(id) {
      let record = base.once(id);
      let args: JsonObject | undefined;
      for (const { item: key, event } of entries) {
        if (!("id" in event && "agent" in event)) continue;
        const call = { agent: event.agent, id: event.id };
        const own =
          record?.run === run && record.key === key && record.call.agent === call.agent && record.call.id === call.id;
        if (event.type === "call_admitted") ({ args } = event);
        if (event.type === "result_accepted" && record && own) record = { ...record, result: event.result };
        if (event.type !== "holds_changed") continue;
        const hold = event.holds.find((other) => other.id === id);
        if (hold?.kind !== "once") continue;
        const ran = event.status === "ran";
        if (record && own) record = event.status === "freed" ? undefined : { ...record, ran, at: event.since };
        else if (event.status !== "freed" && !record?.ran)
          record = { run, key, call, tool: hold.tool, server: hold.server, at: event.since, ran, args };
      }
      return record;
    },
    used(id, after, name) {
      let total = base.used(id, after, name);
      for (const { event } of entries) {
        if (event.type !== "holds_changed") continue;
        const { holds, status, since, before = -Infinity } = event;
        const change = BigInt(Number(status !== "freed" && since > after) - Number(before > after));
        for (const hold of holds)
          if (hold.kind === "quota" && hold.id === id) total += parseAmount(hold.amount) * change;
      }
      return total;
    },
  };
}
