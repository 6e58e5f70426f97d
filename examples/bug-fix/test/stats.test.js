import assert from "node:assert/strict";
import { test } from "node:test";
import { median } from "../src/stats.js";

test("an odd count has a middle value", () => assert.equal(median([3, 1, 2]), 2));
test("an even count has the mean of two", () => assert.equal(median([4, 1, 3, 2]), 2.5));
