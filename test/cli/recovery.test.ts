import { describe, expect, test } from "vitest";
import { turns } from "../support/model.js";
import { DONE, guarded } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";
import { sized } from "../support/size.js";
import { worktrees } from "../support/tree.js";

const FINISH = [["pawl_advance", { on: "finish" }]];
const contextsOf = (requests) =>
  requests
    .filter(({ first }) => first)
    .map((opening, i, openings) =>
      requests.slice(requests.indexOf(opening), openings[i + 1] && requests.indexOf(openings[i + 1])),
    );

describe.for(["anthropic/scripted", "claude"])("with %s", (agent) => {
  const sampled = test.runIf(sized(agent !== "claude", true));
  const RUN = ["run", ...agentFlags(agent)];
  const shell = (command) => [[agent === "claude" ? "Bash" : "shell", { command }]];

  test("a poisoned result is in no request of the next context", async () => {
    // One result is rejected. The other is accepted, and found out only when the attempt fails.
    const tools = { echo: { expect: [{ that: '!result.contains("REJECTED")' }] } };
    const script = turns(
      [
        ["echo", { text: "REJECTED-", times: 2 }],
        ["echo", { text: "POISON-", times: 2 }],
      ],
      [["pawl_note", { text: "Don't trust echo." }]],
      "Done.",
      FINISH,
    );
    const box = await scene({
      procedure: guarded([], { servers: TOOLS, tools, limits: { item: { stops: 0 } } }),
      script,
    });
    expect((await box.pawl(...RUN)).code).toBe(0);
    const [first, second] = contextsOf(box.model.requests).map((requests) => requests.map(({ all }) => all).join());
    expect([first.includes("POISON-POISON-"), first.includes("REJECTED-REJECTED-")]).toEqual([true, false]);
    expect(second).toContain("Don't trust echo.");
    expect(second).not.toMatch(/POISON|REJECTED/);
  });

  sampled("with --fresh 1 the bytes grow linearly, and every context begins with the same ones", async () => {
    const count = agent === "claude" ? 8 : sized(20, 200);
    const script = ({ first }) => (first ? { calls: [...shell("touch made-$$"), ...FINISH] } : { text: "Done." });
    const keys = Array.from({ length: count }, (_, i) => `item-${1000 + i}`).join("\n");
    const box = await scene({
      procedure: guarded([], { instructions: "The standing instructions.", items: { from: "keys" } }),
      files: { keys },
      script,
    });
    await box.spawn("git", ["init"]).done;
    expect((await box.pawl(...RUN)).code).toBe(0);
    const contexts = contextsOf(box.model.requests);
    const bytes = contexts.map((requests) => requests.reduce((sum, request) => sum + request.bytes, 0));
    expect(bytes).toHaveLength(count);
    expect(Math.max(...bytes) / Math.min(...bytes)).toBeLessThan(1.02);
    // A prompt cache reads the tools, then the system prompt, then the messages.
    const prefixes = contexts
      .map(([{ all }]) => JSON.parse(all))
      .map(({ tools, system }) => JSON.stringify([tools, system]));
    expect([...new Set(prefixes)]).toEqual([expect.stringContaining("The standing instructions.")]);
  });

  sampled("a context that passes --context-tokens is renewed, and the next has the evidence", async () => {
    const script = turns(
      [["order", { id: "small" }]],
      { calls: [...shell("sleep 1"), ["order", { id: "large" }]], tokens: 5001 },
      FINISH,
    );
    const box = await scene({ procedure: guarded([], { servers: TOOLS, retries: 0 }), script });
    expect((await box.pawl(...RUN, "--context-tokens", "5000")).code).toBe(0);
    const [first, second] = contextsOf(box.model.requests);
    expect([first.length, second[0].latest]).toEqual([
      2,
      expect.stringMatching(/Accepted evidence.*"small".*"large"/s),
    ]);
  });

  test("a rate limit is waited out as the reply asks, and an outage too, and neither spends a retry", async () => {
    const script = turns({ status: 429, headers: { "retry-after": "2" } }, { status: 529 }, FINISH);
    const box = await scene({ procedure: guarded([], { retries: 0 }), script });
    expect(await box.pawl(...RUN)).toMatchObject({ code: 0, err: expect.stringMatching(/429.*Waiting 2\.\d s/) });
    const [limited, next] = box.model.requests;
    expect(next.at - limited.at).toBeGreaterThan(1900);
    expect((await box.json("log")).filter(({ type }) => type === "attempt_started")).toHaveLength(1);
  });

  sampled("best_of first keeps only the winner's files, and ends the attempts that are still going", async () => {
    const child = { pawl: 1, name: "try", ...guarded([], {}, { do: "Attempt {{item.candidate}}" }) };
    const written = new Set();
    async function script({ all, first, latest }) {
      const n = /Attempt (\d)/.exec(all)[1];
      if (first) return { calls: shell(`echo ${n} > answer; touch by-${n}`) };
      if (latest.includes("End your turn")) return { text: "Done." };
      written.add(n);
      while (n !== "2" || written.size < 3)
        await new Promise((resolve) => (n === "2" ? setTimeout(resolve, 20) : undefined));
      return { calls: FINISH };
    }
    const states = {
      try: { best_of: { n: 3, procedure: "try.yaml", pick: "first" }, next: [{ to: "done" }] },
      done: DONE,
    };
    const box = await scene({ procedure: { states }, files: { "try.yaml": JSON.stringify(child) }, script });
    expect(await box.pawl(...RUN, "--jobs", "3")).toMatchObject({
      code: 0,
      out: expect.stringMatching(/1 {2}skipped: it was cancelled.*2 {2}done: picked/s),
    });
    expect([(await box.spawn("ls", []).done).out, box.read("answer"), worktrees(box)]).toEqual([
      "answer\nby-2\nprocedure.yaml\ntry.yaml\n",
      "2\n",
      [],
    ]);
  });
});

test("when Claude Code gives up on an outage, the runner backs off and starts it again", async () => {
  const box = await scene({
    procedure: guarded([], { retries: 0 }),
    script: turns({ status: 500 }, { status: 429 }, FINISH),
  });
  box.env.CLAUDE_CODE_MAX_RETRIES = "0";
  const { code, err } = await box.pawl("run", ...agentFlags("claude"));
  expect([code, err.match(/Claude Code stopped.*Waiting \d/g)?.length]).toEqual([0, 2]);
});

test("a provider that asks for hours is waited for, and the run resumes after Ctrl-C", async () => {
  const box = await scene({
    procedure: guarded(),
    script: turns({ status: 429, headers: { "retry-after": "7200" } }, FINISH),
  });
  const { child, seen, done } = box.launch("run", "--agent", "openai/scripted");
  await expect.poll(() => seen.err, EVENTUALLY).toMatch(/answered 429.*Waiting until/);
  child.kill("SIGINT");
  expect([(await done).code, box.model.requests.length]).toEqual([3, 1]);
  expect((await box.pawl("resume")).code).toBe(0);
});

test("status shows a plan as a tree while it runs", async () => {
  const each = { of: '[{"id": "a"}, {"id": "b", "needs": ["a"]}]', needs: "needs", procedure: "task.yaml" };
  let during = "";
  const script = async ({ first }) => {
    during ||= (await box.pawl("status")).out;
    return first ? { calls: FINISH } : { text: "Done." };
  };
  const box = await scene({
    procedure: { states: { run: { each, next: [{ to: "done" }] }, done: DONE } },
    files: { "task.yaml": JSON.stringify({ pawl: 1, name: "task", ...guarded() }) },
    script,
  });
  expect((await box.pawl("run", "--agent", "openai/scripted")).code).toBe(0);
  expect(during).toContain('test  active in "run"\n├─ a  active in "work"\n└─ b  blocked: needs a\n');
});
