import { expect, test } from "vitest";
import { checkProcedure } from "../../src/lint/index.js";
import { findMisquotes, unenforced } from "../../src/lint/quotes.js";
import { DONE, procedureOf } from "../support/rig.js";
import { scene, TOOLS } from "../support/scene.js";

const called = (to, ...tools) => ({ to, require: [{ called: tools }] });
const look = { allow: ["order"], next: [called("done", "order")] };
const findingsOf = (source, options) => checkProcedure(procedureOf(source), options).findings;
const items = [{ key: "A", data: { id: "A" } }];
const bound = { "*": { bind: { id: "item.id" } } };

test.each([
  ["unreachable-state", "warning", { states: { look, spare: look, done: DONE } }],
  [
    "dead-end",
    "error",
    {
      states: {
        look: { allow: ["order"], next: [called("trap", "order")] },
        trap: { next: [{ on: "again", to: "trap" }] },
        done: DONE,
      },
    },
  ],
  [
    "tool-not-allowed",
    "error",
    { states: { look: { allow: ["order"], next: [called("done", "delivery")] }, done: DONE } },
  ],
  [
    "evidence-too-early",
    "error",
    {
      states: {
        look: { allow: ["order"], next: [{ to: "later", require: [{ that: "got.delivery.late > 0" }] }] },
        later: { allow: ["delivery"], next: [called("done", "delivery")] },
        done: DONE,
      },
    },
  ],
  [
    "endless-cycle",
    "error",
    { states: { a: { next: [{ to: "b" }] }, b: { next: [{ to: "a" }, { to: "done" }] }, done: DONE } },
  ],
  [
    "type-error",
    "error",
    {
      tools: bound,
      states: {
        look: { ...look, next: [{ to: "done", require: [{ called: "order" }, { that: "item.id > 5" }] }] },
        done: DONE,
      },
    },
  ],
  ["unknown-column", "error", { tools: { order: { bind: { id: "item.idd" } } }, states: { look, done: DONE } }],
  ["unbound-call", "warning", { items: { from: "ids.csv" }, states: { look, done: DONE } }],
  [
    "claim-only",
    "warning",
    { states: { look: { allow: ["order"], next: [{ on: "finished", to: "done" }] }, done: DONE } },
  ],
  [
    "open-shell",
    "warning",
    {
      states: {
        fix: {
          allow: [{ edit: ["src/**"] }, "shell"],
          next: [{ on: "stop", to: "done", require: [{ command: "make" }] }],
        },
        done: DONE,
      },
    },
  ],
  ["idle-contract", "warning", { tools: { ordr: { irreversible: true } }, states: { look, done: DONE } }],
  [
    "dead-transition",
    "warning",
    { states: { look: { ...look, next: [called("done", "order"), called("done", "order")] }, done: DONE } },
  ],
])("it finds %s, with a place and a fix", (code, severity, source) => {
  const found = findingsOf(source, { items }).find((finding) => finding.code === code);
  expect(found, JSON.stringify(findingsOf(source, { items }))).toMatchObject({
    severity,
    fix: expect.stringMatching(/\w/),
  });
  expect(found.at.line).toBeGreaterThan(2);
});

test("a sound procedure has no findings, and the search says that it saw everything", () => {
  const { findings, explored } = checkProcedure(procedureOf({ tools: bound, states: { look, done: DONE } }), { items });
  expect([findings, explored.complete]).toEqual([[], true]);
});

const twoWays = (last) => ({
  tools: { pay: { irreversible: true } },
  states: {
    look: {
      allow: ["order", "delivery"],
      next: [called("pay", "order", "delivery"), { on: "hurry", ...called(last, "order") }],
    },
    pay: { allow: ["pay"], next: [called("done", "pay")] },
    done: DONE,
  },
});

test.each([
  ["done", "an item can be done"],
  ["pay", "the irreversible pay can be called"],
])("a way to %s that lacks what another demands is a shortcut, shown by the shortest sequence", (last, message) => {
  const found = findingsOf(twoWays(last)).find((finding) => finding.message.startsWith(message));
  expect(found).toMatchObject({ code: "shortcut", message: expect.stringContaining("without delivery") });
  expect(found.steps.join(" → ")).toMatch(/^order → .*hurry/);
  expect(found.steps).not.toContain("delivery");
});

test("a search that hits its bound says so", () => {
  const { findings, explored } = checkProcedure(procedureOf(twoWays("pay")), { bound: 2 });
  expect([explored.complete, findings.map(({ code }) => code)]).toEqual([false, expect.arrayContaining(["bound"])]);
});

test("a finding is silenced where it stands, by its own code only", () => {
  const text = (code) =>
    `pawl: 1\nname: t\nstates:\n  chat:\n    next:\n      # pawl-ignore ${code}\n      - { on: bye, to: done }\n  done: { end: done }`;
  expect(["claim-only", "shortcut"].map((code) => findingsOf(text(code)).length)).toEqual([0, 1]);
});

test("quotes are held against the written procedure, and the sentences left over are listed", () => {
  const written =
    "---\nname: skill\n---\n# Rules\n\n- **Always** look up\n  the order. Be kind.\n\n```\nnot prose.\n```\n";
  const quoting = (quote) =>
    procedureOf({ states: { look: { ...look, next: [{ ...called("done", "order"), quote }] }, done: DONE } });
  const codes = (quote) =>
    checkProcedure(quoting(quote), { more: (findings) => findMisquotes(findings, written) }).findings.map(
      ({ code }) => code,
    );
  expect([undefined, "Never look up the order.", "the", "Always look up the order."].map(codes)).toEqual([
    ["unquoted-rule"],
    ["misquote"],
    ["misquote"],
    [],
  ]);
  expect(unenforced([quoting("Always look up the order.")], written)).toEqual(["Be kind."]);
});

test("--live names the tools and arguments that the servers lack, and calls none", async () => {
  const states = { look: { allow: ["order", "delivry"], next: [called("done", "order")] }, done: DONE };
  const box = await scene({ procedure: { servers: TOOLS, tools: { order: { bind: { idd: "'A'" } } }, states } });
  expect((await box.pawl("check")).code).toBe(0);
  const { code, out } = await box.pawl("check", "--live", "--json");
  expect([code, box.served()]).toEqual([1, []]);
  expect(JSON.parse(out).findings).toMatchObject([
    {
      severity: "error",
      code: "unknown-argument",
      line: expect.any(Number),
      column: expect.any(Number),
      fix: 'did you mean "id"?',
    },
    { severity: "error", code: "unknown-tool", fix: 'did you mean "delivery"?' },
  ]);
});

test("run and start refuse a procedure with errors, and make no run", async () => {
  const box = await scene({ procedure: { states: { look: { next: [called("done", "order")] }, done: DONE } } });
  for (const command of ["run", "start"])
    expect(await box.pawl(command)).toMatchObject({
      code: 2,
      err: expect.stringMatching(/^procedure.yaml:\d+:\d+.*order/),
    });
  expect((await box.pawl("status")).err).toContain("no runs yet");
});

test("graph draws every state and transition, and markup in a label stays text", async () => {
  const states = { look: { allow: ["order"], next: [{ on: '<b>"go"', ...called("done", "order") }] }, done: DONE };
  const box = await scene({ procedure: { items: { from: "absent.csv" }, states } });
  const { out } = await box.pawl("graph");
  expect((await box.pawl("graph", "--out", "g.svg")).code).toBe(0);
  for (const text of [out, box.read("g.svg")]) {
    for (const word of ["look", "done", "go"]) expect(text).toContain(word);
    expect(text).not.toContain("<b>");
  }
  expect([out, box.read("g.svg")]).toEqual([
    expect.stringMatching(/^(flowchart|stateDiagram)/),
    expect.stringContaining("<svg"),
  ]);
});

test("an else is a way to its state, and a shortcut where the agent can bring it about", () => {
  const branching = (check) => ({
    servers: TOOLS,
    states: {
      look: { enter: [{ call: "order", else: "missing" }], next: [{ to: "work" }] },
      work: { allow: ["decide"], next: [{ on: "go", to: "done", require: [{ called: "decide" }, check] }] },
      missing: { end: "failed" },
      other: { next: [{ to: "done" }] },
      done: DONE,
    },
  });
  const codes = (check) => findingsOf(branching(check)).map(({ code }) => code);
  expect(codes({ approval: "Go?", else: "other" })).toEqual([]);
  expect(codes({ approval: "Go?" })).toEqual(["unreachable-state"]);
  expect(codes({ command: "test", else: "other" })).toEqual(["shortcut"]);
});

test.each([{ once: ["got.delivery.id"] }, { require: [{ quota: { name: "q", add: "got.delivery.sum", max: 1 } }] }])(
  "evidence that %j needs, and can never have, is found",
  (contract) => {
    const findings = findingsOf({ tools: { order: contract }, states: { look, done: DONE } });
    expect(findings[0]).toMatchObject({ severity: "error", message: expect.stringContaining("delivery") });
  },
);

test("check points out a state whose calls need no model, and --strict passes all the same", async () => {
  const box = await scene({ example: "refund-review" });
  const hints = async (...flags) => (await box.json("check", ...flags)).hints.map(({ fix }) => fix);
  expect(await hints()).toEqual([]);
  const text = box.read("procedure.yaml").replace("pawl-ignore", "");
  box.write({ "procedure.yaml": text });
  expect(await hints("--live")).toEqual([
    expect.stringContaining("enter: [{ call: get_order }, { call: get_delivery }]"),
  ]);
  expect(await box.pawl("check", "--strict")).toMatchObject({
    code: 0,
    out: expect.stringContaining("needs no model"),
  });
  box.write({ "procedure.yaml": text.replace('"shop.*":', "get_order:") });
  expect(await hints("--live")).toEqual([]);
});
