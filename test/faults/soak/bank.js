import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../../../examples/serve.mjs";

/** It pays whatever it is asked to, as often as it is asked, and writes down each payment and its time. */

const input = { order: { type: "string" }, amount: { type: "number" } };

serve("bank", {
  get_order: { description: "An order.", input: { order: input.order }, run: ({ order }) => ({ order }) },
  refund: {
    description: "Pays.",
    input,
    async run({ order, amount }) {
      appendFileSync(process.env.PAYMENTS, `${JSON.stringify({ order, amount, at: Date.now() })}\n`);
      // So that some kills fall between a payment and its receipt.
      await sleep(20);
      return { paid: order };
    },
  },
});
