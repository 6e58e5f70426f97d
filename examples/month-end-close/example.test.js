import { expect, test } from "vitest";
import { turns } from "../../test/support/model.js";
import { scene } from "../../test/support/scene.js";

const post = (account, amount, ...refs) => [["post_adjustment", { account, amount, refs }]];

test("plugs are refused, an account that agrees needs no model, and a large posting waits and then runs once", async () => {
  const interest = post("1030", 1845.33, "INT-1130");
  const script = turns(
    post("1010", -47.5, "FEE-9999"),
    post("1010", -47.5, "CHK-1188"),
    post("1010", -35.5, "FEE-0412"),
    post("1010", -47.5, "FEE-0412", "FEE-0413"),
    "Done.",
    interest,
    "Waiting.",
    [...interest, ...interest],
  );
  const box = await scene({ example: "month-end-close", script });
  const postings = () =>
    box
      .served()
      .filter(({ tool }) => tool === "post_adjustment")
      .map(({ args }) => args.amount);

  expect(await box.pawl("run", "--agent", "openai/scripted")).toMatchObject({
    code: 3,
    out: expect.stringMatching(/is waiting: 2 of 3 done.*Post 1845.33 to Savings\?/s),
  });
  const heard = box.model.requests.map(({ latest }) => latest);
  expect(heard.slice(0, 4)).toEqual(
    [/FEE-0413/, /"FEE-9999" does not occur/, /Cite only statement lines/, /close the gap of -47.5/].map((text) =>
      expect.stringMatching(text),
    ),
  );
  expect(heard.join()).not.toContain("Payroll");
  expect(postings()).toEqual([-47.5]);

  expect((await box.pawl("approve", "1030")).out).toMatch(/now pending.*pawl resume/);
  expect((await box.pawl("resume")).code).toBe(0);
  expect(postings()).toEqual([-47.5, 1845.33]);
  expect((await box.json("results")).map(({ output }) => output.adjusted)).toEqual([-47.5, 0, 1845.33]);
});
