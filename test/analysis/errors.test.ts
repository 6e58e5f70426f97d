import { expect, test } from "vitest";
import { shapeOf, sortAlike } from "../../src/views/analysis/alike.js";
import { errorIn } from "../../src/views/analysis/error-line.js";

test.each([
  [
    "Node",
    "/w/a.js:3\n  throw new TypeError('x: ' + y);\n  ^\n\nTypeError: x: 3\n    at Object.<anonymous> (/w/a.js:3:9)\n\nNode.js v20.1.0",
    "TypeError: x: 3",
  ],
  [
    "Python",
    "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    except KeyError: pass\nModuleNotFoundError: No module named 'six'",
    "ModuleNotFoundError: No module named 'six'",
  ],
  [
    "pytest",
    "tests/test_a.py F  [100%]\n=== FAILURES ===\n>       assert f(1) == 2\nE       assert 1 == 2\n\ntests/test_a.py:4: AssertionError\n=== 1 failed in 0.02s ===",
    "E       assert 1 == 2",
  ],
  [
    "tsc under npm",
    "\n> app@1.0.0 check\n> tsc\n\nsrc/a.ts(3,7): error TS2322: Type 'a' is wrong.\nnpm error Lifecycle script `check` failed with error: 2",
    "src/a.ts(3,7): error TS2322: Type 'a' is wrong.",
  ],
  [
    "ESLint",
    "/w/a.js\n  1:1  warning  Unexpected console  no-console\n  3:7  error  'x' is not defined  no-undef\n\n✖ 2 problems (1 error, 1 warning)",
    "3:7  error  'x' is not defined  no-undef",
  ],
  [
    "Jest, in colour and with CRLF",
    "\x1b[31mFAIL\x1b[0m a.test.js\r\n  ● shows an error\r\n\r\n    \x1b[2mexpect(\x1b[22mreceived).toBe(expected)\r\n\r\n  > 4 |   expect(a).toBe(b);\r\nTests: 1 failed",
    "expect(received).toBe(expected)",
  ],
  ["Go", "# app/a\n./a.go:5:2: undefined: Foo\nFAIL\tapp/a [build failed]", "./a.go:5:2: undefined: Foo"],
  [
    "Cargo",
    "   Compiling a v0.1.0\nerror[E0308]: mismatched types\n --> src/a.rs:2:5\nerror: could not compile `a`",
    "error[E0308]: mismatched types",
  ],
  ["go vet", "# a\n# [a]\nvet: a.go:2:14: undefined: foo\nexit status 1", "vet: a.go:2:14: undefined: foo"],
  ["Ruff", "F401 [*] `os` imported but unused\n --> a.py:1:8\n\nFound 1 error.", "F401 [*] `os` imported but unused"],
  [
    "Node's test runner",
    "not ok 1 - renders\n  ---\n  error: |-\n    Expected values to be strictly equal:\n\n    1 !== 7\n# fail 1",
    "Expected values to be strictly equal:",
  ],
  ["that runner, in one line", "not ok 1 - loads\n  error: 'no account for R-1'\n# fail 1", "no account for R-1"],
  ["a test that passes first", "✓ throws TypeError: bad\nError: no enzyme", "Error: no enzyme"],
  ["the same in TAP", "# Subtest: on error\nok 1 - on error\nnot ok 2 - loads", "not ok 2 - loads"],
  ["a script of one's own", "checking a.js\nstill imports enzyme\n-----\n", "still imports enzyme"],
  ["silence", " \n", undefined],
])("the error is found in the output of %s", (_, output, line) => {
  expect(errorIn(output)?.line).toBe(line);
});

const sorted = (errors) =>
  sortAlike(errors.map(([key, error, data = {}]) => ({ shape: shapeOf(error, { key, data }) }))).map(
    ({ text, members }) => [members.length, text],
  );
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

test("an item's path, name, numbers and ids are left out, and an error's code is not", () => {
  const error = (code) => (i) => [
    `src/my app/Résumé${i}.tsx`,
    `/tmp/${i}a3f9c1d/src/my app/Résumé${i}.tsx(${i},7): error ${code}: Résumé${i} lacks 'prop${i}' after ${i}.5 ms`,
  ];
  expect(sorted([...times(6, error("TS2339")), ...times(2, error("TS2322"))])).toEqual([
    [6, "…(…): error TS2339: … lacks … after … ms"],
    [2, "…(…): error TS2322: … lacks … after … ms"],
  ]);
});

test("a name or a status that many share is a cause of its own, and a line number is not", () => {
  const lacks = (name) => (i) => [`f${i}`, `line ${i % 2}: Cannot find module '${name ?? i}'`];
  expect(sorted([...times(6, lacks("enzyme")), ...times(4, lacks("six")), ...times(2, lacks())])).toEqual([
    [6, "line …: Cannot find module 'enzyme'"],
    [4, "line …: Cannot find module 'six'"],
    [2, "line …: Cannot find module …"],
  ]);
  const answered = (status) => (i) => [
    `R-${i}`,
    `HTTP ${status} for R-${i} of Customer ${i}B`,
    { name: `Customer ${i}B` },
  ];
  expect(sorted([...times(3, answered(401)), ...times(3, answered(503))])).toEqual([
    [3, "HTTP 401 for … of …"],
    [3, "HTTP 503 for … of …"],
  ]);
});

test("a file whose name is a plain word does not take that word out of its error", () => {
  const errors = ["src/module.js", "src/a.js"].map((key) => [key, "Cannot find module 'x'"]);
  expect(sorted(errors)).toEqual([[2, "Cannot find module 'x'"]]);
});

test("a bare name at the end and an object are left out", () => {
  const errors = times(2, (i) => [`k${i}`, `expected { a: { b: ${i} } } to equal { a: 9 }: undefined: foo${i}`]);
  expect(sorted(errors)).toEqual([[2, "expected … to equal { a: 9 }: undefined: …"]]);
});
