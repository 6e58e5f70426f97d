import { chmodSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { turns } from "../support/model.js";
import { guarded, review } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";
import { sample, sized } from "../support/size.js";

const BUILT_IN = ["--agent", "openai/scripted"];
const never = () => new Promise(() => {});

/** Follows Pawl's last word on a `review` batch. `stall(id, state)` may hold a request up. */
function reviewer(stall = () => undefined) {
  return async (view) => {
    const [, id, state] = [...view.latest.matchAll(/Item (\w+), state "(\w+)"/g)].at(-1) ?? [];
    await stall(id, state);
    if (!id) return { text: "Done." };
    return {
      calls:
        state === "look"
          ? [
              ["order", { id }],
              ["delivery", { id }],
            ]
          : [["decide", { id, verdict: "yes" }]],
    };
  };
}
const batch = (script, more = {}) =>
  scene({
    procedure: review({ servers: TOOLS, items: { from: "ids.csv" }, ...more }),
    files: { "ids.csv": "id\nA\nB\nC\n" },
    script,
  });
const decided = (box) =>
  box
    .served()
    .filter(({ tool }) => tool === "decide")
    .map(({ args }) => args.id);

test.for(sample(1, ["openai/scripted", "anthropic/scripted", "google/scripted"]))(
  "%s works through a batch, with the tools and limits first and a table last",
  async (agent) => {
    const box = await batch(reviewer());
    const { code, out } = await box.pawl("run", "--agent", agent, "--price", "1000,10000", "--out", "out.csv");
    expect(out).toMatch(
      /Tools +t.order, t.delivery, t.decide\nLimits +each item: calls 2000, refusals 20, stops 5.*key +status +verdict +reason\nA +done +yes\n.*3 of 3 done.*\$1.20, 660 tokens/s,
    );
    expect([code, box.read("out.csv")]).toEqual([
      0,
      "key,status,verdict,reason\nA,done,yes,\nB,done,yes,\nC,done,yes,\n",
    ]);
    const closed = agent === "openai/scripted" ? [] : ["decide", "pawl_status", "pawl_advance"];
    expect(box.model.requests[0].tools).toEqual(["order", "delivery", ...closed, "pawl_ask", "pawl_note"]);
  },
);

test.for([
  [["--fresh=2"], 2],
  [["--fresh", "2"], 2],
  [["--fresh", "0"], 1],
])("%j makes %i contexts, on any OpenAI-compatible address", async ([flags, contexts]) => {
  const box = await batch(reviewer());
  expect(
    (await box.pawl("run", "--agent", "ollama/scripted", "--base-url", `${box.model.url}/v1`, ...flags)).code,
  ).toBe(0);
  expect([box.model.requests.length, box.model.requests.filter(({ first }) => first).length]).toEqual([6, contexts]);
});

test("--limit tries the first items, and resume does the rest and none again", async () => {
  const box = await batch(reviewer());
  expect(await box.pawl("run", ...BUILT_IN, "--limit", "1")).toMatchObject({
    code: 3,
    out: expect.stringMatching(/1 of 3 done, 2 pending.*pawl resume/s),
  });
  expect(await box.json("resume")).toMatchObject({ status: "finished" });
  expect((await box.pawl("resume")).code).toBe(0);
  expect(decided(box)).toEqual(["A", "B", "C"]);
});

describe.for(["openai/scripted", "claude"])("with %s", (agent) => {
  const sampled = test.runIf(sized(agent !== "claude", true));
  sampled("no file is needed: each item is held until its command passes", async () => {
    const write = (path) => [
      agent === "claude"
        ? ["Write", { file_path: box.path(path), content: "new" }]
        : ["edit", { path, content: "new" }],
    ];
    const box = await scene({
      files: { "files.txt": "a b.txt\nc.txt\n" },
      script: turns(
        "Done!",
        () => write("a b.txt"),
        "Now done.",
        () => write("c.txt"),
      ),
    });
    const { code } = await box.pawl(
      "run",
      "--items",
      "files.txt",
      "--do",
      "Migrate {{item.value}}",
      "--until",
      'grep new "$PAWL_ITEM_VALUE"',
      ...agentFlags(agent),
    );
    expect([code, box.read("a b.txt"), box.read("c.txt")]).toEqual([0, "new", "new"]);
    expect(box.model.requests.map(({ latest }) => latest)).toMatchObject(
      [/Migrate a b.txt/, /exited 2.*No such file/s, /./, /Migrate c.txt/, /./].map((text) =>
        expect.stringMatching(text),
      ),
    );
  });

  test.for(sized(agent === "claude" ? ["SIGINT"] : ["SIGKILL"], ["SIGINT", "SIGKILL"]))(
    "%s leaves a run that resumes with its evidence",
    async (signal) => {
      let stalled = false;
      const stall = (id, state) => {
        if (id !== "B" || state !== "decide" || stalled) return undefined;
        stalled = true;
        return signal === "SIGINT" ? never() : done;
      };
      const box = await batch(reviewer(stall));
      const { child, done } = box.launch("run", ...agentFlags(agent));
      await expect.poll(() => stalled, EVENTUALLY).toBe(true);
      expect(await box.pawl("resume")).toMatchObject({ code: 2, err: expect.stringMatching(/already being driven/) });
      child.kill(signal);
      expect((await done).code).toBe(signal === "SIGINT" ? 3 : null);
      expect((await box.json("status")).status).toBe("incomplete");
      expect((await box.pawl("resume")).code).toBe(0);
      expect(decided(box)).toEqual(["A", "B", "C"]);
      expect(box.served()).toHaveLength(9);
    },
  );

  sampled("a daemon that is killed mid-run comes back, and the batch finishes", async () => {
    let killed = false;
    const box = await batch(
      reviewer(async (id, state) => {
        if (id !== "B" || state !== "decide" || killed) return;
        killed = true;
        process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
      }),
    );
    expect((await box.pawl("run", ...agentFlags(agent))).code).toBe(0);
    expect(decided(box)).toEqual(["A", "B", "C"]);
  });

  test("a wrong key stops the run at once, and fails no item", async () => {
    const box = await batch(() => ({ status: 401 }));
    expect(await box.pawl("run", ...agentFlags(agent))).toMatchObject({ code: 2, err: expect.stringMatching(/401/) });
    expect(box.model.requests.length).toBeLessThan(3);
    expect(await box.json("status")).toMatchObject({ status: "incomplete", counts: { pending: 3 } });
  });

  test("a cost limit ends the run with a partial report, and resume renews it", async () => {
    const limited = { limits: { run: { usd: agent === "claude" ? 0.002 : 0.35 } } };
    const box = await batch(reviewer(), limited);
    if (agent !== "claude")
      expect(await box.pawl("run", ...BUILT_IN)).toMatchObject({
        code: 2,
        err: expect.stringMatching(/usd limit.*--price/),
      });
    const first = await box.pawl("run", ...agentFlags(agent), ...(agent === "claude" ? [] : ["--price", "1000,0"]));
    expect(first).toMatchObject({
      code: 3,
      out: expect.stringMatching(/is incomplete: [12] of 3 done.*exceeded its usd limit.*pawl resume/s),
    });
    for (let tries = 0; tries < 3; tries++) await box.pawl("resume");
    expect(decided(box)).toEqual(["A", "B", "C"]);
  });

  sampled("a context that only calls tools which don't exist is ended", async () => {
    const box = await scene({
      procedure: guarded([], { retries: 0 }, { allow: [] }),
      script: () => ({ calls: [["no_such_tool"]] }),
    });
    expect(await box.pawl("run", ...agentFlags(agent))).toMatchObject({
      code: 1,
      out: expect.stringMatching(/refusals limit/),
    });
  });
});

test("a model that keeps failing leaves the run incomplete, with its words", async () => {
  const box = await batch(() => ({ status: 400, text: "the prompt is malformed" }));
  expect(await box.pawl("run", ...BUILT_IN)).toMatchObject({
    code: 3,
    out: expect.stringMatching(/no progress.*the prompt is malformed/),
  });
});

test("a hung model is cut off at the item's minutes", async () => {
  const box = await scene({ procedure: guarded([], { limits: { item: { minutes: 0.01 } } }), script: never });
  expect(await box.pawl("run", ...BUILT_IN)).toMatchObject({ code: 1, out: expect.stringMatching(/minutes limit/) });
});

test("the built-in agent reads, searches, edits and runs, and a result that it had to cut is not evidence", async () => {
  const script = turns(
    [["read", { path: "big.txt" }]],
    [["pawl_advance", { on: "finish" }]],
    [
      ["read", { path: "src/a.txt", offset: 2, limit: 1 }],
      ["search", { pattern: "t.o" }],
      ["edit", { path: "src/a.txt", old: "two", content: "$&2" }],
      ["shell", { command: "cat src/a.txt; exit 3" }],
    ],
    [["pawl_advance", { on: "finish" }]],
  );
  const box = await scene({
    procedure: guarded([{ called: ["read"] }]),
    files: { "big.txt": "x".repeat(60_000), "src/a.txt": "one\ntwo\nthree\n" },
    script,
  });
  expect((await box.pawl("run", ...BUILT_IN)).code).toBe(0);
  const [, cut, refused, results] = box.model.requests.map(({ latest }) => latest);
  expect(cut).toMatch(/left out 10000 characters.*not evidence/s);
  expect(refused).toMatch(/no accepted call of read/);
  expect(results).toMatch(/^two\n\nsrc\/a.txt:2:two\nedited\nExit code 3\none\n\$&2\nthree/);
});

test.for([
  ["exits 0 having done nothing", "exit 0", 2, /hooks never reached the daemon/],
  ["crashes", "echo 'bad flag' >&2; exit 7", 2, /status 7.*bad flag/s],
  ["ends its turn despite the block", 'exec node "$0.cjs" "$@"', 3, /3 contexts in a row ended with no progress/],
])("a host that %s finishes nothing, and the run resumes", async ([, body, code, cause]) => {
  const overriding = `const after = (flag) => process.argv[process.argv.indexOf(flag) + 1];
    const { hooks, env } = require(after("--settings"));
    const input = JSON.stringify({ hook_event_name: "Stop", session_id: after("--session-id"), stop_hook_active: true });
    require("node:child_process").execSync(hooks.Stop[0].hooks[0].command, { input, env: { ...process.env, ...env } });
    console.log('{"type": "result", "subtype": "success", "is_error": false}');`;
  const box = await batch(reviewer());
  box.write({ host: `#!/bin/sh\n${body}\n`, "host.cjs": overriding });
  chmodSync(box.path("host"), 0o755);
  const result = await box.pawl("run", "--agent-bin", "./host");
  expect([result.code, result.out + result.err]).toEqual([code, expect.stringMatching(cause)]);
  expect(await box.pawl("status")).toMatchObject({ code: 3, out: expect.stringMatching(/incomplete: 0 of 3 done/) });
  expect((await box.pawl("resume", ...BUILT_IN)).code).toBe(0);
});
