import type { Reply } from "../../protocol/agent.js";
import type { Tried } from "../../protocol/events.js";
import { sentence } from "../messages/clip.js";
import { beforeRetry } from "../messages/guidance.js";
import { nameOf, refusal } from "../messages/refusal.js";
import type { Decision } from "./decision.js";
import type { CheckFailure } from "./failure.js";
import { exceedLimit, fallBack, leaveDeadEnd } from "./flow.js";
import { exceededCount } from "./limits.js";
import { refusalsIn } from "./state.js";

/** What an item makes of an input. */
export interface Verdict {
  ok: boolean;
  text?: string;
  /** Shown last, after the guidance. */
  detail?: string;
  /** The agent needs to be told where the item stands, even if it hasn't moved. */
  guide?: boolean;
  withhold?: boolean;
  /** The turn ends, whatever the item's state. */
  dismiss?: boolean;
  /** The context must be ended now. */
  halt?: boolean;
  recorded?: Reply["recorded"];
  steering?: Reply["steering"];
}

export interface Asker {
  agent: string;
  round?: string;
}

/** A model can't learn from a refusal before its message ends, so a round counts once, unless it has no end. */
const FREE_IN_ROUND = 200;

/** Records a refusal, and holds the item to its limit on them. */
export function refuse(
  decision: Decision,
  { agent, round, said }: Asker & { said?: string },
  tried: Tried,
  failed: CheckFailure,
  forgiven = false,
): Verdict {
  const { code, cause, rule, detail } = failed;
  const refused = { type: "refused", agent, round, tried, code, cause, rule, detail, ...(said && { said }) } as const;
  if (decision.config.observe) {
    decision.emit({ ...refused, counts: false, observed: true });
    if (failed.else) fallBack(decision, failed.else, cause);
    return { ok: true };
  }
  if (failed.else) {
    decision.emit({ ...refused, counts: false });
    fallBack(decision, failed.else, cause);
    return { ok: false, text: `Pawl refused ${nameOf(tried)}: ${sentence(cause)}`, detail, guide: true };
  }
  const earlier = refusalsIn(decision.item, agent, round);
  const counts = earlier >= FREE_IN_ROUND || (earlier === 0 && !forgiven);
  const text = refusal(decision.item, tried, failed);
  decision.emit({ ...refused, counts });
  const limit = "on" in tried && tried.on === "stop" ? "stops" : "refusals";
  const exceeded = exceededCount(decision, limit, decision.item.inState[limit]);
  if (exceeded) exceedLimit(decision, exceeded, failed.cause);
  const over = exceeded || (failed.kind === "error" && leaveDeadEnd(decision));
  if (over && limit === "stops") return { ok: true, dismiss: true };
  const retry = "tool" in tried && !over ? beforeRetry(decision, tried.tool, failed) : undefined;
  return { ok: false, text, detail: detail ?? retry, guide: true };
}
