import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../../examples/serve.mjs";

const input = { id: { type: "string", default: "" } };
const tool = (run, more = {}) => ({ description: "A tool for tests.", input: { ...input, ...more }, run });

serve("tools", {
  order: tool(({ id }) => ({ id, total: 10 })),
  delivery: tool(({ id }) => ({ content: [{ type: "text", text: "On time." }], structuredContent: { id, late: 0 } })),
  decide: tool(() => "decided", { verdict: { type: "string", default: "" } }),
  echo: tool(({ text, times = 1 }) => text.repeat(times), {
    text: { type: "string" },
    times: { type: "integer", default: 1 },
  }),
  env: tool(({ id }) => process.env[id] ?? "unset"),
  fail: tool(() => Promise.reject(new Error("declined"))),
  hang: tool(() => sleep(600_000, "late", { ref: false })),
  die: tool(() => process.exit(1)),
});
