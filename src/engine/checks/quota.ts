import type { CheckOf } from "../../procedure/checks.js";
import type { Expression, Facts } from "../../procedure/expression/index.js";
import { amountOf, amountText, parseAmount } from "../../protocol/amount.js";
import type { Hold } from "../../protocol/events.js";
import type { Decision } from "../item/decision.js";
import { type CheckFailure, failureOf } from "../item/failure.js";
import { identity } from "../item/ledger-holds.js";
import { quoted } from "../messages/clip.js";
import type { Checker } from "./checker.js";

export const quota: Checker<"quota"> = {
  test(check, { decision, facts }) {
    const hold = quotaHold(decision, check, facts);
    if ("cause" in hold) return hold;
    const max = evaluated(check.max, facts);
    if (typeof max !== "bigint") return max;
    const { name, per } = check;
    const used = decision.ledger.used(hold.id, per ? decision.now - per.seconds * 1000 : -1, name);
    if (used + parseAmount(hold.amount) <= max) return undefined;
    const whose = hold.values.length > 0 ? ` for ${hold.values.map((value) => quoted(value)).join(", ")}` : "";
    return {
      kind: "false",
      code: "quota",
      cause: `it would add ${hold.amount} to the quota "${name}"${whose}, which has used ${amountText(used)} of its ${amountText(max)} ${per ? `per ${per.text}` : "for this run"}`,
      next: "don't split or change the call to make it fit; call pawl_ask",
    };
  },
};

/** What a call would reserve. */
export function quotaHold(
  { config }: Decision,
  { name, by, add, per }: CheckOf<"quota">,
  facts: Facts,
): (Hold & { kind: "quota" }) | CheckFailure {
  const amount = add ? evaluated(add, facts) : parseAmount("1");
  if (typeof amount !== "bigint") return amount;
  const named = identity(config, { kind: "quota", name, local: !per }, by, facts);
  return "cause" in named ? named : { kind: "quota", ...named, amount: amountText(amount) };
}

function evaluated(expression: Expression, facts: Facts): bigint | CheckFailure {
  const result = expression.evaluate(facts);
  if (!result.ok) return failureOf(result, expression.source);
  return (
    amountOf(result.value) ?? {
      kind: "error",
      code: "quota",
      cause: `\`${expression.source.trim()}\` is ${quoted(result.value)}, and a quota takes only a number that is 0 or more`,
    }
  );
}
