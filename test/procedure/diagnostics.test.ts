import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { listExamples } from "../../src/demo/examples.js";
import { compile } from "../../src/procedure/compile/index.js";
import { ProcedureError } from "../../src/procedure/diagnostics.js";
import { resolveParams } from "../../src/procedure/params.js";
import { procedureJsonSchema } from "../../src/procedure/syntax.js";

const file = (top = "", state = "    next: [{ to: done }]") =>
  `pawl: 1\nname: t\nstates:\n  work:\n${state}\n  done: { end: done }\n${top}`;
const inCheck = (check, on = "on: go") =>
  file("", `    next:\n      - to: done\n        ${on}\n        require:\n          - ${check}`);

function errorsOf(text) {
  try {
    compile("p.yaml", text, (path) => {
      throw new Error(`${path} does not exist`);
    });
    return "";
  } catch (error) {
    if (!(error instanceof ProcedureError)) throw error;
    return error.message;
  }
}

test("a diagnostic gives file, line, column, cause and fix", () => {
  expect(errorsOf(file("", "    next: [{ to: dnoe }]"))).toBe(
    'p.yaml:5:18: state "dnoe" is not declared [unknown-state]\n  fix: did you mean "done"?',
  );
});

test.for([
  [file("retires: 2"), "7:1", /unknown key "retires".*did you mean "retries"/s],
  [file("", "    alow: [read]\n    next: [{ to: done }]"), "5:5", /did you mean "allow"/],
  [file("", "    allow: [{ edti: [a] }]\n    next: [{ to: done }]"), "5:15", /did you mean "edit"/],
  [file("", "    allow: read\n    next: [{ to: done }]"), "5:12", /"allow" is "read".*write a list/s],
  [file("", "    allow: [*]\n    next: [{ to: done }]"), "5:13", /alias.*quotes/s],
  [file("", "    do: {{item.value}}\n    next: [{ to: done }]"), "5:9", /starts with "{{".*quotes/s],
  [file("", "    do: Fix {{item.value\n    next: [{ to: done }]"), "5:13", /never closed/],
  [
    file("", "    do: Fix {{itme.value}}\n    next: [{ to: done }]"),
    "5:15",
    /unknown name "itme".*did you mean "item"/s,
  ],
  [file("", "    do: x"), "4:3", /no way out/],
  [file("", "    next: [{ on: go }]"), "5:12", /"to" is missing/],
  [file("", "    end: done\n    allow: [read]"), "6:5", /end state "work" can't have "allow"/],
  [file("", "    end: finished"), "5:10", /write done or failed/],
  [file("", "    next: [{ to: done, submit: { type: object } }]"), "5:24", /only pawl_advance can submit/],
  [file("", "    next: [{ to: done, on: go, submit: { requird: [a] } }]"), "5:40", /unknown keyword: "requird"/],
  [file("", '    allow: [{ shell: ["npm test | tail"] }]\n    next: [{ to: done }]'), "5:24", /can never match/],
  [file("", "    enter: [{ call: x }]\n    next: [{ to: done }]"), "5:21", /no server offers "x"/],
  [file("name: again"), "7:1", /unique.*keep one/s],
  [file("retries: -1"), "7:10", /at least 0/],
  [file("limits: { item: { then: done } }"), "7:25", /can't make an item done/],
  [file("instructions: { file: nope.md }"), "7:23", /nope.md does not exist/],
  [file("servers: { a: { args: [x] } }"), "7:12", /needs a command or a url/],
  [file("let: { a: b, b: a + 1 }"), "7:8", /"a" depends on itself/],
  [file("let: { item: 1 }"), "7:8", /can't be named "item"/],
  [file("let: { big: args.n > 5 }\noutput: { x: big }"), "8:14", /no "args" here, and "big" reads it/],
  [file("params: { limit: 1 }\noutput: { x: params.limt }"), "8:14", /did you mean "limit"/],
  [file("tools: { t: { require: [{ that: result.ok }] } }"), "7:33", /no "result" here/],
  [file().replace("pawl: 1", "pawl: 2"), "1:7", /write 1/],
  [inCheck("that: !x && y"), "9:19", /tag.*quotes/s],
  [inCheck("that: ! got.a.ok"), "9:19", /tag.*quotes/s],
  [inCheck("that: got.a.n >"), "9:28", /\[expression\]/],
  [inCheck("that: got.a.n > 1 ? true : false"), "9:19", /quotes/],
  [inCheck("that: summ([1]) > 0"), "9:19", /did you mean "sum"/],
  [inCheck("that: near(1, 2)"), "9:19", /got 2 arguments/],
  [inCheck('that: item.x.matches("(?=a)")'), "9:34", /RE2/],
  [inCheck("{ that: true, message: Wait, then retry }"), "9:42", /put that value in quotes/],
  [inCheck("{ that: true, called: [a] }"), "9:15", /both "called" and "that"/],
  [inCheck("{ message: hi }"), "9:13", /checks nothing/],
  [inCheck("{ that: true, fails: true }"), "9:27", /"fails" does not go with "that"/],
  [inCheck("{ command: x, timeout: soon }"), "9:36", /not a timeout/],
  [inCheck("command: cat {{item.value}}"), "9:26", /could become a command.*PAWL_ITEM_VALUE/s],
  [inCheck("command: npm test", ""), "9:13", /automatic transition holds only/],
  [inCheck("that: item.x == “a”"), "9:29", /straight quotes/],
  [`\`\`\`yaml\n${file()}`, "1:1", /remove the ```/],
  ["", "1:1", /the file is empty/],
])("%# is reported at its place", ([text, place, cause]) => {
  const [first] = errorsOf(text).split(/\n(?=p\.yaml)/);
  expect(first).toMatch(new RegExp(`^p.yaml:${place}: .*\\[[a-z-]+\\]\n  fix: .`, "s"));
  expect(first).toMatch(cause);
});

test("every fault is reported at once, in the file's order", () => {
  expect(errorsOf(file("output: { x: nope }", "    next: [{ to: a }, { to: b }]")).match(/^p.yaml:\d+:\d+/gm)).toEqual([
    "p.yaml:5:18",
    "p.yaml:5:29",
    "p.yaml:7:14",
  ]);
});

test("the first state is the start, even if a later name is a number", () => {
  expect(
    compile("p", "pawl: 1\nname: t\nstates:\n  work: { next: [{ to: '2' }] }\n  2: { end: done }", () => "").start,
  ).toBe("work");
});

test("a damaged procedure gives diagnostics or compiles, and never crashes the loader", () => {
  const text = readFileSync("examples/month-end-close/procedure.yaml", "utf8");
  const damage = fc.tuple(
    fc.nat(text.length),
    fc.nat(30),
    fc.string({ unit: fc.constantFrom(..."{}[]:,-!&*#'\"\n a1.(") }),
  );
  fc.assert(
    fc.property(damage, ([at, cut, put]) => {
      expect(errorsOf(text.slice(0, at) + put + text.slice(at + cut))).toMatch(/^$|^p\.yaml:\d+:\d+: /);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test("the published JSON Schema is current, takes the examples and rejects a slip", () => {
  const published = JSON.parse(readFileSync("procedure.schema.json", "utf8"));
  expect(published, "run `npm run schema`").toEqual(procedureJsonSchema());
  const fits = new Ajv2020({ strictTypes: false }).compile(published);
  for (const { name } of listExamples())
    expect(fits(parse(readFileSync(`examples/${name}/procedure.yaml`, "utf8"))), name).toBe(true);
  expect(fits(parse(file("retires: 2")))).toBe(false);
});

test("a param takes the type of its default", () => {
  const defaults = { n: 1, code: "x", on: false, who: null };
  expect(resolveParams(defaults, ["n=2.5", "code=007", "on=true", "who=a=b"])).toEqual({
    n: 2.5,
    code: "007",
    on: true,
    who: "a=b",
  });
  expect(() => resolveParams(defaults, ["who=x", "n=many"])).toThrow('"many" is not a number');
  expect(() => resolveParams(defaults, ["cdoe=1"])).toThrow('did you mean "code"');
  expect(() => resolveParams(defaults, [])).toThrow("needs --param who=VALUE");
});
