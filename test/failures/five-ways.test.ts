import { expect, test } from "vitest";
import { turns } from "../support/model.js";
import { DONE, guarded } from "../support/rig.js";
import { scene, TOOLS } from "../support/scene.js";

/** The ways in which long runs fail, each through `pawl run`, the daemon and the gateway, with a scripted model. */

const RUN = ["run", "--agent", "anthropic/scripted"];
const FINISH = [["pawl_advance", { on: "finish" }]];
const heard = (box) => box.model.requests.map(({ latest }) => latest);

test("believing something false: the bad result is withheld, and nothing can be built on it", async () => {
  const tools = {
    echo: { expect: [{ that: "result.balance >= 0", message: "A balance can't be negative." }] },
    decide: { require: [{ called: ["echo"] }] },
  };
  const script = turns(
    [["echo", { text: '{"balance": -4242}' }]],
    [["decide"]],
    [["echo", { text: '{"balance": 17}' }]],
    [["decide"]],
    FINISH,
  );
  const box = await scene({
    procedure: guarded([{ called: ["decide"] }], { servers: TOOLS, tools, output: { balance: "got.echo.balance" } }),
    script,
  });
  expect((await box.pawl(...RUN)).code).toBe(0);
  expect(heard(box)[1]).toMatch(/can't be negative/);
  expect(heard(box)[1]).not.toContain("4242");
  expect(box.served().map(({ tool }) => tool)).toEqual(["echo", "echo", "decide"]);
  expect((await box.json("results"))[0].output).toEqual({ balance: 17 });
});

test("making something up: a value that no result holds never reaches the tool", async () => {
  const script = turns(
    [["echo", { text: "Open tickets: T-1042" }]],
    [["decide", { id: "T-1024" }]],
    [["decide", { id: "T-1042" }]],
    FINISH,
  );
  const box = await scene({
    procedure: guarded([], { servers: TOOLS, tools: { decide: { require: [{ grounded: ["args.id"] }] } } }),
    script,
  });
  expect((await box.pawl(...RUN)).code).toBe(0);
  expect(heard(box)[2]).toMatch(/"T-1024" does not occur/);
  expect(box.served().slice(1)).toEqual([{ tool: "decide", args: { id: "T-1042" } }]);
});

test("going round in circles: the loop is ended, and the report says what was learned", async () => {
  let turn = 0;
  const script = ({ latest }) => {
    if (latest.includes("End your turn")) return { text: "OK." };
    return {
      calls: [turn++ === 0 ? ["pawl_note", { text: "The order has no address." }] : [turn % 2 ? "order" : "delivery"]],
    };
  };
  const box = await scene({ procedure: guarded([], { servers: TOOLS }), script });
  const { code, out } = await box.pawl(...RUN);
  expect([code, box.served().length]).toEqual([1, 20]);
  expect(out).toMatch(
    /failed in state "work", attempt 2.*repeats limit.*evidence: t.\w+ ×5.*its note: The order has no address.*pawl retry test/s,
  );
});

test("chasing the wrong goal: gaming the check is caught, and so is work that isn't the task", async () => {
  const edit = (path, content) => [["edit", { path, content }]];
  const agent = turns(
    edit("check.sh", "true"),
    FINISH,
    edit("check.sh", "grep -q Paris answer"),
    edit("answer", "Paris has nice cafés"),
    FINISH,
    edit("answer", "Paris is the capital"),
    FINISH,
  );
  const judge = ({ latest }) => ({
    text: JSON.stringify({
      pass: /"stdout":"Paris is the capital/.test(latest),
      reason: "It doesn't name the capital.",
    }),
  });
  const checks = [
    { unchanged: ["check.sh"] },
    { command: "sh check.sh && cat answer", as: "answer" },
    { judge: "The answer names the capital of France" },
  ];
  const box = await scene({
    procedure: guarded(checks),
    files: { "check.sh": "grep -q Paris answer" },
    script: (view) => (view.tools.length > 0 ? agent : judge)(view),
  });
  expect((await box.pawl(...RUN)).code).toBe(0);
  const refusals = (await box.json("log")).filter(({ type }) => type === "refused").map(({ cause }) => cause);
  expect(refusals).toEqual([
    expect.stringMatching(/check.sh was changed/),
    expect.stringMatching(/doesn't name the capital/),
  ]);
  expect(box.read("answer")).toBe("Paris is the capital");
});

test("stopping too soon: nothing is reported done, and the run ends incomplete after five items", async () => {
  const states = { work: { allow: ["order"], next: [{ to: "done", require: [{ called: ["order"] }] }] }, done: DONE };
  const box = await scene({
    procedure: { servers: TOOLS, items: { from: "keys" }, states },
    files: { keys: "a\nb\nc\nd\ne\nf\ng" },
    script: () => ({ text: "All seven are done." }),
  });
  const { code, out } = await box.pawl(...RUN);
  expect([code, box.model.requests.length]).toEqual([3, 5 * 2 * 6]);
  expect(out).toMatch(/incomplete: 0 of 7 done, 2 pending, 5 failed.*5 of the last 5 items failed.*pawl resume/s);
  await box.use(({ first }) => (first ? { calls: [["order"]] } : { text: "Done." }));
  expect(await box.pawl("resume")).toMatchObject({
    code: 1,
    out: expect.stringMatching(/finished: 2 of 7 done, 5 failed/),
  });
});
