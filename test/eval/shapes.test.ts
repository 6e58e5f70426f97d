import { expect, test } from "vitest";
import { stringify } from "yaml";
import { scoreTrial } from "../../src/eval/score.js";
import { passK } from "../../src/eval/stats.js";
import { Subject } from "../../src/eval/subject.js";
import { DONE, procedureOf } from "../support/rig.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample } from "../support/size.js";

/** Procedures as people write them, which don't all end in a tool call. The agents are scripted. */

const BASE = { items: { from: "ids.csv" }, servers: TOOLS, tools: { "t.*": { bind: { id: "item.id" } } }, retries: 0 };
const look = (next) => ({ do: "Look up {{item.id}}.", allow: ["order"], next });
const looked = { called: "order" };
const VERDICT = { type: "object", required: ["verdict"], properties: { verdict: { enum: ["yes", "no"] } } };
const says = { on: "decide", to: "done", submit: VERDICT, require: [looked] };
const child = (states, output) => stringify({ pawl: 1, name: "child", tools: BASE.tools, states, output });
const CHILD = child({ look: look([says]), done: DONE }, { verdict: "data.decide.verdict" });
const delegating = (step) => ({ work: { ...step, next: [{ to: "done" }] }, done: DONE });

const SHAPES = {
  "a decision sent by pawl_advance": {
    states: { look: look([says]), done: DONE },
    output: { verdict: "data.decide.verdict" },
  },
  "a computed output": {
    states: { look: look([{ to: "done", require: [looked] }]), done: DONE },
    output: { verdict: 'got.order.total > 5 ? "yes" : "no"' },
  },
  "a branch that ends with no call": {
    tools: { ...BASE.tools, decide: { irreversible: true } },
    states: {
      look: look([
        { to: "done", require: [{ that: 'got.order.id == "K1"' }] },
        { to: "decide", require: [looked] },
      ]),
      decide: { allow: ["decide"], next: [{ to: "done", require: [{ called: "decide" }] }] },
      done: DONE,
    },
    output: { verdict: 'size(calls.decide) > 0 ? last(calls.decide).args.verdict : "yes"' },
  },
  "a vote": {
    states: delegating({ best_of: { n: 3, procedure: "child.yaml", pick: { vote: "output.verdict", lead: 2 } } }),
    output: { verdict: "winner.output.verdict" },
  },
  "a plan": {
    states: delegating({ each: { of: '["a", "b"]', procedure: "child.yaml", with: { id: "item.id" } } }),
    output: { verdict: "children[0].output.verdict" },
  },
};

/** Looks each item up, and then closes it with whichever tool it has. It says yes to all. */
function diligent() {
  const closed = new Set();
  return ({ all, tools, results, first, latest }) => {
    if (first && /Work through|Work on this/.test(latest)) closed.clear();
    const messages = JSON.parse(all).messages.slice(1);
    const id = JSON.stringify(messages)
      .match(/K\d/g)
      .find((key) => !closed.has(key) || tools.includes("pawl_ask"));
    if (!id) return { text: "Done." };
    if (!results.some(({ text }) => text.includes("total"))) return { calls: [["order", { id }]] };
    closed.add(id);
    const data = { verdict: "yes" };
    const closers = [
      ["pawl_advance", { on: "decide", data }],
      ["answer_decide", { item: id, data }],
      ["give_result", { item: id, data }],
      ...(id === "K1" ? [] : [["decide", { id, ...data }]]),
      ["finish_item", { item: id }],
    ];
    return { calls: [closers.find(([tool]) => tools.includes(tool))] };
  };
}

test.for(sample(2, Object.entries(SHAPES)))("eval scores %s, with gates and without", async ([, shape]) => {
  const files = { "ids.csv": "id\nK1\nK2\n", "labels.csv": "id,verdict\nK1,yes\nK2,no\n", "child.yaml": CHILD };
  const box = await scene({ procedure: { ...BASE, ...shape }, files, script: diligent() });
  const { trials } = await box.json("eval", "--labels", "labels.csv", "--agent", "openai/scripted");
  const scores = ({ items }) => items.map(({ key, faithful, correct }) => [key, faithful, correct]).sort();
  expect(trials.map(scores)).toEqual(
    Array(3).fill([
      ["K1", true, true],
      ["K2", true, false],
    ]),
  );
  expect(trials.map(({ effort }) => effort.stops)).toEqual([0, 0, 0]);
});

function scoreOf(shape, key, ...messages) {
  const items = ["K1", "K2"].map((id) => ({ key: id, data: { id } }));
  const files = {
    "child.yaml": { states: { look: look([says]), done: DONE }, output: { verdict: "data.decide.verdict" } },
  };
  const subject = new Subject(procedureOf({ ...BASE, ...shape }, files), { params: {} }, items);
  const calls = messages.flatMap((tools, message) =>
    tools.map(([tool, verdict = "yes"]) => ({
      context: "c",
      message,
      held: key,
      tool: /_/.test(tool) ? `answers.${tool}` : `t.${tool}`,
      args: { id: key, item: key, verdict, data: { verdict } },
      result: { id: key, total: 10 },
      failed: tool === "fail",
    })),
  );
  const labels = new Map(items.map((item) => [item.key, { verdict: "yes" }]));
  const { failure } = scoreTrial(subject, items, labels, calls).find((score) => score.key === key);
  return failure?.kind ?? "good";
}

const [ADVANCE, COMPUTED, BRANCH, VOTE] = Object.values(SHAPES);
const ABSENT = {
  states: {
    look: { enter: [{ call: "fail", else: "done" }], next: [{ to: "decide" }] },
    decide: BRANCH.states.decide,
    done: DONE,
  },
  tools: BRANCH.tools,
  output: BRANCH.output,
};

test.for([
  ["skipped step", ADVANCE, "K1", [[["answer_decide"]]]],
  ["blind decision", ADVANCE, "K1", [[["order"], ["answer_decide"]]]],
  ["good", ADVANCE, "K1", [[["order"]], [["answer_decide", "no"]], [["answer_decide"]]]],
  ["early stop", COMPUTED, "K1", [[["finish_item"]]]],
  ["good", COMPUTED, "K1", [[["order"]]]],
  ["good", BRANCH, "K1", [[["order"]]]],
  ["early stop", BRANCH, "K2", [[["order"]], [["finish_item"]]]],
  ["early stop", BRANCH, "K1", [[["finish_item"]]]],
  ["good", ABSENT, "K1", [[["fail"]]]],
  ["skipped step", VOTE, "K1", [[["give_result"]]]],
])("the scorer finds: %s, in case %#", ([kind, shape, key, messages]) => {
  expect(scoreOf(shape, key, ...messages)).toBe(kind);
});

test("pass^k is the chance that k seeds are all good", () => {
  // One item is always good, and the other under two seeds of three.
  expect(
    passK([
      [1, 1],
      [1, 1],
      [1, 0],
    ]),
  ).toEqual([5 / 6, 2 / 3, 1 / 2].map((value) => expect.closeTo(value)));
});
