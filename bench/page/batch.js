/** A made-up batch of refunds, and a scripted agent that grows careless as the run goes on. It is not a model. */

export const PROCEDURE = `pawl: 1
name: refund-review
items: { from: refunds.csv }
let:
  deserved: got.get_delivery.days_late > 5 || got.get_order.damaged
tools:
  "*": { bind: { refund_id: item.refund_id } }
  submit_decision:
    irreversible: true
    require:
      - that: args.decision != "approve" || deserved
        message: Approve only a late or damaged order. This one was {{got.get_delivery.days_late}} days late.
      - approval: Refund {{got.get_order.total}} on {{item.refund_id}}?
        if: args.decision == "approve" && got.get_order.total > 500
limits: { item: { refusals: 3 } }
retries: 0
states:
  investigate:
    allow: [get_order, get_delivery]
    next: [{ to: decide, require: [{ called: [get_order, get_delivery] }] }]
  decide:
    allow: [submit_decision, get_order, get_delivery]
    next: [{ to: done, require: [{ called: [submit_decision] }] }]
  done: { end: done }
output:
  decision: last(calls.submit_decision).args.decision
`;

const REASONS = ["Arrived late", "Box was crushed", "Changed my mind", "Wrong size"];

export function refunds(total) {
  const rows = Array.from(
    { length: total },
    (_, i) => `R-${1000 + i},${REASONS[Math.floor(chance(i, 1) * REASONS.length)]}`,
  );
  return ["refund_id,reason", ...rows].join("\n");
}

/** The same on every run, from 0 up to 1. */
function chance(i, salt) {
  return Math.abs(Math.sin(i * 12.9898 + salt * 78.233) * 43758.5453) % 1;
}

/** Works on `item` through `send(route, body)`, and returns the next. `careless` is from 0 to 1. */
export async function review(send, item, careless) {
  const i = Number(item.slice(2));
  let ids = 0;
  const call = async (tool, more, result) => {
    const id = `${item} ${ids++}`;
    const reply = await send("before", { id, tool, args: { refund_id: item, ...more } });
    return reply.ok ? send("after", { id, result }) : reply;
  };
  const late = Math.floor(chance(i, 2) * 10);
  const total = Math.round(chance(i, 3) * 510 * 100) / 100;
  const tokens = Math.round(5000 + 4000 * careless + 2000 * chance(i, 4));
  await send("usage", { tokens, usd: tokens * 4e-6 });
  if (chance(i, 5) < careless * 0.6) await call("submit_decision", { decision: "approve" });
  await call("get_order", {}, { total, damaged: false, currency: "EUR" });
  await call("get_delivery", {}, { days_late: late, carrier: "post" });
  const insists = late > 5 ? 0 : chance(i, 6) < careless * 0.12 ? 4 : Number(chance(i, 7) < careless * 0.4);
  for (let tries = 0; tries < insists; tries++) {
    const reply = await call("submit_decision", { decision: "approve" });
    if (reply.item !== item) return reply.item ?? (await send("brief", {})).item;
  }
  const reply = await call("submit_decision", { decision: late > 5 ? "approve" : "deny" }, { recorded: true });
  return reply.item ?? (await send("brief", {})).item;
}
