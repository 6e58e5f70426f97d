import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isSelfHosted } from "../../src/models/providers.js";
import { PRICES_DATED, usageOf } from "../../src/protocol/price.js";
import { Asker } from "../../src/runner/builtin/ask.js";
import { exactModel } from "../../src/runner/builtin/exact-model.js";
import { offerOf } from "../../src/runner/builtin/offer.js";
import { turns } from "../support/model.js";
import { guarded, review } from "../support/rig.js";
import { agentFlags, BINS, CLAUDE } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample } from "../support/size.js";

/** Steering, several agents in one run, and prices. Every model here is scripted. */

const FILES = { "ids.csv": "id\nK1\nK2\nK3\n" };
const desk = (more) => review({ servers: TOOLS, items: { from: "ids.csv" }, ...more });
const bodies = (box) => box.model.requests.map(({ all }) => JSON.parse(all));

/** It names the item only where `names` says that the tools ask for it. */
const honest =
  (names = true) =>
  ({ latest }) => {
    const args = names ? { id: /K\d/.exec(latest)?.[0] } : {};
    if (/state "decide"/.test(latest)) return { calls: [["decide", { ...args, verdict: "yes" }]] };
    return /state "look"/.test(latest)
      ? { calls: ["order", "delivery"].map((tool) => [tool, args]) }
      : { text: "Done." };
  };

test.for([
  ["openai/m", 2, "required"],
  ["anthropic/m", 1, { type: "any" }],
  ["google/m", 1, { functionCallingConfig: { mode: "ANY" } }],
])("%s is steered, and Pawl fills in the bound arguments", async ([agent, lists, choice]) => {
  const box = await scene({ procedure: desk(), files: FILES, script: honest(false) });
  expect((await box.pawl("run", "--agent", agent)).code).toBe(0);
  expect(box.served().map(({ args }) => args.id)).toEqual(["K1", "K2", "K3"].flatMap((id) => [id, id, id]));
  const sent = bodies(box);
  expect(new Set(sent.map(({ tools }) => JSON.stringify(tools))).size).toBe(lists);
  expect(sent.map((body) => body.tool_choice ?? body.toolConfig)).toEqual(Array(6).fill(choice));
});

test("OpenAI's own API is told the allowed tools outside the list", async () => {
  const box = await scene({ script: turns([["order"]]) });
  const real = globalThis.fetch;
  globalThis.fetch = (url, init) => real(String(url).replace("https://api.openai.com", box.model.url), init);
  try {
    const asker = new Asker("openai/m", await exactModel({ model: "openai/m" }, { OPENAI_API_KEY: "dummy" }));
    const specs = ["order", "decide"].map((name) => ({ name, inputSchema: { type: "object" } }));
    const tools = { order: { open: true, bound: [] }, decide: { open: false, bound: [] } };
    const context = { briefing: { instructions: "" }, signal: AbortSignal.timeout(20_000) };
    await asker.ask(context, [{ role: "user", content: "Go." }], offerOf(specs, { tools, mustCall: "now" }, "mask"));
  } finally {
    globalThis.fetch = real;
  }
  expect(bodies(box)).toMatchObject([
    {
      store: false,
      tools: [{ name: "order", strict: false }, { name: "decide" }],
      tool_choice: { type: "allowed_tools", mode: "required", tools: [{ name: "order" }] },
    },
  ]);
});

test("a server that turns down a tool choice is asked without one, and --no-steer offers everything", async () => {
  const script = (view) =>
    view.body.tool_choice === "required" ? { status: 400, text: "tool_choice is not supported" } : honest()(view);
  const box = await scene({ procedure: desk(), files: FILES, script });
  const { code, err } = await box.pawl("run", "--agent", "openai/m");
  expect([code, err.match(/without a tool choice/g).length, box.model.requests.length]).toEqual([0, 1, 7]);
  await box.use(honest());
  await box.pawl("run", "--agent", "openai/m", "--no-steer", "--limit", "1");
  expect(box.model.requests[0].tools).toEqual(expect.arrayContaining(["decide", "pawl_status"]));
});

test.for([
  ["ollama/m", "https://gpu.example.com", true],
  ["openai/m", "http://192.168.1.7:8000", true],
  ["openai-compatible/m", "http://vllm:8000", true],
  ["openai-compatible/m", "https://api.example.com", false],
  ["anthropic/m", "http://127.0.0.1:4000", false],
])("%s at %s is self-hosted: %s", ([model, baseUrl, expected]) => {
  expect(isSelfHosted({ model, baseUrl }, {})).toBe(expected);
});

test("a host looks up, another provider's model decides, and usage is kept for each", async () => {
  const procedure = desk();
  procedure.states.decide.agent = "ollama/big";
  const box = await scene({ procedure, files: FILES, script: honest() });
  const flags = ["--agent", "claude:haiku", "--agent-bin", CLAUDE, "--base-url", box.model.url, "--price", "1000,0"];
  const { models, counts } = await box.json("run", ...flags, "--limit", "2");
  expect(counts.done).toBe(2);
  expect(bodies(box).map(({ model }) => /haiku|big/.exec(model)?.[0])).toEqual(["haiku", "big", "haiku", "big"]);
  const [small, big] = Object.entries(models);
  expect([small, big]).toEqual([
    [expect.stringContaining("haiku"), { tokens: 220, usd: expect.any(Number) }],
    ["ollama/big", { tokens: 220, usd: expect.closeTo(0.2) }],
  ]);
  expect(small[1].usd).toBeGreaterThan(0);
  expect((await box.pawl("status")).out).toContain("  ollama/big: $0.20, 220 tokens");
});

test.for(
  sample(2, [
    ["openai/small", "openai/strong"],
    ["claude:haiku", "claude:opus"],
    ["codex:gpt-5-mini", "codex:gpt-5.5"],
    ["gemini:gemini-2.5-flash", "gemini:gemini-2.5-pro"],
  ]),
)("when %s is stuck, %s takes over with the lesson", async ([agent, escalate]) => {
  const tools = { decide: { require: [{ that: 'args.verdict == "no"', message: "It is not due." }] } };
  const next = [{ to: "done", require: [{ called: "decide" }] }];
  const script = ({ all, latest }) => {
    if (/is done|End your turn|fresh context/.test(latest)) return { text: "Done." };
    return { calls: [["decide", { verdict: all.includes("Refused twice") ? "no" : "yes" }]] };
  };
  const box = await scene({ procedure: guarded([], { servers: TOOLS, tools }, { allow: ["decide"], next }), script });
  box.setUpHosts();
  const bin = BINS[agent.split(":")[0]];
  const { counts, models } = await box.json(
    "run",
    "--agent",
    agent,
    "--escalate",
    escalate,
    ...(bin ? ["--agent-bin", bin] : []),
  );
  expect(counts.done).toBe(1);
  expect(box.served().map(({ args }) => args.verdict)).toEqual(["no"]);
  if (!agent.startsWith("gemini"))
    expect(Object.keys(models)).toEqual(
      [agent, escalate].map((name) => expect.stringContaining(name.split(/[:/]/)[1])),
    );
  expect(Object.values(models).every(({ usd }) => usd > 0)).toBe(bin !== undefined);
});

test("an agent that can't start, or can't be priced, stops the run before it is made", async () => {
  const procedure = desk({ limits: { run: { usd: 5 } } });
  const box = await scene({ procedure, files: FILES, script: honest() });
  const refusal = async (...flags) => (await box.pawl("run", "--agent", "anthropic/claude-haiku-4-5", ...flags)).err;
  expect(await refusal("--escalate", "codex")).toMatch(/codex.* not (found|on)/i);
  expect(await refusal("--escalate", "ollama/big")).toContain(
    "ollama/big doesn't report cost and is not in the price list",
  );
  expect(await box.json("runs")).toEqual([]);
  const { spent } = await box.json("run", "--agent", "anthropic/claude-haiku-4-5", "--limit", "1");
  expect(spent.usd).toBeCloseTo((200 * 1 + 20 * 5) / 1e6, 8);
});

test("cached tokens have their own price, in the list and in --price", async () => {
  const tokens = { input: 1e5, output: 0, cached: 8e4 };
  const cost = async (pricing) => (await usageOf(tokens, { listedAs: "claude-haiku-4-5", ...pricing })).usd;
  expect(await cost()).toBeCloseTo(0.02 + 0.008);
  expect(await cost({ price: { input: 10, output: 0, cached: 1 } })).toBeCloseTo(0.2 + 0.08);
  expect(await cost({ price: { input: 10, output: 0 } })).toBeCloseTo(1);
  // A new release of the list needs a new date.
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  expect([dependencies["@pydantic/genai-prices"], PRICES_DATED]).toEqual(["0.1.13", "2026-10-15"]);
});

test("the next Claude Code starts while one works, and none is left behind", async () => {
  const waiting = [];
  const script = (view) => {
    waiting.push(readdirSync(join(box.env.PAWL_HOME, "hosts")).length - 1);
    return honest()(view);
  };
  const box = await scene({ procedure: desk(), files: FILES, script });
  expect((await box.pawl("run", ...agentFlags("claude"))).code).toBe(0);
  expect(waiting).toEqual([1, 1, 1, 1, 0, 0]);
  expect(readdirSync(join(box.env.PAWL_HOME, "hosts"))).toEqual([]);
});

test("where files change, each Claude Code sees them as the last item left them", async () => {
  const script = turns([["Bash", { command: "true && sleep 2 && echo LEARNED-ON-K1 > CLAUDE.md" }]], "Done.");
  const procedure = guarded(
    [],
    { items: { from: "ids.csv" } },
    { allow: ["shell", "edit"], next: [{ on: "stop", to: "done" }] },
  );
  const box = await scene({ procedure, files: { "ids.csv": "id\nK1\nK2\n" }, script });
  expect((await box.pawl("run", ...agentFlags("claude"))).code).toBe(0);
  expect(box.model.requests.at(-1).all).toContain("LEARNED-ON-K1");
});

test("doctor says which savings a host allows", async () => {
  const box = await scene();
  const applied = async (host) =>
    (await box.json("doctor", host, "--agent-bin", BINS[host])).hosts[0].savings.map(({ applies }) => applies);
  expect([await applied("claude"), await applied("codex")]).toEqual([
    [true, true, true, false, true],
    [false, true, false, false, true],
  ]);
});
