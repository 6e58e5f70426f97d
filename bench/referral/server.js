import { serve } from "../../examples/serve.mjs";
import { RETRIEVALS, readAccounts } from "./task.js";

/** The task's tools over the CSV file that the first argument names, and two that record a decision. */
const accounts = readAccounts(process.argv[2]);
const input = { account_id: { type: "string" } };

function retrieval(columns) {
  const names = columns.split(" ");
  return {
    description: `An account's ${names.join(", ")}.`,
    input,
    run({ account_id }) {
      const account = accounts.get(account_id);
      if (!account) throw new Error(`There is no account ${account_id}.`);
      return { account_id, ...Object.fromEntries(names.map((name) => [name, account[name] ?? null])) };
    },
  };
}

serve("referral", {
  ...Object.fromEntries(Object.entries(RETRIEVALS).map(([name, columns]) => [name, retrieval(columns)])),
  determine_enforcement_action: {
    description: "Guidance on choosing an action.",
    input,
    run: () => "Find the violation type and the risk level, then take the action that the procedure gives for the two.",
  },
  record_analysis: {
    description: "Record the action that you have arrived at, with the account's revenue.",
    input: { ...input, action: { type: "string" }, revenue_amount: { type: "number" } },
    run: () => ({ recorded: true }),
  },
  submit_decision: {
    description: "Enforce an action on an account. This can't be undone.",
    input: { ...input, action: { type: "string" } },
    run: () => ({ submitted: true }),
  },
});
