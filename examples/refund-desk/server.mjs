import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { serve } from "../serve.mjs";

const orders = JSON.parse(readFileSync(new URL("orders.json", import.meta.url), "utf8"));
const order_id = { type: "string" };

serve("shop", {
  get_order: {
    description: "An order's total, and how it arrived.",
    input: { order_id },
    run({ order_id }) {
      if (!Object.hasOwn(orders, order_id)) throw new Error(`404: there is no order ${order_id}.`);
      return { order_id, ...orders[order_id] };
    },
  },
  refund: {
    description: "Pay an amount back to the card that an order was paid with. This can't be undone.",
    input: { order_id, amount: { type: "number" } },
    run: ({ order_id, amount }) => ({ refund_id: randomUUID(), order_id, amount }),
  },
  tell_customer: {
    description: "Write to the customer that their request was not paid, and why.",
    input: { request_id: { type: "string" }, outcome: { type: "string" } },
    run: () => ({ sent: true }),
  },
});
