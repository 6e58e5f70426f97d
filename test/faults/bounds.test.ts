import { expect, test } from "vitest";
import { DONE } from "../support/rig.js";
import { api, scene } from "../support/scene.js";

/** Past a bound, the refusal is clear. Every process here has a heap of 200 MB, and would die without the bound. */

async function capped(options) {
  const box = await scene(options);
  box.env.NODE_OPTIONS = "--max-old-space-size=200";
  return box;
}

const times = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");
const STATES = "pawl: 1\nname: t\nstates: { done: { end: done } }\n";
const BOMBS = {
  aliases: [
    `${STATES}params:\n  a0: &a0 [x]\n${times(40, (i) => `  a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`)}`,
    "with its aliases filled in",
  ],
  merges: [
    `${STATES}params:\n  a0: &a0 {x: 1}\n${times(25, (i) => `  a${i + 1}: &a${i + 1} {<<: [*a${i}, *a${i}, *a${i}]}`)}`,
    "with its aliases filled in",
  ],
  "an alias in itself": [`${STATES}params: &a { b: *a }`, "contains itself"],
  brackets: [`${STATES}params: { a: ${"[".repeat(500_000)} }`, "nest more than 64 deep"],
  indents: [`${STATES}params:\n${times(500, (i) => `${" ".repeat(i + 1)}a:`)}`, "nest more than 64 deep"],
  length: [`${STATES}description: ${"x".repeat(3e6)}`, "longer than 2000000 characters"],
  "a long expression": [`${STATES}let: { a: ${"1 + ".repeat(20_000)}1 }`, "longer than 50000 characters"],
  "a deep expression": [`${STATES}let: { a: ${"1+".repeat(5000)}1 }`, "nests more than 250 deep"],
  parentheses: [`${STATES}let: { a: ${"(".repeat(9000)}1${")".repeat(9000)} }`, "maxDepth"],
};

test.each(Object.keys(BOMBS))("a procedure is refused for %s", async (name) => {
  const [text, cause] = BOMBS[name];
  const box = await capped({ files: { "procedure.yaml": text } });
  const { code, err } = await box.pawl("start");
  expect([code, err.slice(0, 500)]).toEqual([
    2,
    expect.stringMatching(new RegExp(`^procedure.yaml:\\d+:\\d+: .*${cause}`)),
  ]);
});

test("items that nest too deep are refused", async () => {
  const box = await capped({ files: { "items.json": `[{"id": 1, "a": ${"[".repeat(1e5)}${"]".repeat(1e5)}}]` } });
  expect(await box.pawl("start", "--items", "items.json", "--do", "x")).toMatchObject({
    code: 2,
    err: expect.stringContaining("items.json nests more than 200 deep"),
  });
});

test("costly expressions and outsize requests are refused, and the daemon goes on", async () => {
  const doubling = (name, first, twice) =>
    Array.from({ length: 41 }, (_, i) => [`${name}${i}`, i === 0 ? first : twice(`${name}${i - 1}`)]);
  const guards = {
    loops: "args.rows.all(a, args.rows.all(b, args.rows.all(c, true))) || true",
    lists: "size(list40) > 0",
    texts: "text40.contains('y')",
    trees: "size(distinct([tree40])) > 0",
    scans: "args.rows.all(a, args.rows.all(b, !text20.contains('y')))",
  };
  const box = await capped({
    procedure: {
      let: Object.fromEntries([
        ...doubling("list", "args.rows", (x) => `${x} + ${x}`),
        ...doubling("text", "args.text", (x) => `${x} + ${x}`),
        ...doubling("tree", "args.text", (x) => `[${x}, ${x}]`),
      ]),
      tools: Object.fromEntries(Object.entries(guards).map(([tool, that]) => [tool, { require: [{ that }] }])),
      states: { work: { allow: ["*"], next: [{ to: "done", require: [{ called: "order" }] }] }, done: DONE },
    },
  });
  const access = await box.json("start");
  const agent = api(access);
  await agent.send("brief");
  const args = { rows: Array.from({ length: 500 }, (_, i) => i), text: "x" };
  for (const tool of Object.keys(guards))
    expect(await agent.call(tool, args), tool).toMatchObject({
      ok: false,
      message: expect.stringContaining("too costly"),
    });

  const deep = `${"[".repeat(1e7)}${"]".repeat(1e7)}`;
  for (const [value, cause] of [
    [deep, "nests more than 200 deep"],
    [`[${"{},".repeat(1e7)}1]`, "holds more than 2000000 values"],
    [`"${"x".repeat(7e7)}"`, "is larger than 64 MB"],
  ]) {
    const body = `{"agent": "a", "id": "big", "tool": "order", "args": {"a": ${value}}}`;
    const reply = await fetch(`${access.url}/before`, {
      method: "POST",
      headers: { authorization: `Bearer ${access.token}` },
      body,
    });
    expect([reply.status, await reply.json()]).toMatchObject([413, { ok: false, message: `the request ${cause}` }]);
  }
  // As a result it is only text.
  expect((await agent.call("order", {}, deep.slice(9e6, -9e6))).ok).toBe(true);
  expect((await box.json("status")).status).toBe("finished");
});
