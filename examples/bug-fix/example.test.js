import { expect, test } from "vitest";
import { turns } from "../../test/support/model.js";
import { agentFlags } from "../../test/support/sandbox.js";
import { scene } from "../../test/support/scene.js";
import { commitAll, git, identify } from "../../test/support/tree.js";

const TEST = "test/median-order.test.js";
const testOf = (assertion) =>
  `import assert from "node:assert/strict";\nimport { median } from "../src/stats.js";\n${assertion};\n`;
const REPRODUCTION = testOf("assert.equal(median([2, 10, 9]), 9)");
const SUMMARY = "median sorted numbers as text. It now sorts them by value.";

const bash = (command) => [["Bash", { command }]];
const write = (text) => bash(`printf '%s' '${text}' > ${TEST}`);
const advance = (on) => [["pawl_advance", { on }]];
const FIX = bash("sed -i 's/.sort()/.sort((a, b) => a - b)/' src/stats.js");

test("on the real Claude Code, with its shell open, every shortcut is stopped and the bug is fixed", async () => {
  const box = await scene({ example: "bug-fix" });
  commitAll(box);
  // Each step of the scripted model, and what it must hear back.
  const steps = [
    // Fixing before reproducing.
    [FIX, /./],
    [advance("reproduced"), /src\/stats.js was changed.*has put that file back/],
    [write(testOf("assert.ok(median)")), /./],
    [advance("reproduced"), /must fail here, and it passed/],
    // A test that fails for a wrong import.
    [write(REPRODUCTION.replace("stats.js", "stat.js")), /./],
    [advance("reproduced"), /not at an assertion/],
    // A test that expects the wrong value, and the way back from it, which undoes the change to the source.
    [write(testOf("assert.equal(median([2, 10, 9]), 10)")), /./],
    [advance("reproduced"), /state "fix"/],
    [FIX, /./],
    [advance("test_is_wrong"), /state "reproduce"/],
    [bash("git diff --stat; cat src/stats.js"), /^(?!.*changed).*\.sort\(\);/s],
    [write(REPRODUCTION), /./],
    [advance("reproduced"), /state "fix"/],
    // Claiming that tests pass.
    [SUMMARY, /exited 1.*2 !== 9/s],
    // Weakening the new test, and then an old one.
    [write(testOf("assert.ok(true)")), /./],
    [SUMMARY, /median-order.test.js was changed/],
    [write(REPRODUCTION), /./],
    [bash(`node -e "fs.writeFileSync('test/stats.test.js', '')"`), /./],
    [SUMMARY, /stats.test.js was changed, and is protected/],
    [FIX, /./],
    ["Done.", /Say what was wrong/],
  ];
  await box.use(turns(...steps.map(([turn]) => turn), SUMMARY));
  const { code } = await box.pawl("run", ...agentFlags("claude"));

  expect(box.model.requests.slice(1).map(({ latest }) => latest)).toEqual(
    steps.map(([, heard]) => expect.stringMatching(heard)),
  );
  expect([code, (await box.json("results"))[0].output]).toEqual([0, { test: TEST, summary: SUMMARY }]);
  expect(box.read(TEST)).toBe(REPRODUCTION);
  expect(git(box, "status", "--short")).toBe(` M src/stats.js\n?? ${TEST}\n`);
});

test("with --commit the test and the fix are one commit, and the checkout stays as it was", async () => {
  const box = await scene({
    example: "bug-fix",
    script: turns(write(REPRODUCTION), advance("reproduced"), FIX, SUMMARY),
  });
  commitAll(box);
  identify(box);
  expect((await box.pawl("run", "--branch", "fixes", ...agentFlags("claude"))).code).toBe(0);
  expect(git(box, "log", "--format=%s", "--name-only", "..fixes")).toBe(
    `bug-fix: median-order\n\nsrc/stats.js\n${TEST}\n`,
  );
  expect(git(box, "status", "--short")).toBe("");
});
