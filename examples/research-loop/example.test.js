import { expect, test } from "vitest";
import { turns } from "../../test/support/model.js";
import { scene } from "../../test/support/scene.js";

const model = (formula) => `export const predict = (km) => ${formula};\n`;
const edit = (path, content) => [["edit", { path, content }]];
const trial = (idea, formula) => [
  edit("model.mjs", model(formula)),
  [["pawl_advance", { on: "changed", data: { idea } }]],
  "Done.",
];

test("a gain is kept, a loss and a crash are rolled back, and the agent can't write the ledger", async () => {
  const forged = edit("ledger/trials.jsonl", '{"error": 0, "kept": true}');
  const script = turns(
    forged,
    ...trial("a slope", "6 + km / 25"),
    ...trial("steeper", "km"),
    ...trial("a typo", "6 +"),
  );
  const box = await scene({ example: "research-loop", script });
  expect((await box.pawl("run", "--agent", "openai/scripted", "--param", "trials=3")).code).toBe(0);

  const ledger = box
    .read("ledger/trials.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(ledger.map(({ idea, kept }) => [idea, kept])).toEqual([
    ["the baseline", true],
    ["a slope", true],
    ["steeper", false],
    ["a typo", false],
  ]);
  expect(box.read("model.mjs")).toBe(model("6 + km / 25"));
  expect((await box.json("results"))[0].output).toEqual({ error: ledger[1].error });
  const openings = box.model.requests.filter(
    ({ latest }) => latest.includes("Try one idea") && !latest.includes("refused"),
  );
  expect(openings).toHaveLength(3);
  // The third context learns of the loss from the ledger, and never sees the code that was rolled back.
  expect(openings[2].latest).toContain("steeper");
  expect(openings[2].all).not.toContain("=> km;");
});
