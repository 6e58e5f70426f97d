import { readFileSync } from "node:fs";
import { serve } from "../serve.mjs";

const orders = JSON.parse(readFileSync(new URL("orders.json", import.meta.url), "utf8"));
const input = { refund_id: { type: "string" } };

function find(id) {
  if (!orders[id]) throw new Error(`There is no refund request ${id}.`);
  return orders[id];
}

serve("shop", {
  get_order: {
    description: "The order behind a refund request.",
    input,
    run: ({ refund_id }) => ({ refund_id, total: find(refund_id).total, damaged: find(refund_id).damaged }),
  },
  get_delivery: {
    description: "How late that order was delivered.",
    input,
    run: ({ refund_id }) => ({ refund_id, days_late: find(refund_id).days_late }),
  },
  submit_decision: {
    description: "Approve or deny a refund request. This can't be undone.",
    input: { ...input, decision: { type: "string", enum: ["approve", "deny"] } },
    run: ({ refund_id, decision }) => ({ refund_id, recorded: decision }),
  },
});
