import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { turns } from "../support/model.js";
import { guarded } from "../support/rig.js";
import { EVENTUALLY, scene, TOOLS } from "../support/scene.js";
import { FINISH, load, opened } from "./support.js";

const libraries = await load({ ai: "ai", provider: "@ai-sdk/openai-compatible", adapter: "pawl/ai" });
const { pawl, ai, provider, adapter } = libraries;

const TWO = { "ids.csv": "id\nA\nB\n" };
const modelOf = (box) => provider.createOpenAICompatible({ name: "scripted", baseURL: box.model.url })("m");
const agentOf =
  (box, more = {}) =>
  async (context) =>
    ai.generateText({ ...(await adapter.withPawl(context, { model: modelOf(box) })), prompt: context.prompt, ...more });

test("a program adds items to its run, all or none", async () => {
  const box = await scene({
    procedure: { items: { from: "in.csv" }, states: { done: { end: "done" } } },
    files: { "in.csv": "id\nA" },
  });
  const run = await pawl.openRun("procedure.yaml", { workspace: box.work, store: box.path("store") });
  onTestFinished(run.close);
  await expect(run.add([{ id: "B" }, { id: null }])).rejects.toThrow("element 2");
  expect(await run.add([{ id: "A" }, { id: "C" }])).toEqual({ added: 1, known: 1 });
  await run.work(() => {});
  expect((await run.results()).map(({ key, status }) => `${key} ${status}`)).toEqual(["A done", "C done"]);
});

test("in process, commands reach the run, no daemon starts, and the record outlives it", async () => {
  const ask = [["pawl_ask", { text: "Which?" }]];
  const { box, run, heard, statuses } = await opened(libraries, guarded(), [FINISH, "Done.", ask, "Done.", FINISH], {
    files: TWO,
  });
  await run.work(agentOf(box));
  expect([await statuses(), (await run.status()).status]).toEqual([["done", "waiting"], "waiting"]);
  expect(box.model.requests.map(({ first }) => first)).toEqual([true, false, true, false]);
  expect(await box.json("daemon", "status")).toMatchObject({ pid: process.pid });
  expect((await box.pawl("answer", "B", "The red one.")).code).toBe(0);
  await run.close();
  await expect(run.status()).rejects.toThrow(/no longer holds the store/);
  expect(["pawl.db", "daemon.json"].map((name) => existsSync(join(box.env.PAWL_HOME, name)))).toEqual([true, false]);

  const again = await pawl.resumeRun(undefined, { store: box.env.PAWL_HOME });
  onTestFinished(again.close);
  await again.work(agentOf(box));
  expect(heard()[4]).toContain("The red one.");
  expect([again.id, await again.status()]).toMatchObject([run.id, { status: "finished", counts: { done: 2 } }]);
});

test("a store has one writer: runs in this process share it, and another process's is refused", async () => {
  const { box, run } = await opened(libraries, guarded());
  const options = { workspace: box.work, store: box.env.PAWL_HOME };
  const second = await pawl.openRun("procedure.yaml", options);
  await run.close();
  await run.close();
  expect((await second.status()).status).toBe("running");
  await second.close();
  const { pid } = await box.json("daemon", "start");
  await expect(pawl.openRun("procedure.yaml", options)).rejects.toThrow(`one writer, and process ${pid} holds it`);
});

test("on the daemon, a new run carries on when the daemon is killed", async () => {
  const kill = () => {
    process.kill(JSON.parse(readFileSync(join(box.env.PAWL_HOME, "daemon.json"), "utf8")).pid, "SIGKILL");
    return [["order", { id: "A" }]];
  };
  const box = await scene({
    procedure: guarded([{ called: ["order"] }], { servers: TOOLS, params: { n: 1 }, output: { n: "params.n" } }),
    script: turns(kill, FINISH),
  });
  vi.stubEnv("PAWL_HOME", box.env.PAWL_HOME);
  onTestFinished(vi.unstubAllEnvs);
  const run = await pawl.openRun("procedure.yaml", { workspace: box.work, params: { n: 2 } });
  await run.work(agentOf(box));
  expect(await box.json("results")).toMatchObject([{ status: "done", output: { n: 2 } }]);
});

test("if the daemon dies in the middle of a server's call, an attached agent ends", async () => {
  const box = await scene({ procedure: guarded([], { servers: TOOLS }), script: turns([["hang"]]) });
  const working = pawl.attachRun(await box.json("start")).work(agentOf(box));
  const ended = expect(working).rejects.toThrow(/the daemon did not answer/);
  await expect.poll(box.served, EVENTUALLY).toHaveLength(1);
  process.kill((await box.json("daemon", "status")).pid, "SIGKILL");
  await ended;
});

test("a failed attempt is retried in a new context", async () => {
  const procedure = guarded([], { limits: { item: { stops: 1 } } });
  const { box, run, heard, statuses } = await opened(libraries, procedure, ["Done.", "Done.", FINISH]);
  await run.work(agentOf(box));
  expect([await statuses(), box.model.requests.map(({ first }) => first)]).toEqual([
    ["done"],
    [true, false, true, false],
  ]);
  expect(heard()[2]).toMatch(/attempt/i);
});

test("workers at once hold different items, and `fresh: 0` keeps one context", async () => {
  const { run } = await opened(libraries, guarded(), [], { files: TWO });
  const items = [];
  const { promise: both, resolve } = withResolvers();
  const hold = async ({ item }) => {
    if (items.push(item) === 2) resolve();
    await both;
    throw new Error("enough");
  };
  await Promise.allSettled([run.work(hold), run.work(hold)]);
  expect([items.toSorted(), (await run.status()).counts]).toMatchObject([["A", "B"], { active: 0, pending: 2 }]);

  const one = await opened(libraries, guarded(), [FINISH, FINISH], { files: TWO, fresh: 0 });
  await one.run.work(agentOf(one.box));
  expect([await one.statuses(), one.heard().length]).toEqual([["done", "done"], 3]);
});

test("an agent that gets nowhere, or is never awaited, is an error and not a loop", async () => {
  const { box, run, statuses } = await opened(libraries, guarded());
  const contexts = [];
  await expect(run.work((context) => void contexts.push(context))).rejects.toThrow(/3 contexts ended with item A/);
  await expect(agentOf(box)(contexts[0])).rejects.toThrow(/this context has ended/);
  expect([await statuses(), box.model.requests]).toEqual([["pending"], []]);
});

test("a conversation pauses, and goes on in the same context", async () => {
  const { box, run, statuses } = await opened(libraries, guarded([], {}, { may_stop: true }), ["Hi.", "Yes?", FINISH]);
  const agent = vi.fn(agentOf(box));
  await run.work(agent);
  expect([agent.mock.calls.length, await statuses()]).toEqual([1, ["waiting"]]);
  await run.work(async (context) => {
    expect((await agent(context)).text).toBe("Yes?");
    await agent(context);
  });
  expect(await statuses()).toEqual(["done"]);
});

test("a context that keeps calling tools with no item is ended", async () => {
  const { box, run, heard } = await opened(libraries, guarded(), Array(100).fill(FINISH));
  await run.work(agentOf(box));
  expect(heard().length).toBeLessThan(30);
});

test("a limit on cost needs a price, and then stops the run", async () => {
  const procedure = guarded([], { limits: { run: { usd: 1 } } });
  await expect(opened(libraries, procedure)).rejects.toThrow(/limits usd.*Pass `price/);
  const price = { input: 10, output: 0 };
  const { box, run } = await opened(libraries, procedure, [{ calls: FINISH, tokens: 200_000 }], { price });
  await run.work(agentOf(box));
  expect(await run.status()).toMatchObject({ status: "incomplete", reason: expect.stringContaining("usd") });

  const silent = await opened(libraries, procedure, [{ calls: FINISH, tokens: 0 }], { price });
  await expect(silent.run.work(agentOf(silent.box))).rejects.toThrow(/reports no usage/);
});

test.for([
  [{ items: "absent.csv" }, {}, /absent.csv/],
  [{ fresh: -1 }, {}, /`fresh` must be/],
  [{ store: "" }, {}, /`store` must name a folder/],
  [{ price: { input: "3" } }, {}, /`price` must be/],
  [{ params: { nn: 1 } }, { params: { n: 1 } }, /no such param/],
  [{}, guarded([{ judge: "It is good." }]), /no model to judge with. Pass `judge:/],
  [{}, guarded([{ called: ["pay"] }], {}, { allow: ["look"] }), /needs.*pay.*\[[a-z-]+\]\n {2}fix:/],
  [{}, { servers: { t: { command: "no-such-program" } } }, /server "t" could not be started/],
])("opening with %j and %j says what is wrong", async ([options, more, problem]) => {
  await expect(opened(libraries, { ...guarded(), ...more }, [], options)).rejects.toThrow(problem);
});

test("what `pawl start` warns of is a warning of the process", async () => {
  const warned = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  const { box, run } = await opened(
    libraries,
    guarded([], { tools: { pay: { irreversible: true } } }, { allow: ["look"] }),
  );
  const ours = warned.mock.calls.filter(([, type]) => type === "PawlWarning");
  expect(ours).toEqual([[expect.stringContaining("[idle-contract]"), "PawlWarning"]]);
  expect((await box.pawl("start", "--items", "ids.csv")).err).toBe(`pawl: warning: ${ours[0][0]}\n`);
  expect((await run.status()).status).toBe("running");
});

test("a wrong address, token or context says so", async () => {
  const { box, run } = await opened(libraries, guarded());
  expect(() => pawl.attachRun({ url: `${run.url}/mcp`, token: run.token })).toThrow(/`url` and the `token`/);
  await expect(pawl.attachRun({ url: run.url, token: "wrong" }).work(() => {})).rejects.toThrow(/does not open/);
  await expect(adapter.withPawl(run, { model: modelOf(box) })).rejects.toThrow(/context that `run.work` gives/);
});

function withResolvers() {
  let resolve = () => {};
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
