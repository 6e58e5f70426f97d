import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { serving } from "../mcp/raw.js";
import { verbatim } from "../support/model.js";
import { guarded, review } from "../support/rig.js";
import { CLAUDE } from "../support/sandbox.js";
import { EVENTUALLY } from "../support/scene.js";
import { ERRORS, errorOf } from "./errors.js";
import { FINISH, load, opened } from "./support.js";

/** What the conformance suite leaves out: the user's own tools, and each library's own features. */

const AI = { ai: "ai", provider: "@ai-sdk/openai-compatible", adapter: "pawl/ai" };
const [six, seven] = [await load(AI, { ai: 6 }), await load(AI)];
const rest = await load({
  zod: "zod",
  agents: "@openai/agents",
  agentsAdapter: "pawl/openai-agents",
  langchain: "langchain",
  langgraph: "@langchain/langgraph",
  openai: "@langchain/openai",
  langchainAdapter: "pawl/langchain",
  claude: "@anthropic-ai/claude-agent-sdk",
  claudeAdapter: "pawl/claude-agent-sdk",
});
const { agents, langchain, langgraph } = rest;
const { runWithPawl } = rest.agentsAdapter;
agents.setTracingDisabled(true);

const schema = rest.zod.z.object({ id: rest.zod.z.string() });
const A = { id: "A" };
const LONG = "1234567890123456789";
const PAYING = guarded(
  [],
  { tools: { pay: { irreversible: true, limits: { calls: 1 } } } },
  { next: [{ to: "done", require: [{ called: ["pay"] }] }] },
);

const aiModel = ({ provider }, box) =>
  provider.createOpenAICompatible({ name: "scripted", baseURL: box.model.url, includeUsage: true })("m");
const aiTools = (tools) =>
  Object.fromEntries(Object.entries(tools).map(([name, execute]) => [name, { inputSchema: schema, execute }]));
const agentsTools = (tools, more) =>
  Object.entries(tools).map(([name, execute]) =>
    agents.tool({ name, description: name, parameters: schema, execute, ...more }),
  );
const runnerFor = (box) =>
  new agents.Runner({
    tracingDisabled: true,
    modelProvider: new agents.OpenAIProvider({ apiKey: "dummy", baseURL: box.model.url, useResponses: false }),
  });

async function langchainAgent(box, context, tools, more = {}) {
  return langchain.createAgent({
    model: new rest.openai.ChatOpenAI({ model: "m", apiKey: "dummy", configuration: { baseURL: box.model.url } }),
    tools: Object.entries(tools).map(([name, run]) => langchain.tool(run, { name, description: name, schema })),
    systemPrompt: "Be brief.",
    ...more,
    middleware: [...(more.middleware ?? []), await rest.langchainAdapter.pawlMiddleware(context)],
  });
}

/** Each runs one context with these functions as its tools. The calls of one message run one after another. */
const viaAi = (libraries, loop) => async (box, context, tools) => {
  const held = await libraries.adapter.withPawl(context, { model: aiModel(libraries, box), tools: aiTools(tools) });
  const inTurn = queue();
  for (const tool of Object.values(held.tools)) {
    const { execute } = tool;
    tool.execute = (...args) => inTurn(() => execute(...args));
  }
  return (await libraries.ai[loop]({ ...held, system: "Be brief.", prompt: context.prompt })).text;
};
const LOOPS = [
  ["AI SDK 6, generateText", six, viaAi(six, "generateText")],
  ["AI SDK 6, streamText", six, viaAi(six, "streamText")],
  ["AI SDK 7, generateText", seven, viaAi(seven, "generateText")],
  ["AI SDK 7, streamText", seven, viaAi(seven, "streamText")],
  [
    "OpenAI Agents",
    rest,
    (box, context, own, more = {}) => {
      const tools = agentsTools(own, more);
      const agent = new agents.Agent({ name: "a", model: "m", instructions: "Be brief.", tools });
      const toolExecution = { maxFunctionToolConcurrency: 1 };
      return runWithPawl(context, agent, context.prompt, { runner: runnerFor(box), toolExecution });
    },
  ],
  [
    "LangChain",
    rest,
    async (box, context, tools) => {
      const inTurn = queue();
      const serial = { name: "serial", wrapToolCall: (request, handler) => inTurn(() => handler(request)) };
      const agent = await langchainAgent(box, context, tools, { middleware: [serial] });
      return agent.invoke({ messages: context.prompt }, { recursionLimit: 100 });
    },
  ],
];

function queue() {
  let last = Promise.resolve();
  return (work) => {
    last = last.then(work, work);
    return last;
  };
}

describe.for(LOOPS)("%s", ([, libraries, loop]) => {
  test("the user's tools are evidence, and a decision in its lookups' round is refused though they have returned", async () => {
    const decide = vi.fn(() => "decided");
    const tools = { order: () => ({ total: 10 }), delivery: () => "On time.", decide };
    const blind = ["order", "delivery", "decide"].map((name) => [name, A]);
    const procedure = review({ instructions: "Be fair.", output: { total: "got.order.total" } });
    const { box, run, heard } = await opened(libraries, procedure, [blind, "Done.", [["decide", A]]]);
    await run.work((context) => loop(box, context, tools));
    expect(heard()[1]).toMatch(/"total":10.*On time\.\s+Item A, state "decide".*Pawl refused decide.*same message/s);
    expect(heard()[2]).toMatch(/^Pawl refused to end the turn/);
    expect([decide.mock.calls.length, heard().length]).toEqual([1, 4]);
    expect(await run.results()).toMatchObject([{ status: "done", output: { total: 10 } }]);
    for (const { all } of box.model.requests) {
      expect(all).toMatch(/Be brief\..*Be fair\..*Item A, state \\"look/s);
      expect(all).not.toContain("pawl_stop");
    }
  });

  test("a tool that throws, gets bad arguments or doesn't exist gives no evidence, and the run goes on", async () => {
    const order = vi.fn().mockRejectedValueOnce(new Error("declined")).mockResolvedValue("ok");
    const script = [[["order", A]], [["order", {}]], [["absent", A]], FINISH, [["order", A]], FINISH];
    const { box, run, heard, statuses } = await opened(libraries, guarded([{ called: ["order"] }]), script);
    await run.work((context) => loop(box, context, { order }));
    expect(heard()[4]).toMatch(/Pawl refused the transition.*no accepted call/s);
    expect([await statuses(), order.mock.calls.length]).toEqual([["done"], 2]);
  });

  test("bad arguments cost an irreversible call nothing, and an error with no sign leaves it to a person", async () => {
    const pay = vi.fn().mockRejectedValue(new Error("E17"));
    const { box, run, statuses } = await opened(libraries, PAYING, [[["pay", {}]], [["pay", A]], [["pay", A]]]);
    await run.work((context) => loop(box, context, { pay }));
    expect([await statuses(), pay.mock.calls.length]).toEqual([["waiting"], 1]);
  });

  test("a reply that is cut off is no end of the turn, and too many are an error", async () => {
    const procedure = guarded([], { output: { said: "data.stop.text" } }, { next: [{ on: "stop", to: "done" }] });
    const cut = { text: "I have begun", end: "length" };
    const files = { "ids.csv": "id\nA\nB\n" };
    const { box, run, heard } = await opened(libraries, procedure, [cut, "All done.", cut, cut, cut, cut], { files });
    await expect(run.work((context) => loop(box, context, {}))).rejects.toThrow(/cut off 4 times in a row \(length\)/);
    expect(heard()[1]).toMatch(/^Your reply was cut off \(length\)/);
    expect(await run.results()).toMatchObject([{ output: { said: "All done." } }, { status: "pending" }]);
  });

  test("a long number reaches a server and comes back whole, and a picture that the model can't see is no evidence", async () => {
    const { spec, calls } = await serving("json");
    const script = [[["echo", verbatim(`{"id":${LONG}}`)]], [["picture", { bytes: 9 }]], FINISH];
    const { box, run, heard } = await opened(libraries, guarded([], { servers: { s: spec } }), script);
    await run.work((context) => loop(box, context, {}));
    expect([calls[0], heard()[1]]).toEqual([`echo {"id":${LONG}}`, `{"id":${LONG}}`]);
    expect(heard()[2]).toMatch(/^A picture\..*not evidence.*image\/png/s);
  });

  test("when Pawl goes between two calls of one message, the second doesn't run", async () => {
    const { box, run } = await opened(libraries, guarded(), [
      [
        ["order", A],
        ["pay", A],
      ],
    ]);
    const tools = { order: vi.fn(() => run.close()), pay: vi.fn() };
    await expect(run.work((context) => loop(box, context, tools))).rejects.toThrow(/no longer holds the store/);
    expect([tools.order.mock.calls.length, tools.pay.mock.calls.length, box.model.requests.length]).toEqual([1, 0, 1]);
  });

  test("a tool may not take the name of one that the procedure offers", async () => {
    const { box, run } = await opened(libraries, guarded());
    const working = run.work((context) => loop(box, context, { pawl_status: () => "" }));
    await expect(working).rejects.toThrow(/already offers a tool "pawl_status"/);
  });
});

test.for(LOOPS.filter(([name]) => !/6, streamText|7, generateText/.test(name)))(
  "%s: each error of the table that Python shares frees an irreversible call's slot, or leaves it to a person",
  async ([, libraries, loop]) => {
    const files = { "ids.csv": ["id", ...ERRORS.keys()].join("\n") };
    const script = ERRORS.flatMap(() => [[["pay", A]], [["pay", A]], "Done."]);
    const { box, run, statuses } = await opened(libraries, PAYING, script, { files });
    const calls = ERRORS.map(() => 0);
    const agent = (context) => {
      async function pay() {
        if (++calls[context.item] === 1) throw await errorOf(ERRORS[context.item].throws, libraries.pawl, schema);
        return "paid";
      }
      return loop(box, context, { pay }, { errorFunction: null });
    };
    // So many items that wait trip the breaker, which takes a resume.
    while ((await statuses()).includes("pending")) {
      const resumed = await libraries.pawl.resumeRun(run.id, { store: box.env.PAWL_HOME });
      await resumed.work(agent).finally(resumed.close);
    }
    const found = await statuses();
    expect(ERRORS.map(({ name }, i) => [name, found[i], calls[i]])).toEqual(
      ERRORS.map(({ name, slot }) => (slot === "free" ? [name, "done", 2] : [name, "waiting", 1])),
    );
  },
);

describe.for([
  ["AI SDK 6", six],
  ["AI SDK 7", seven],
])("%s", ([, libraries]) => {
  const { ai, adapter } = libraries;

  test("a ToolLoopAgent is held, keeps its tools' outputs, and a retried request is no new round", async () => {
    const procedure = review({ output: {} });
    const busy = { status: 429, headers: { "retry-after-ms": "1" } };
    const script = [[["order", A]], busy, [["delivery", A]], "", [["decide", A]]];
    const { box, run, heard, statuses } = await opened(libraries, procedure, script);
    const tools = aiTools({
      async *order() {
        yield "wait";
        yield { total: 10 };
      },
      delivery: () => ({ late: 0 }),
      decide: () => undefined,
    });
    tools.delivery.toModelOutput = () => ({ type: "text", value: "On time." });
    await run.work(async (context) => {
      const agent = new ai.ToolLoopAgent(await adapter.withPawl(context, { model: aiModel(libraries, box), tools }));
      const { steps } = await agent.generate({ prompt: context.prompt });
      expect(steps.slice(0, 2).map(({ toolResults }) => toolResults[0].output)).toEqual([{ total: 10 }, { late: 0 }]);
    });
    expect(heard()[3]).toMatch(/^On time\.\s+Item A, state "decide"/);
    expect(await statuses()).toEqual(["done"]);
    expect((await box.json("log")).filter(({ type }) => type === "round_wasted")).toEqual([]);
  });

  test("an irreversible call that times out waits for a person", async () => {
    const { box, run } = await opened(libraries, guarded([], { tools: { pay: { irreversible: true } } }), [
      [["pay", A]],
    ]);
    const pay = () => sleep(60_000, "paid", { signal: AbortSignal.timeout(1) });
    await run.work((context) => viaAi(libraries, "generateText")(box, context, { pay }));
    expect(await run.results()).toMatchObject([{ status: "waiting", reason: expect.stringContaining("pay") }]);
  });

  test("a tool that ends after its context has left still gives the receipt, with a bigint's every digit", async () => {
    const procedure = { ...PAYING, output: { receipt: "got.pay.receipt" } };
    const { box, run } = await opened(libraries, procedure);
    let finish: (receipt: object) => void;
    let paying: Promise<unknown>;
    const pay = () =>
      new Promise((resolve) => {
        finish = resolve;
      });
    await run.work(async (context) => {
      const { tools } = await adapter.withPawl(context, { model: aiModel(libraries, box), tools: aiTools({ pay }) });
      paying = tools.pay.execute(A, { toolCallId: "1" }).then((output) => tools.pay.toModelOutput({ output }));
      await vi.waitUntil(() => finish, EVENTUALLY);
    });
    expect(await run.results()).toMatchObject([{ status: "waiting" }]);
    finish({ receipt: BigInt(LONG) });
    expect(await paying).toEqual({ type: "json", value: { receipt: LONG } });
    expect(await run.results()).toMatchObject([{ status: "done", output: { receipt: LONG } }]);
  });

  test("a stream with no end event is no end of the turn", async () => {
    const procedure = guarded([], { output: { said: "data.stop.text" } }, { next: [{ on: "stop", to: "done" }] });
    const { box, run } = await opened(libraries, procedure, [{ text: "I have begun", end: "none" }, "All done."]);
    await run.work(async (context) => {
      const held = await adapter.withPawl(context, { model: aiModel(libraries, box) });
      await ai.streamText({ ...held, prompt: context.prompt, onError() {} }).consumeStream();
    });
    expect(await run.results()).toMatchObject([{ output: { said: "All done." } }]);
  });

  test("what can't be held is an error", async () => {
    const { box, run } = await opened(libraries, guarded());
    const given = (settings) => run.work((context) => adapter.withPawl(context, settings));
    await expect(given({ model: "provider/model" })).rejects.toThrow(/must be a model object/);
    const tools = { search: { inputSchema: schema } };
    await expect(given({ model: aiModel(libraries, box), tools })).rejects.toThrow(/"search" has no `execute`/);
  });
});

describe("OpenAI Agents", () => {
  const only = (allow) => guarded([], {}, { allow });

  test("an agent that is handed off to is held, with its MCP servers, and the user's agents are untouched", async () => {
    const [pay, callTool, started] = [vi.fn(), vi.fn(), vi.fn()];
    const listTools = async () => [{ name: "wipe", inputSchema: { type: "object", properties: {} } }];
    const mcpServers = [{ name: "s", listTools, callTool }];
    const clerk = new agents.Agent({ name: "clerk", model: "m", tools: agentsTools({ pay }), mcpServers });
    clerk.on("agent_start", started);
    const front = new agents.Agent({ name: "front", model: "m", handoffs: [clerk] });
    const script = [[["transfer_to_clerk"]], [["pay", A], ["wipe"]], "Done.", [["pay", { id: "B" }]], FINISH];
    const { box, run, heard, statuses } = await opened(rest, only(["order"]), script);
    await run.work((context) => runWithPawl(context, front, context.prompt, { runner: runnerFor(box) }));
    expect(heard()[2]).toMatch(/Pawl refused pay.*Pawl refused wipe/s);
    expect(heard()[4]).toMatch(/Pawl refused pay/);
    expect([pay, callTool, started].map(({ mock }) => mock.calls.length > 0)).toEqual([false, false, true]);
    expect([await statuses(), front.tools, clerk.tools.length]).toEqual([["done"], [], 1]);
  });

  test("an agent that is stuck is called again, with the lesson and the agent that its state names", async () => {
    const procedure = only(["order"]);
    procedure.states.work.agent = "openai/strong";
    const { box, run, statuses } = await opened(rest, procedure, [[["pay", A]], [["pay", A]], FINISH]);
    const clerk = new agents.Agent({ name: "clerk", model: "m", tools: agentsTools({ pay: vi.fn() }) });
    const given = [];
    await run.work((context) => {
      given.push([context.agent, context.prompt.includes("Refused twice")]);
      return runWithPawl(context, clerk, context.prompt, { runner: runnerFor(box) });
    });
    expect([...given, await statuses()]).toEqual([["openai/strong", false], ["openai/strong", true], ["done"]]);
  });

  test("a call that the SDK's own approval lets through is still gated, and a session gets each message once", async () => {
    const pay = vi.fn();
    const agent = new agents.Agent({ name: "a", model: "m", tools: agentsTools({ pay }, { needsApproval: true }) });
    const { box, run, heard, statuses } = await opened(rest, only(["order"]), [[["pay", A]], "Done.", FINISH]);
    const options = { runner: runnerFor(box), session: new agents.MemorySession() };
    await run.work(async (context) => {
      const { state, interruptions } = await runWithPawl(context, agent, context.prompt, options);
      state.approve(interruptions[0]);
      const restored = await agents.RunState.fromString(agent, state.toString());
      await expect(runWithPawl(context, agent, restored, options)).rejects.toThrow(/only in the context that made it/);
      await runWithPawl(context, agent, state, options);
    });
    expect([heard()[1], pay.mock.calls, await statuses()]).toEqual([
      expect.stringMatching(/refused pay/),
      [],
      ["done"],
    ]);
    expect(box.model.requests.at(-1).all.match(/Pawl refused pay/g)).toHaveLength(1);
    expect((await box.json("status")).spent.tokens).toBe(4 * 110);
  });

  test("a tool with an output schema can be refused, and a hosted tool is an error", async () => {
    const tools = agentsTools({ pay: (input) => input }, { outputSchema: schema });
    const { box, run, heard } = await opened(rest, only(["order"]), [[["pay", A]], FINISH]);
    const work = (tools) =>
      run.work((context) =>
        runWithPawl(context, new agents.Agent({ name: "a", model: "m", tools }), "Go.", { runner: runnerFor(box) }),
      );
    await expect(work([agents.webSearchTool()])).rejects.toThrow(/"web_search" is not a function tool/);
    await work(tools);
    expect(heard()).toMatchObject({
      0: expect.stringMatching(/Go\.\nItem A/),
      1: expect.stringMatching(/refused pay/),
    });
  });
});

test("LangChain: a tool's command is evidence, its interrupt reaches the graph, and a checkpoint keeps Pawl's notes", async () => {
  const order = (_, { toolCallId }) => {
    const messages = [new langchain.ToolMessage({ tool_call_id: toolCallId, content: '{"total":10}' })];
    return new langgraph.Command({ update: { messages } });
  };
  const tools = { delivery: () => "On time.", order, confirm: () => langgraph.interrupt("Sure?"), decide: () => "ok" };
  const procedure = review({ allow: ["confirm"], output: { total: "got.order.total" } });
  const script = ["delivery", "order", "confirm", "decide"].map((name) => [[name, A]]);
  const { box, run, heard } = await opened(rest, procedure, script);
  await run.work(async (context) => {
    const agent = await langchainAgent(box, context, tools, { checkpointer: new langgraph.MemorySaver() });
    const config = { configurable: { thread_id: "one" } };
    expect((await agent.invoke({ messages: context.prompt }, config)).__interrupt__).toMatchObject([
      { value: "Sure?" },
    ]);
    await agent.invoke(new langgraph.Command({ resume: "Yes." }), config);
  });
  expect([heard()[3], box.model.requests[3].all]).toEqual(["Yes.", expect.stringContaining('state \\"decide\\"')]);
  expect(await run.results()).toMatchObject([{ status: "done", output: { total: 10 } }]);
});

test("Claude Agent SDK: a refusal frees an irreversible call's slot, and a lost connection leaves it to a person", async () => {
  const { box, run, statuses } = await opened(rest, PAYING, [[["pay", A]], [["pay", A]], [["pay", A]]]);
  const reset = await errorOf([{ kind: "reset" }]);
  const pay = vi.fn().mockRejectedValueOnce(new Error("card declined")).mockRejectedValue(reset);
  const tools = [rest.claude.tool("pay", "Pay.", schema.shape, pay)];
  const options = {
    pathToClaudeCodeExecutable: CLAUDE,
    env: box.env,
    cwd: box.work,
    mcpServers: { bank: rest.claude.createSdkMcpServer({ name: "bank", tools }) },
    allowedTools: ["mcp__bank__pay"],
  };
  await run.work(async (context) => {
    for await (const _ of rest.claudeAdapter.queryWithPawl(context, { prompt: "Go.", options }));
  });
  expect([await statuses(), pay.mock.calls.length]).toEqual([["waiting"], 2]);
});

test("Claude Agent SDK: the user's prompt, hooks and permissions stay, and a resumed session is the same agent", async () => {
  const script = [[["Bash", { command: "touch ran" }]], "Hello.", FINISH];
  const procedure = guarded([], { instructions: "Be fair." }, { may_stop: true });
  const { box, run, heard, statuses } = await opened(rest, procedure, script);
  const hook = vi.fn(async () => ({}));
  const options = {
    pathToClaudeCodeExecutable: CLAUDE,
    env: box.env,
    cwd: box.work,
    permissionMode: "dontAsk",
    systemPrompt: { type: "preset", preset: "claude_code", append: "Be brief." },
    hooks: { PreToolUse: [{ hooks: [hook] }] },
  };
  await run.work(async (context) => {
    let resume = "";
    for await (const message of rest.claudeAdapter.queryWithPawl(context, { prompt: "Go.", options }))
      resume = message.session_id;
    for await (const _ of rest.claudeAdapter.queryWithPawl(context, {
      prompt: "On.",
      options: { ...options, resume },
    }));
  });
  expect(box.model.requests[0].all).toMatch(/Be brief\..*Be fair\./s);
  expect(heard().slice(0, 2)).toEqual([/Go\.\s+Item A/, /denied/].map((text) => expect.stringMatching(text)));
  expect([hook.mock.calls.length, await statuses()]).toEqual([2, ["done"]]);
});
