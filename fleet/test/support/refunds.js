import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const SHOP = { shop: { command: "node", args: [fileURLToPath(new URL("shop.js", import.meta.url))] } };

/** Each item is looked up, and then refunded, which can't be taken back. One in fifty ends as failed. */
export function refunds(count, contract = {}) {
  const procedure = {
    items: { from: "ids.txt" },
    servers: SHOP,
    tools: { "shop.*": { bind: { id: "item.value" } }, refund: { irreversible: true, ...contract } },
    states: {
      look: {
        do: "LOOK {{item.value}}",
        allow: ["order"],
        next: [
          { to: "fraud", require: [{ called: ["order"] }, { that: "got.order.total % 350 == 0" }] },
          { to: "pay", require: [{ called: ["order"] }] },
        ],
      },
      pay: { do: "PAY {{item.value}}", allow: ["refund"], next: [{ to: "done", require: [{ called: ["refund"] }] }] },
      done: { end: "done" },
      fraud: { end: "failed" },
    },
    output: { total: "got.order.total", refunded: "last(calls.refund).args.id" },
  };
  return { procedure, script, files: { "ids.txt": Array.from({ length: count }, (_, i) => `R${i + 1}`).join("\n") } };
}

export function script({ latest }) {
  const [, step, id] = /(LOOK|PAY) (R\d+)/.exec(latest) ?? [];
  return step ? { calls: [[step === "LOOK" ? "order" : "refund", { id }]] } : { text: "Done." };
}

export const refunded = (box) => box.served().flatMap(({ tool, args }) => (tool === "refund" ? args.id : []));

/** Keeps a machine's tool server from answering refunds. `caught()` gives the id of one that it has made meanwhile. */
export function holdRefunds(box, machine) {
  const [hold, held] = ["hold", "held"].map((name) => `${box.env.TOOL_LOG}.${name}-${machine}`);
  writeFileSync(hold, "");
  return { caught: () => (existsSync(held) ? readFileSync(held, "utf8") : ""), release: () => rmSync(hold) };
}
