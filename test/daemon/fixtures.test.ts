import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FORMAT } from "../../src/store/schema.js";
import { api, scene } from "../support/scene.js";

/** `node scripts/fixture.js` adds the store of a new format. */

test.each(Array.from({ length: FORMAT }, (_, i) => i + 1))(
  "a store of format %i opens whole, and its run goes on",
  async (format) => {
    const box = await scene();
    mkdirSync(box.env.PAWL_HOME);
    copyFileSync(`test/fixtures/store-${format}.db`, join(box.env.PAWL_HOME, "pawl.db"));
    const { results, log, head } = JSON.parse(readFileSync(`test/fixtures/store-${format}.json`, "utf8"));
    expect([await box.json("results"), await box.json("log")]).toMatchObject([results, log]);

    await box.pawl("approve", "asks");
    await box.pawl("resolve", "unknown", "--ran");
    const agent = api(await box.json("resume"), "later");
    const calls = [];
    for (let { item, state } = await agent.send("brief"); item !== null; ) {
      calls.push(`${item} ${state}`);
      ({ item, state } = await agent.call(state === "look" ? "order" : "pay", { id: item }));
    }
    expect(calls).toEqual(["asks pay", "begun pay", "untouched look", "untouched pay"]);
    expect((await box.json("status")).counts).toMatchObject({ done: 5, failed: 1 });
    expect((await box.json("log", "--head", head)).ok).toBe(true);
  },
);
