import { request } from "node:http";
import { expect, test } from "vitest";
import { DONE } from "../support/rig.js";
import { api, EVENTUALLY, scene } from "../support/scene.js";

const PROCEDURE = {
  items: { from: "items.json" },
  states: { work: { next: [{ on: "stop", to: "done" }] }, done: DONE },
  output: { said: "data.stop.text", number: "-1.5" },
};
const batch = (keys) => scene({ procedure: PROCEDURE, files: { "items.json": JSON.stringify(keys) } });

const statusOf = (url, token, headers = {}, body = {}) =>
  new Promise((resolve, reject) =>
    request(url, { method: "POST", headers: { authorization: `Bearer ${token}`, ...headers } }, (reply) =>
      resolve(reply.resume().statusCode),
    )
      .on("error", reject)
      .end(JSON.stringify(body)),
  );

test("a person's routes refuse the agent's token, a foreign Origin and a foreign Host", async () => {
  const box = await batch(["A"]);
  const { run, url, token } = await box.json("start");
  const { origin } = new URL(url);
  const operator = JSON.parse(box.read("../state/daemon.json")).token;
  const page = /token=(.+)/.exec((await box.json("ui")).url)[1];
  const skip = { run, key: "A", act: { act: "skip" }, by: "x" };
  for (const [route, own] of [
    ["operator/act", operator],
    ["ui/api/act", page],
  ]) {
    const send = (bearer, headers) => statusOf(`${origin}/${route}`, bearer, headers, skip);
    const foreign = [{ origin: "http://pawl.example" }, { origin: "null" }, { host: "pawl.example" }];
    expect(await Promise.all([send(token), ...foreign.map((headers) => send(own, headers))])).toEqual([
      401, 403, 403, 403,
    ]);
  }
  // The page's token can't start a run, and so can't run a command.
  expect(await statusOf(`${origin}/operator/open`, page)).toBe(401);
  expect((await box.json("results"))[0].status).toBe("pending");
  expect(await statusOf(`${origin}/ui/api/act`, page, { origin }, skip)).toBe(200);
});

test("no cell of an exported table is a formula, and a negative number stays a number", async () => {
  const cells = ["=1+1", "+1", "-1+1", "@SUM(A1)"];
  const box = await batch(cells);
  const agent = api(await box.json("start"));
  await agent.send("brief");
  for (const text of cells) await agent.send("stop", { text });
  for (const [name, mark] of [
    ["r.csv", ","],
    ["r.tsv", "\t"],
  ]) {
    await box.pawl("results", "--out", name);
    expect(box.read(name).split("\n").slice(1, -1)).toEqual(
      cells.map((cell) => [`"'${cell}"`, "done", `"'${cell}"`, "-1.5", ""].join(mark)),
    );
  }
});

test("status --watch reports each change, and ends with the run", async () => {
  const box = await batch(["A", "B"]);
  const agent = api(await box.json("start"));
  await agent.send("brief");
  const watch = box.launch("status", "--watch");
  for (const done of [0, 1]) {
    await expect.poll(() => watch.seen.out, EVENTUALLY).toContain(`${done} of 2`);
    await agent.send("stop");
  }
  expect(await watch.done).toMatchObject({ code: 0, out: expect.stringContaining("finished") });
});
