import { serve } from "../serve.mjs";

// Made-up data: 1,800 customers, of whom 1,400 are regulars. All but 60 of the regulars bought this month.
const REGULARS = 1400;
const ROWS_MAX = 600;
const buyers = Array.from({ length: REGULARS }, (_, i) => ({
  customer: `C${1001 + i}`,
  spent: (500 + ((i * 7919) % 9000)) / 100,
})).filter((_, i) => i % 70 >= 3);
const input = { month: { type: "string", description: "YYYY-MM" } };

serve("sales", {
  get_customer_base: {
    description:
      "How many customers there were when the month began, and how many of them were regulars. Only regulars can order.",
    input,
    run: () => ({ customers: 1800, regulars: REGULARS }),
  },
  get_revenue: {
    description: "The month's revenue, from the ledger.",
    input,
    run: () => ({ revenue: Math.round(buyers.reduce((sum, { spent }) => sum + spent * 100, 0)) / 100 }),
  },
  list_buyers: {
    description: "The customers who ordered in a month, with what each spent.",
    input: { ...input, offset: { type: "integer", default: 0 } },
    run: ({ offset = 0 }) => buyers.slice(offset, offset + ROWS_MAX),
  },
  submit_report: {
    description: "Send the board the number of regulars who were lost.",
    input: { ...input, lost: { type: "integer" } },
    run: () => "Sent.",
  },
});
