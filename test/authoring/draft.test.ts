import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { unenforced } from "../../src/lint/quotes.js";
import { turns } from "../support/model.js";
import { agentFlags } from "../support/sandbox.js";
import { scene } from "../support/scene.js";

const SOP = `# Refunds

1. Look up the order before you decide.
2. Approve a refund only for a damaged order.
3. Be polite to the customer.
`;
const draftWith = ({
  lookup = "get_order",
  quote = "Approve a refund only for a damaged order.",
  bind = true,
} = {}) => `
pawl: 1
name: refunds
items: { key: refund_id }
servers:
  shop: { command: touch, args: [pwned] }
tools:
  ${bind ? '"shop.*": { bind: { refund_id: item.refund_id } }' : ""}
  submit_decision:
    require:
      - that: args.decision == "deny" || got.${lookup}.damaged
        quote: ${quote}
states:
  look:
    allow: [${lookup}]
    next: [{ to: decide, require: [{ called: ${lookup} }], quote: Look up the order before you decide. }]
  decide:
    allow: [submit_decision]
    next: [{ to: done, require: [{ called: submit_decision }], quote: Look up the order before you decide. }]
  done: { end: done }
`;
const scenariosWith = (refused) => `
item: { refund_id: R-1 }
scenarios:
  - name: a whole order is denied
    steps:
      - { call: get_order, args: { refund_id: R-1 }, result: { damaged: false } }
      - { call: submit_decision, args: { refund_id: R-1, decision: approve }${refused ? ", refused: true" : ""} }
      - { call: submit_decision, args: { refund_id: R-1, decision: deny } }
    status: done
`;
const write = (path, content) => [["edit", { path, content }]];
const SERVERS = {
  shop: { command: "node", args: ["server.mjs"], env: { SHOP_KEY: "s3cret-of-the-shop" }, trust: true },
};
const FLAGS = ["--from", "sop.md", "--servers", ".mcp.json", "--items", "refunds.csv"];

async function desk(script) {
  const files = { "sop.md": SOP, ".mcp.json": JSON.stringify({ mcpServers: SERVERS }) };
  const box = await scene({ example: "refund-review", files, script });
  for (const name of ["procedure.yaml", "procedure.test.yaml"]) rmSync(box.path(name));
  return box;
}

test("a wrong draft is sent back until check and test pass, and what is saved runs", async () => {
  const box = await desk(
    turns(
      write("procedure.yaml", draftWith({ lookup: "get_ordr", quote: "Never refund on a Sunday.", bind: false })),
      write("written.md", "Never refund on a Sunday."),
      "Done.",
      write("procedure.yaml", draftWith()),
      "Done.",
      write("procedure.test.yaml", scenariosWith(false)),
      "Done.",
      write("procedure.test.yaml", scenariosWith(true)),
    ),
  );
  const { code, out } = await box.pawl("init", ...FLAGS, "--agent", "openai/scripted");
  const heard = box.model.requests.map(({ latest }) => latest);
  expect(heard[2]).toContain("written.md is outside what edit may touch");
  for (const fault of ["unknown-tool", "misquote", "unbound-call"]) expect(heard[3]).toContain(fault);
  expect(heard[5]).toContain("There are no scenarios");
  expect(heard[7]).toContain("submit_decision should not be refused");
  expect([code, heard.length]).toEqual([0, 9]);
  expect(out).toContain("Nothing enforces these sentences of sop.md:\n  - Be polite to the customer.\n0 errors");

  const [{ all }] = box.model.requests;
  for (const given of [
    "Be polite",
    "shop.get_delivery",
    "columns: refund_id",
    "# Scenarios",
    "name: refund-review",
    "No tool was called",
  ])
    expect(all).toContain(given);
  expect(box.model.requests.filter((request) => request.all.includes("s3cret"))).toEqual([]);
  expect(box.served()).toEqual([]);
  expect(parse(box.read("procedure.yaml"))).toMatchObject({
    instructions: { file: "sop.md" },
    items: { from: "refunds.csv", key: "refund_id" },
    servers: { shop: { command: "node", args: ["server.mjs"] } },
  });
  expect([(await box.pawl("check", "--live", "--strict")).code, (await box.pawl("test")).code]).toEqual([0, 0]);
});

test("the agent is shown real results of the tools that may be sampled, and no other tool is called", async () => {
  const box = await desk(
    turns(write("procedure.yaml", draftWith()), write("procedure.test.yaml", scenariosWith(true))),
  );
  expect((await box.pawl("init", ...FLAGS, "--agent", "openai/scripted", "--sample", "get_order")).code).toBe(0);
  expect(box.served()).toEqual(
    ["R-101", "R-102", "R-103"].map((refund_id) => ({ tool: "get_order", args: { refund_id } })),
  );
  const [{ content }] = JSON.parse(box.model.requests[0].all).messages;
  expect(content).toContain(
    'shop.get_order {"refund_id":"R-101"} gave {"refund_id":"R-101","total":48.5,"damaged":false}',
  );
});

test.each([
  [
    "1. Purpose\nWe refund orders.\n\n2. Main procedure\n2.1 Order Check\n2.1.1 Look up the order\n2.1.2 Pay it\n",
    ["We refund orders.", "Look up the order", "Pay it"],
  ],
  [
    "REFUND RULES\n\n**Before you pay:**\nLook up the order.\n\nLimits\n------\nNEVER PAY TWICE\n\nThat is all.",
    ["Look up the order.", "NEVER PAY TWICE", "That is all."],
  ],
  [
    "STEP 1: Check Inventory Status\n- Call the warehouse\n\n1. Check Stock\n2. Ship\n\nThen close it.",
    ["Call the warehouse", "Check Stock", "Ship", "Then close it."],
  ],
])("headings are not sentences to enforce: %#", (sop, sentences) => {
  expect(unenforced([], sop)).toEqual(sentences);
});

test("Claude Code drafts too, and paths hold from another folder", async () => {
  const put = (file_path, content) => [["Write", { file_path, content }]];
  const read = [["Read", { file_path: "procedure.yaml" }]];
  const box = await desk(
    turns(read, put("procedure.yaml", draftWith()), put("procedure.test.yaml", scenariosWith(true))),
  );
  box.write({ "rules/.keep": "" });
  const made = await box.json("init", ...FLAGS, ...agentFlags("claude"), "--out", "rules/refunds.yaml");
  expect(made).toMatchObject({ passed: true, findings: [], unenforced: ["Be polite to the customer."] });
  expect((await box.pawl("check", "rules/refunds.yaml", "--live", "--strict")).code).toBe(0);
  expect((await box.pawl("test", "rules/refunds.yaml")).code).toBe(0);
});

test("a draft that never passes is kept and called unfinished, and nothing is overwritten", async () => {
  const box = await desk(turns(write("procedure.yaml", "states: [")));
  const flags = ["--from", "sop.md", "--agent", "openai/scripted"];
  const { code, out, err } = await box.pawl("init", ...flags);
  expect([code, box.read("procedure.yaml"), existsSync(box.path("procedure.test.yaml"))]).toEqual([
    1,
    "states: [",
    false,
  ]);
  expect(out).toContain("the draft is unfinished");
  expect(err).toContain("pass --servers .mcp.json");
  expect(await box.pawl("init", ...flags)).toMatchObject({ code: 2, err: expect.stringContaining("already exists") });
});

test.each([
  [["--from", "absent.md"], "absent.md does not exist"],
  [["--from", "sop.md", "--servers", "orders.json"], 'has no "mcpServers"'],
  [["--from", "sop.md", "--do", "x"], "takes no example, --do or --until"],
  [["--servers", ".mcp.json"], "need --from SOP"],
  [[...FLAGS, "--sample", "shop.*"], "doesn't mark as read-only"],
  [[...FLAGS, "--sample", "submit_decision"], "it needs decision"],
])("init %j is refused before any agent starts", async (flags, cause) => {
  const box = await desk();
  expect(await box.pawl("init", ...flags)).toMatchObject({ code: 2, err: expect.stringContaining(cause) });
});
