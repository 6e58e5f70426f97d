import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replay } from "../../src/replay/index.js";
import { tracesIn } from "../../src/replay/read.js";
import { turns } from "../support/model.js";
import { DONE, procedureOf } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";

const PROCEDURE = {
  items: { from: "ids.csv" },
  tools: { "*": { bind: { id: "item.id" } }, decide: { irreversible: true } },
  states: {
    look: { allow: ["order"], next: [{ to: "decide", require: [{ called: "order" }] }] },
    decide: { allow: ["decide", "order"], next: [{ to: "done", require: [{ called: "decide" }] }] },
    done: DONE,
  },
};

/** A conversation is a list of model messages, each a list of the tools that it calls for item A. */
const FORMATS = {
  "OpenAI chat": (tools, n) => [
    {
      role: "assistant",
      tool_calls: tools.map((name, i) => ({ id: `${n}${i}`, function: { name, arguments: '{"id":"A"}' } })),
    },
    ...tools.map((_, i) => ({ role: "tool", tool_call_id: `${n}${i}`, content: "ok" })),
  ],
  "OpenAI Responses": (tools, n) => [
    ...tools.map((name, i) => ({ type: "function_call", call_id: `${n}${i}`, name, arguments: '{"id":"A"}' })),
    ...tools.map((_, i) => ({ type: "function_call_output", call_id: `${n}${i}`, output: "ok" })),
  ],
  Anthropic: (tools, n) => [
    {
      role: "assistant",
      content: tools.map((name, i) => ({ type: "tool_use", id: `${n}${i}`, name, input: { id: "A" } })),
    },
    { role: "user", content: tools.map((_, i) => ({ type: "tool_result", tool_use_id: `${n}${i}`, content: "ok" })) },
  ],
};
const conversation = (format, messages) => [
  { role: "user", content: "Go." },
  ...messages.flatMap(FORMATS[format]),
  { role: "assistant", content: "Done." },
];
const lines = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const refusalsIn = (text) =>
  tracesIn("t", text, () => {}).map(
    (trace) => replay({ procedure: procedureOf(PROCEDURE), params: {} }, trace, 0).refusals,
  );

test.each(Object.keys(FORMATS))("%s messages show each shortcut, as an array or as lines", (format) => {
  for (const write of [JSON.stringify, lines]) {
    const refused = (...messages) => refusalsIn(write(conversation(format, messages)))[0];
    expect(refused(["order"], ["decide"])).toEqual([]);
    expect(refused(["decide"])).toMatchObject([{ tool: "decide", rule: "states.look.allow", item: "A" }]);
    expect(refused(["order", "decide"])).toMatchObject([{ tool: "decide" }]);
    expect(refused(["order"])).toMatchObject([{ tool: "stop" }]);
  }
});

test("a second payment in a past conversation, and one past the cap, would have been refused", async () => {
  const tools = {
    pay: { once: ["args.order"], require: [{ quota: { name: "q", add: "args.n", max: 10, per: "1d" } }] },
  };
  const messages = [
    [1, 4],
    [1, 5],
    [2, 7],
  ].flatMap(([order, n], i) => [
    {
      role: "assistant",
      tool_calls: [{ id: `c${i}`, function: { name: "pay", arguments: JSON.stringify({ order, n }) } }],
    },
    { role: "tool", tool_call_id: `c${i}`, content: "paid" },
  ]);
  const box = await scene({
    procedure: { tools, states: { work: { allow: ["pay"], may_stop: "done" } } },
    files: { "trace.json": JSON.stringify(messages) },
  });
  const [{ refusals }] = await box.json("replay", "procedure.yaml", "trace.json");
  expect(refusals.map(({ rule }) => rule)).toEqual(["tools.pay.once", "tools.pay.require.0"]);
});

test("a file of several conversations gives a result for each, in order", () => {
  const both = [[["decide"]], [["order"], ["decide"]]].map((messages) => conversation("Anthropic", messages));
  for (const text of [JSON.stringify(both), lines(both.map((messages) => ({ messages })))])
    expect(refusalsIn(text).map(({ length }) => length)).toEqual([1, 0]);
});

test("what is no conversation is an error, and a last line that is cut short is only a warning", () => {
  expect(() => refusalsIn('{"a": 1}')).toThrow("holds no conversation");
  const text = lines(conversation("Anthropic", [["order"]]));
  expect(() => refusalsIn(text.replace("\n", "\n{oops\n"))).toThrow("t:2:");
  const warnings = [];
  expect(tracesIn("t", `${text}\n{"role`, (warning) => warnings.push(warning))).toHaveLength(1);
  expect(warnings).toEqual([expect.stringContaining("cut short")]);
});

test("--observe, its log and Claude Code's own transcript all show the same refusal", async () => {
  const call = (tool) => [[tool, { id: "A" }]];
  const box = await scene({
    procedure: { ...PROCEDURE, servers: TOOLS },
    files: { "ids.csv": "id\nA\n" },
    script: turns(call("decide"), call("order")),
  });
  await box.pawl("run", "--observe", ...agentFlags("claude"));
  expect(box.served().map(({ tool }) => tool)).toEqual(["decide", "order"]);
  const log = await box.json("log");
  box.write({ "log.json": JSON.stringify(log) });
  const projects = join(box.env.CLAUDE_CONFIG_DIR, "projects");
  const { code, out } = await box.pawl(
    "replay",
    "procedure.yaml",
    "log.json",
    join(projects, readdirSync(projects)[0]),
    "--json",
  );
  const reason = log.find(({ type }) => type === "refused").cause;
  expect([code, JSON.parse(out).map(({ refusals }) => refusals)]).toMatchObject([
    1,
    Array(2).fill([{ tool: "decide", reason }]),
  ]);
});
