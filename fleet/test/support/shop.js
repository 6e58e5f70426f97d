import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../../../examples/serve.mjs";

const { TOOL_LOG, MACHINE } = process.env;
const input = { id: { type: "string" } };

/** While the file `hold-MACHINE` lies beside the log, a refund on that machine has been made and is not answered. */
async function held(id) {
  const path = `${TOOL_LOG}.hold-${MACHINE}`;
  if (existsSync(path)) writeFileSync(`${TOOL_LOG}.held-${MACHINE}`, id);
  while (existsSync(path)) await sleep(20);
}

serve("shop", {
  order: { description: "An order.", input, run: ({ id }) => ({ total: Number(id.slice(1)) * 7 }) },
  refund: { description: "Pays money back.", input, run: ({ id }) => held(id).then(() => "refunded") },
  variable: { description: "A variable of this server's.", input, run: ({ id }) => `It is ${process.env[id]}` },
});
