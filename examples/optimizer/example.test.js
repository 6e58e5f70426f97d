import { expect, test } from "vitest";
import { scene } from "../../test/support/scene.js";

const source = (body) => `export const duplicates = (list) => ${body};\n`;
const SCAN = source("list.filter((value, i) => list.indexOf(value) < i).length");
const TWO_PASSES = source("[...list].length - new Set(list).size");
const ONE_PASS = source("list.length - new Set(list).size");
const WRONG = source("0");

test("the branch that looked worse leads to the best result, and a wrong one is never kept", async () => {
  // The better first step has only dead ends under it.
  const choose = (attempt, levels, cost) =>
    levels === 2 ? [TWO_PASSES, SCAN][attempt - 1] : cost > 1000 && attempt === 2 ? ONE_PASS : WRONG;
  const script = ({ latest, first }) => {
    const [attempt, levels, cost] =
      /attempt (\d), with (\d) levels.*fewer than (\d+)/.exec(latest)?.slice(1).map(Number) ?? [];
    if (first) return { calls: [["edit", { path: "duplicates.mjs", content: choose(attempt, levels, cost) }]] };
    if (latest.includes("End your turn")) return { text: "Done." };
    return { calls: [["pawl_advance", { on: latest.includes("a wrong answer") ? "stuck" : "improved" }]] };
  };
  const box = await scene({ example: "optimizer", script });
  const { code, out } = await box.pawl("run", "--agent", "openai/scripted", "--jobs", "2");

  expect([code, box.read("duplicates.mjs")]).toEqual([0, ONE_PASS]);
  expect((await box.json("results"))[0].output).toEqual({ before: 21544, after: 133 });
  expect(out).toMatch(
    /├─ 1 {2}done\n│ {2}├─ 1 {2}failed.*\n│ {2}└─ 2 {2}failed.*\n└─ 2 {2}done: picked\n {3}├─ 1 {2}failed.*\n {3}└─ 2 {2}done: picked/,
  );
});
