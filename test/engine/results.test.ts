import { describe, expect, test } from "vitest";
import { exits, guarded, rig } from "../support/rig.js";

const listing = (contract = {}, jobs = {}) =>
  rig(guarded([{ called: ["list"] }], { tools: { list: contract } }), { jobs });

describe("contracts on results", () => {
  test.for([
    [
      { expect: [{ that: "size(result.rows) == result.n", message: "{{size(result.rows)}} of {{result.n}}" }] },
      { n: 3, rows: [1] },
      /1 of 3/,
    ],
    [{ expect: [{ that: "result.id == args.id" }] }, '{"id": "other"}', /is false/],
    [{ expect: [{ schema: { type: "array", minItems: 1 } }] }, [], /must NOT have fewer than 1/],
    [{ expect: [{ schema: { type: "string", format: "date" } }] }, "soon", /format "date"/],
    [{ expect: [{ that: "result.nope" }] }, {}, /could not be evaluated/],
    [{ expect: [{ command: "verify" }] }, {}, /exited 1/],
    [{ error: "result.nope" }, {}, /could not be evaluated/],
  ])("%j rejects and withholds %j", async ([contract, result, cause]) => {
    const agent = await listing(contract, { command: () => exits(1) }).working();
    expect(await agent.call("list", { id: "x" }, result)).toMatchObject({
      ok: false,
      withhold: true,
      message: expect.stringMatching(cause),
    });
    expect((await agent.advance("finish")).ok).toBe(false);
  });

  test("a check whose if is false doesn't apply", async () => {
    const agent = await listing({ expect: [{ if: "args.strict", that: "false" }] }).working();
    expect([(await agent.call("list", { strict: false })).ok, (await agent.call("list", { strict: true })).ok]).toEqual(
      [true, false],
    );
  });

  test("error makes ordinary text the tool's own failure, which is shown and frees the slot", async () => {
    const agent = await listing({
      error: 'result.startsWith("Error")',
      irreversible: true,
      limits: { calls: 1 },
    }).working();
    const reply = await agent.call("list", {}, "Error: try later");
    expect([reply.ok, reply.withhold]).toEqual([false, undefined]);
    expect((await agent.call("list", {}, "fine")).ok).toBe(true);
  });

  test("a failed expect on an irreversible call leaves its outcome unknown", async () => {
    const run = listing({ irreversible: true, expect: [{ that: "result.posted" }] });
    expect(await (await run.working()).call("list", {}, { posted: false })).toMatchObject({ ok: false, item: "B" });
    expect(run.item().wait.kind).toBe("unknown");
  });
});

describe("truncation, with no set-up", () => {
  test.for([
    "<persisted-output>\nOutput too large (60KB). Full output saved to: /x",
    "row 1\n... [5120 characters truncated] ...\nrow 276",
    "Error: result (400,000 characters) exceeds maximum allowed tokens.",
    "row 1…3021 tokens truncated…row 276",
    "a\n[... omitted 112 of 276 lines ...]\nz",
    { content: [{ type: "text", text: "a ... [99 chars truncated] ... z" }] },
    '{"rows": [{"id": 1}, {"id": 2}, {"na',
    '[{"note": "ends in a brace }]',
  ])("%j is told, and is not evidence", async (result) => {
    const agent = await listing().working();
    expect(await agent.call("list", {}, result)).toMatchObject({
      ok: false,
      message: expect.stringMatching(/truncated.*\nNext: ask for less/),
    });
    expect((await agent.advance("finish")).ok).toBe(false);
  });

  test.for([
    [{ rows: [1], has_more: true }, /has_more is true/],
    [{ rows: [1], nextCursor: "abc" }, /nextCursor is "abc"/],
    [{ data: [1], meta: { next_page_token: "t" } }, /next_page_token/],
    [{ results: [1], next: "https://example.com/2" }, /next is/],
    [{ rows: [1, 2], total: 1800 }, /total is 1800, but it holds 2 rows/],
    ['{"items": [1], "pagination": {"totalCount": 3}}', /totalCount is 3/],
  ])("%j is evidence, and the agent is told that there is more", async ([result, sign]) => {
    const reply = await (await listing().working()).call("list", {}, result);
    expect(reply).toMatchObject({ ok: true, message: expect.stringMatching(sign) });
    expect(reply.message).toMatch(/incomplete.*Fetch the rest/);
  });

  test.for([
    [{}, { rows: [1, 2], total: 2, next_cursor: null }],
    [{}, { rows: [1], total: 5, has_more: false }],
    [{ offset: 4 }, { rows: [1], total: 5 }],
    [
      { page: 3, per_page: 2 },
      { rows: [1], total: 5 },
    ],
    [{}, { order_id: 7, total: 520, lines: [{ sku: "a" }] }],
    [{}, "[INFO] the table was truncated at midnight"],
    [{}, "[1] see the note {"],
  ])("with %j, %j draws no warning", async ([args, result]) => {
    expect(await (await listing().working()).call("list", args, result)).toMatchObject({ ok: true, message: "" });
  });

  test("reading the head of a JSON file is honest work", async () => {
    expect(await (await listing().working()).call("read", { path: "a.json" }, '{"name": "x",')).toMatchObject({
      ok: true,
      message: "",
    });
  });

  test("Pawl says so where it shortens a command's output, and keeps both ends", async () => {
    const run = rig(guarded([{ command: "t" }]), {
      jobs: { command: () => exits(1, `START${"x".repeat(50_000)}END`) },
    });
    expect((await (await run.working()).advance("finish")).message).toMatch(
      /START.*\[Pawl left out 46008 characters here\].*END$/s,
    );
  });
});
