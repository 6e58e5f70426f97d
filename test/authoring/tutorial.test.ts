import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scene } from "../support/scene.js";

test("the tutorial's files give what it says", async () => {
  const blocks = readFileSync("docs/tutorial.md", "utf8").matchAll(/```(?:text|yaml)\n(.*?)```/gs);
  const [sop, steps, contracts, scenarios] = [...blocks].map(([, text]) => text);
  const box = await scene({ example: "refund-review", files: { "sop.md": sop, "refunds.test.yaml": scenarios } });
  const check = (text) => {
    box.write({ "refunds.yaml": text });
    return box.json("check", "refunds.yaml", "--live", "--sop", "sop.md");
  };
  expect(await check(steps)).toMatchObject({ findings: [{ code: "unbound-call" }], unenforced: { length: 2 } });
  expect(await check(steps + contracts)).toMatchObject({ findings: [], unenforced: ["Be polite to the customer."] });
  expect((await box.pawl("test", "refunds.yaml", "--strict")).code).toBe(0);
});
