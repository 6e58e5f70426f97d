import { readFileSync } from "node:fs";
import { compare } from "../../dist/eval/report.js";

/** node bench/real-model/compare.js ORDER_REPORT SPLIT_REPORT prints the three arms of one task, and each less `item-loop`. */

const [order, split] = process.argv.slice(2).map((file) => JSON.parse(readFileSync(file, "utf8")));
const arm = ({ conditions, trials }, name) => ({
  ...conditions.find(({ condition }) => condition === name),
  trials: trials.filter(({ condition }) => condition === name),
});
const arms = { "item-loop": arm(order, "item-loop"), order: arm(order, "pawl"), split: arm(split, "pawl") };
const points = ({ value, low, high }) =>
  `${Math.round(value * 100)} (${Math.round(low * 100)} to ${Math.round(high * 100)})`;

console.log(`${order.items} rows. The commonest label is right on ${Math.round(order.commonest.share * order.items)}.`);
console.table(
  Object.entries(arms).map(([name, { trials, effort, perGood, ...scores }]) => {
    const less = compare("pawl", trials, arms["item-loop"].trials);
    const count = (measure) => Math.round(scores[measure].value * order.items);
    return {
      name,
      ...Object.fromEntries(["faithful", "correct", "good"].map((measure) => [measure, count(measure)])),
      "correct, less item-loop": points(less.correct),
      "good, less item-loop": points(less.good),
      requests: effort.requests,
      tokens: effort.tokens,
      "tokens for each good": perGood.tokens && Math.round(perGood.tokens),
    };
  }),
);
