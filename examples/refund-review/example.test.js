import { expect, test } from "vitest";
import { mcp, scene } from "../../test/support/scene.js";

test("a refund that the policy forbids is refused, and a large one waits for approval", async () => {
  const box = await scene({ example: "refund-review" });
  box.write({
    "refunds.csv": "refund_id\nR-1\nR-2\n",
    "orders.json": JSON.stringify({
      "R-1": { total: 20, damaged: false, days_late: 5 },
      "R-2": { total: 900, damaged: true, days_late: 0 },
    }),
  });
  const { call } = await mcp(await box.json("start"));
  const review = async (refund_id, decision) => {
    for (const tool of ["get_order", "get_delivery"]) await call(tool, { refund_id });
    return (await call("submit_decision", { refund_id, decision })).text;
  };
  expect(await review("R-1", "approve")).toContain("This one was 5 days late.");
  await review("R-1", "deny");
  expect(await review("R-2", "approve")).toContain("Refund 900 on R-2?");
  await box.pawl("approve", "R-2");
  await call("pawl_status");
  await review("R-2", "approve");
  expect((await box.json("results")).map(({ output }) => output.decision)).toEqual(["deny", "approve"]);
  expect(box.served().filter(({ tool }) => tool === "submit_decision")).toHaveLength(2);
});
