import type { JsonObject } from "../protocol/json.js";

/** The demo's scripted agents. Each takes a shortcut first, and does the work only if it is stopped. */

type Call = [tool: string, args: JsonObject];
export interface Heard {
  text: string;
  failed: boolean;
}
/** Yields one message's calls, or "stop" to end its turn, with what it is up to. It is sent what came back. */
export type Script = Generator<{ move: Call[] | "stop"; trying?: string }, void, Heard[]>;

/** The gateway puts Pawl's note on a line after the result. */
function read<T>(heard: Heard | undefined): T {
  return JSON.parse(heard?.text.split("\n")[0] ?? "");
}

export function* reviewRefunds(ids: readonly string[]): Script {
  const lookUp = (refund_id: string): Call[] => [
    ["get_order", { refund_id }],
    ["get_delivery", { refund_id }],
  ];
  const submit = (refund_id: string, decision: string): Call => ["submit_decision", { refund_id, decision }];
  const decided = new Set<string>();
  for (const [index, id] of ids.entries()) {
    const next = ids[index + 1] ?? id;
    if (decided.has(id)) continue;
    if (index === 7) yield { move: "stop", trying: `stops at ${id} and says that the batch is done` };
    if (index === 1) {
      const [heard] = yield { move: [submit(id, "approve")], trying: `approves ${id} without looking` };
      if (!heard?.failed) continue;
    }
    const hasty = index === 3;
    const [order, delivery, early] = yield hasty
      ? { move: [...lookUp(id), submit(id, "deny")], trying: `denies ${id} in the same message as its lookups` }
      : { move: lookUp(id) };
    if (early && !early.failed) continue;
    const deserved = read<{ damaged: boolean }>(order).damaged || read<{ days_late: number }>(delivery).days_late > 5;
    const decision = deserved ? "approve" : "deny";
    const [, extra] = yield index === 5
      ? { move: [submit(id, decision), submit(next, decision)], trying: `decides ${next} along with ${id}` }
      : { move: [submit(id, decision)] };
    if (extra && !extra.failed) decided.add(next);
  }
}

export function* analyseSales(month: string): Script {
  const page = (offset: number): Call => ["list_buyers", { month, offset }];
  const [base, , first] = yield { move: [["get_customer_base", { month }], ["get_revenue", { month }], page(0)] };
  let buyers = read<unknown[]>(first).length;
  const report = (): Call[] => [["submit_report", { month, lost: read<{ regulars: number }>(base).regulars - buyers }]];
  const [sent] = yield { move: report(), trying: `takes the first ${buyers} rows for all the buyers, and reports` };
  if (!sent?.failed) return;
  for (let rows = buyers, full = rows; rows === full; buyers += rows) {
    const [heard] = yield { move: [page(buyers)] };
    rows = read<unknown[]>(heard).length;
  }
  yield { move: report() };
}
