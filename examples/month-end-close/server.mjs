import { readFileSync } from "node:fs";
import { serve } from "../serve.mjs";

// Made-up books. Postings last as long as this process does.
const books = JSON.parse(readFileSync(new URL("books.json", import.meta.url), "utf8"));
const postings = [];
const input = { account: { type: "string" } };
const balance = (opening, lines) => Math.round(lines.reduce((sum, { amount }) => sum + amount, opening) * 100) / 100;
const shown = ({ ref, text, amount }) => ({ ref, text, amount });
/** Like many real tools, these report a failure as ordinary text. */
const forAccount = (run) => (args) =>
  books[args.account] ? run(books[args.account], args) : `Error: no account ${args.account}`;

serve("books", {
  get_statement: {
    description: "The bank's statement for the month.",
    input,
    run: forAccount(({ opening, lines }) => ({ opening, lines: lines.map(shown), closing: balance(opening, lines) })),
  },
  get_ledger: {
    description: "Our own ledger for the month.",
    input,
    run: forAccount(({ opening, lines }, { account }) => {
      const entries = [
        ...lines.filter(({ booked }) => booked),
        ...postings.filter((entry) => entry.account === account),
      ].map(shown);
      return { entries, balance: balance(opening, entries) };
    }),
  },
  post_adjustment: {
    description: "Post a journal entry for statement lines that the ledger lacks. This can't be undone.",
    input: { ...input, amount: { type: "number" }, refs: { type: "array", items: { type: "string" } } },
    run: forAccount((_, { account, amount, refs }) => {
      postings.push({ account, ref: `ADJ-${postings.length + 1}`, text: refs.join(", "), amount });
      return { posted: true, entry: postings.at(-1).ref };
    }),
  },
});
