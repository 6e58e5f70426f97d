import { expect, test } from "vitest";
import { itemsOfValues } from "../../src/items/read.js";

const INTAKE = {
  spec: { key: "id", types: { amount: "number", due: "date" } },
  wanted: ["id", "amount", "due"],
  required: ["id", "amount"],
};

test("a request may lack a typed column, unless the procedure needs it", () => {
  expect(itemsOfValues("the request", [{ id: "A", amount: "5" }], INTAKE)).toEqual([
    { key: "A", data: { id: "A", amount: 5 } },
  ]);
  expect(() => itemsOfValues("the request", [{ id: "A" }], INTAKE)).toThrow('it has no "amount"');
});
