import { hash } from "node:crypto";
import type { Expression, Facts } from "../../procedure/expression/index.js";
import type { Hold } from "../../protocol/events.js";
import { canonical, type Json } from "../../protocol/json.js";
import type { RunConfig } from "../config.js";
import { quoted } from "../messages/clip.js";
import type { Decision } from "./decision.js";
import { type CheckFailure, failureOf } from "./failure.js";
import { respelled } from "./sameness.js";
import type { OpenCall } from "./state.js";

/** What a call takes from the ledger when it is admitted, and gives back if it turns out not to have run. */

/** Names a hold by what some expressions come to. */
export function identity(
  config: RunConfig,
  { kind, name, local }: Pick<Hold, "kind" | "name"> & { local?: boolean },
  expressions: readonly Expression[],
  facts: Facts,
): Pick<Hold, "id" | "name" | "values" | "local"> | CheckFailure {
  const values: Json[] = [];
  for (const expression of expressions) {
    const result = expression.evaluate(facts);
    if (!result.ok) return failureOf(result, expression.source);
    const { value } = result;
    // All the calls that lack the value would be taken for one.
    if (value === null || (typeof value === "string" && value.trim() === ""))
      return {
        kind: "error",
        code: kind,
        cause: `\`${expression.source.trim()}\` is ${quoted(value)}, and ${kind} needs a value`,
      };
    values.push(value);
  }
  const own = local || config.rehearsal || config.observe !== undefined;
  return { id: holdId(kind, name, values, own ? (config.run ?? "") : null), name, values, ...(own && { local: true }) };
}

/** This formula is a stored format. `run` is set for a hold that counts in one run alone. */
export function holdId(kind: Hold["kind"], name: string, values: Json[], run: string | null): string {
  return hash("sha256", canonical([kind, name, respelled(values), run])).slice(0, 32);
}

/**
 * A call takes effect some time after it is admitted. Were its window to start at the admission, two calls that were a
 * window apart for Pawl could be closer for the tool, and the tool's own log would show the cap exceeded.
 */
export function changeHolds(
  decision: Decision,
  { agent, id, heldAt: before, holds = [] }: Pick<OpenCall, "agent" | "id" | "heldAt" | "holds">,
  status: "open" | "ran" | "freed",
  since = decision.now,
): void {
  if (holds.length > 0) decision.emit({ type: "holds_changed", agent, id, holds: [...holds], since, before, status });
}
