import assert from "node:assert/strict";
import { duplicates } from "./duplicates.mjs";

// Fails on a wrong answer. Otherwise prints the cost as reads of the list, which unlike time is the same in every run.
let cost = 0;
for (const length of [0, 1, 2, 30, 100]) {
  const values = Array.from({ length }, (_, i) => (i * i) % 37);
  const counting = new Proxy(values, {
    get(target, key) {
      if (/^\d+$/.test(String(key))) cost++;
      return target[key];
    },
  });
  assert.equal(duplicates(counting), length - new Set(values).size, `a wrong answer for a list of ${length}`);
}
console.log(JSON.stringify({ cost }));
