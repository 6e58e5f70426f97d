import { describe, expect, test } from "vitest";
import { guarded, rig } from "../support/rig.js";

const shell = (agent, command, result = "ok") => agent.call("shell", { command }, result);

describe("a redirect into a file", () => {
  test.for([
    ["cat > t.py <<'END'\nx\nEND", true],
    ["cd src && echo x >> t.py", true],
    ["ls 2> /dev/null", false],
    ["npm test > /tmp/out.log", false],
  ])("%j counts as an edit: %s", async ([command, counts]) => {
    const run = rig(guarded([{ called: ["edit"] }]));
    const agent = await run.working();
    await shell(agent, command);
    run.restart();
    expect((await agent.advance("finish")).ok).toBe(counts);
  });

  test("gives its path to guards, takes a slot of `edit`, and is no evidence if it failed", async () => {
    const that = 'calls.edit.map(c, c.args.path) == ["src/t.py"]';
    const agent = await rig(guarded([{ that }], { tools: { edit: { limits: { calls: 1 } } } })).working();
    await (await agent.begin("shell", { command: "echo x > nowhere/t.py" })).finish(null, { error: "Exit code 1" });
    await shell(agent, "cd src && echo x > t.py");
    expect((await shell(agent, "echo x > u.py")).message).toContain("its limit of 1 call");
    expect((await agent.advance("finish")).ok).toBe(true);
  });
});

describe("a list in a pattern", () => {
  const data = { files: ["a.js", "pages/[id].js"], none: [], tests: ["test/a.js", "test/b.js"] };
  const admits = async (allow, tool, ...all) => {
    const agent = await rig(guarded([], {}, { allow: [{ [tool]: allow }] }), { data }).working();
    const replies = [];
    for (const value of all)
      replies.push((await agent.call(tool, { [tool === "shell" ? "command" : "path"]: value })).ok);
    return replies;
  };

  test("gives a pattern for each element, which is a literal", async () => {
    expect(await admits(["src/{{item.files}}"], "edit", "src/a.js", "src/pages/[id].js", "src/pages/i.js")).toEqual([
      true,
      true,
      false,
    ]);
    expect(await admits(["node {{item.tests}}"], "shell", "node test/b.js", "node test/c.js")).toEqual([true, false]);
  });

  test("excludes each element after a !, and an exclusion that can't be filled excludes everything", async () => {
    expect(await admits(["**", "!{{item.tests}}"], "edit", "a.js", "test/b.js")).toEqual([true, false]);
    expect(await admits(["**", "!{{item.none}}"], "edit", "a.js")).toEqual([true]);
    expect(await admits(["**", "!{{item.files.nope}}"], "edit", "a.js")).toEqual([false]);
    expect(await admits(["{{item.none}}"], "edit", "[]")).toEqual([false]);
  });

  test("names each file that must be unchanged", async () => {
    const run = rig(guarded([{ unchanged: ["{{item.tests}}"] }]), { data, jobs: { hash: () => ({}) } });
    await run.working();
    expect(run.asked[0].globs).toEqual(data.tests);
  });
});

test.for([
  [[["status"], ["shell", { command: "sleep 5" }]], true],
  [[["shell", { command: "sleep 0.5 && curl -s localhost/health" }]], true],
  [[["shell", { command: 'for i in 1 2; do /bin/sleep "$PAUSE"; done; ls' }]], true],
  [[["status"], ["browser.wait_for", { time: 2 }]], true],
  [[["status"], ["shell", { command: "sleep 0" }]], false],
  [[["shell", { command: "grep sleep 5.txt" }]], false],
  [[["waiting_list"]], false],
])("repeating %j is polling: %s", async ([cycle, polling]) => {
  const run = rig(guarded());
  const agent = await run.working();
  for (let lap = 0; lap < 12; lap++) for (const [tool, args] of cycle) await agent.call(tool, args, "not yet");
  expect(run.events("limit_exceeded").map(({ limit }) => limit)).toEqual(polling ? [] : ["repeats"]);
});
