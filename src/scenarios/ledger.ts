import { holdId } from "../engine/item/ledger-holds.js";
import type { Ledger, OnceRecord } from "../engine/ledger.js";
import type { Facts } from "../procedure/expression/scope.js";
import { onceKeysOf } from "../procedure/family.js";
import type { Procedure } from "../procedure/model.js";
import { bareName } from "../procedure/tools.js";
import { amountOf } from "../protocol/amount.js";
import type { Given } from "./syntax.js";
import { Mismatch } from "./world.js";

/** What a scenario's `given` says that other items have done. No real record is read. */
export class GivenLedger implements Ledger {
  private readonly records = new Map<string, OnceRecord>();
  private readonly quotas = new Map<string, bigint>();

  constructor(private readonly procedure: Procedure) {}

  once(id: string): OnceRecord | undefined {
    return this.records.get(id);
  }

  used(_id: string, _after: number, name: string): bigint {
    return this.quotas.get(name) ?? 0n;
  }

  add(entries: readonly Given[] = [], facts: () => Facts): void {
    const names = [...this.procedure.library.values()].flatMap(({ checks }) =>
      checks.flatMap((check) => (check.kind === "quota" ? check.name : [])),
    );
    for (const { earlier, quota, used = 0 } of entries) {
      if (quota !== undefined && !names.includes(quota)) throw new Mismatch(`the procedure has no quota "${quota}"`);
      if (quota !== undefined) this.quotas.set(quota, amountOf(used) ?? 0n);
      if (!earlier) continue;
      const { call: tool, args = {}, result } = earlier;
      const keys = onceKeysOf(this.procedure, tool);
      if (keys.length === 0)
        throw new Mismatch(`${tool} has no \`once\`, so an earlier call of it would change nothing`);
      for (const key of keys) {
        const values = key.map((expression) => {
          const value = expression.evaluate({ ...facts(), args });
          if (!value.ok) throw new Mismatch(`the earlier call of ${tool} can't be named: ${value.problem}`);
          return value.value;
        });
        const origin = { run: "(earlier)", key: "(earlier)", call: { agent: "", id: "" }, at: 0, server: "" };
        this.records.set(holdId("once", bareName(tool), values, null), {
          ...origin,
          tool,
          ran: result !== undefined,
          args,
          result,
        });
      }
    }
  }
}
