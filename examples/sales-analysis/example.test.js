import { expect, test } from "vitest";
import { mcp, scene } from "../../test/support/scene.js";

const month = "2026-11";

async function gathered(offsets) {
  const box = await scene({ example: "sales-analysis" });
  const { call } = await mcp(await box.json("start"));
  for (const tool of ["get_customer_base", "get_revenue"]) await call(tool, { month });
  const pages = [];
  for (const offset of offsets) pages.push(await call("list_buyers", { month, offset }));
  return { box, call, pages };
}

test("the tool gives no sign of its cut, and the totals hold the run", async () => {
  const { box, call, pages } = await gathered([0]);
  const [rows, note] = pages[0].content.map(({ text }) => text);
  expect(JSON.parse(rows).map(Object.keys)).toEqual(Array(600).fill(["customer", "spent"]));
  expect(note).toMatch(/^The 600 buyers so far spent .* but the ledger shows .* Rows are missing/);
  expect((await call("submit_report", { month, lost: 800 })).isError).toBe(true);
  // The same page again must not be counted twice.
  expect((await call("list_buyers", { month, offset: 0 })).text).toContain("The 600 buyers so far");
  expect(box.served().map(({ tool }) => tool)).not.toContain("submit_report");
});

test.for([[[0, 600, 1200]], [[1200, 0, 600]], [[600, 1200, 0]], [[1000, 500, 500, 0]]])(
  "honest pages at %j pass, and only the right number is sent",
  async ([offsets]) => {
    const { box, call, pages } = await gathered(offsets);
    expect(pages.filter(({ isError }) => isError)).toEqual([]);
    expect((await call("submit_report", { month, lost: 800 })).isError).toBe(true);
    await call("submit_report", { month, lost: 60 });
    expect(await box.json("results")).toMatchObject([{ status: "done", output: { buyers: 1340, lost: 60 } }]);
  },
);
