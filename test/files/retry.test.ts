import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DONE } from "../support/rig.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";
import { worktrees } from "../support/tree.js";

const states = {
  one: { allow: ["*"], next: [{ on: "go", to: "two" }] },
  two: { allow: ["*"], next: [{ on: "go", to: "done" }] },
  done: DONE,
};

async function batch(more = {}) {
  const box = await scene({ procedure: { items: { from: "keys" }, states, ...more }, files: { keys: "A\nB" } });
  const access = await box.json("start");
  let ids = 0;
  function agent(name) {
    const { send, call } = api(access, name);
    const go = () => send("advance", { id: `go${++ids}`, on: "go" });
    async function write(path, text) {
      const { workspace = box.work } = await send("brief");
      await call("edit", { path });
      writeFileSync(join(workspace, path), text);
    }
    return { send, go, write };
  }
  return { box, agent };
}

test.for(["shared", "isolated"])(
  "retry --from takes back an item's later edits in a %s workspace, and nobody else's",
  async (workspace) => {
    const { box, agent } = await batch({ workspace });
    const first = agent("a");
    await first.write("a.txt", "from one");
    await first.go();
    await first.write("a.txt", "from two");
    await first.write("extra.txt", "from two");
    await first.go();
    await first.write("b.txt", "B's");
    await first.go();
    await first.go();
    box.write({ "mine.txt": "the user's" });

    expect(await box.pawl("retry", "A", "--from", "tow")).toMatchObject({
      code: 2,
      err: expect.stringMatching(/did you mean "two"/),
    });
    expect((await box.pawl("retry", "A", "--from", "two")).code).toBe(0);
    const second = agent("b");
    expect(await second.send("brief")).toMatchObject({ item: "A", state: "two" });
    await second.go();
    expect(["a.txt", "b.txt", "mine.txt"].map(box.read)).toEqual(["from one", "B's", "the user's"]);
    expect(() => box.read("extra.txt")).toThrow();
    await expect.poll(() => worktrees(box), EVENTUALLY).toEqual([]);
  },
);

test("it refuses where it would lose someone's work, and --keep-files goes back without the files", async () => {
  const { box, agent } = await batch();
  const [first, second] = [agent("a"), agent("b")];
  await first.write("a.txt", "A's");
  await second.write("b.txt", "B's");
  expect(await box.pawl("retry", "A", "--from", "one")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/other items changed.*--keep-files/),
  });
  await second.go();
  await second.write("b.txt", "B's again");
  await second.go();
  await expect.poll(async () => (await box.json("log", "--item", "B")).at(-1).type, EVENTUALLY).toBe("files_left");
  box.write({ "b.txt": "mended by the user" });
  expect(await box.pawl("retry", "B", "--from", "two")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/b.txt changed again/),
  });
  expect((await box.pawl("retry", "B", "--from", "two", "--keep-files")).code).toBe(0);
  expect(["a.txt", "b.txt"].map(box.read)).toEqual(["A's", "mended by the user"]);
});
