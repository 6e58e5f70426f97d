import { createOpenAI } from "@ai-sdk/openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { cutShort } from "../../src/models/endings.js";
import { askJudge } from "../../src/models/judge.js";
import { languageModel } from "../../src/models/providers.js";
import { Asker } from "../../src/runner/builtin/ask.js";
import { scriptedModel, turns, verbatim } from "../support/model.js";
import { DONE } from "../support/rig.js";
import { agentFlags } from "../support/sandbox.js";
import { scene, TOOLS } from "../support/scene.js";

/** A reply that the model did not end itself is not the end of its turn. */

const KEYS = { ANTHROPIC_API_KEY: "dummy", GEMINI_API_KEY: "dummy" };
const HALF = "The findings are: 1. The";
const WHOLE = "That is the whole report.";

async function served(script, finished = onTestFinished) {
  const model = await scriptedModel(script);
  finished(model.close);
  return model;
}

describe.concurrent.for(["anthropic/m", "google/m", "openai-compatible/m", "OpenAI's own protocol"])("%s", (name) => {
  async function ask(finished, ...replies) {
    const { url, requests } = await served(turns(...replies), finished);
    const model = name.includes("/")
      ? await languageModel({ model: name, baseUrl: url }, KEYS)
      : createOpenAI({ apiKey: "dummy", baseURL: url })("m");
    const { signal } = new AbortController();
    const context = { briefing: { instructions: "Work." }, gate: async () => ({}), say: () => {}, signal };
    const answer = await new Asker(name, model).ask(context, [{ role: "user", content: "Report." }], { tools: [] });
    return { ...answer, requests: requests.length };
  }

  test.for([
    [undefined, undefined],
    ["length", "was cut off at the limit on tokens"],
    ["filter", "was stopped by the provider's content filter"],
  ])("a reply that ends with %s", async ([end, cut], { expect, onTestFinished }) => {
    expect(await ask(onTestFinished, { text: HALF, end })).toMatchObject({ cut, text: HALF, requests: 1 });
  });

  test.for(["none", "error"])("a stream that ends with %s is asked for again", async (end, context) => {
    const answer = await ask(context.onTestFinished, { text: HALF, end }, WHOLE);
    context.expect(answer).toMatchObject({ cut: undefined, text: WHOLE, requests: 2 });
  });
});

test("a server's own word for the end of a turn is one, and any other reason is not", () => {
  const ends = (reason, raw) => cutShort(reason, raw) === undefined;
  expect([ends("other", "eos"), ends("other", "eos_token"), ends("stop", "end_turn")]).toEqual([true, true, true]);
  expect([ends("other", "abort"), ends("stop", "pause_turn"), ends("other", undefined)]).toEqual([false, false, false]);
});

test.for(["length", "filter", "none"])("a verdict in a reply that ends with %s is no verdict", async (end) => {
  const { url } = await served(() => ({ text: '{"pass": true, "reason": "Fine."} But wait, the', end }));
  const { signal } = new AbortController();
  const asked = askJudge({ model: "anthropic/m", baseUrl: url }, "Judge.", KEYS, signal, () => {});
  await expect(asked).rejects.toThrow(/^its reply (was cut off|was stopped|broke off)/);
});

const REPORT = {
  states: { work: { do: "Report.", allow: ["*"], next: [{ on: "stop", to: "done" }] }, done: DONE },
  output: { report: "data.stop.text" },
};

test("the built-in agent runs no call of a cut reply, and finishes on a whole one", async () => {
  const calls = [
    ["decide", { id: "A" }],
    ["decide", verbatim('{"id": "B')],
  ];
  const script = turns({ calls, end: "length" }, { text: HALF, end: "length" }, WHOLE);
  const box = await scene({ procedure: { ...REPORT, servers: TOOLS }, script });
  expect(await box.json("run", "--agent", "anthropic/m")).toMatchObject({ spent: { tokens: 330 } });
  expect([box.served(), (await box.json("results"))[0].output]).toEqual([[], { report: WHOLE }]);
  expect(box.model.requests[1].latest).toMatch(/was cut off at the limit on tokens.*no call in it ran/);
});

test("a model that is always cut off stops the run with that cause, though its state may end with the context", async () => {
  const box = await scene({
    procedure: { states: { work: { do: "Report.", allow: ["*"], may_stop: "done" } } },
    script: () => ({ text: HALF, end: "length" }),
  });
  expect(await box.pawl("run", "--agent", "openai/m")).toMatchObject({
    code: 3,
    out: expect.stringMatching(/0 of 1 done.*3 replies in a row did not come to their end.*limit on tokens/s),
  });
  expect(box.model.requests).toHaveLength(9);
});

test("the real Gemini CLI ends its turn on a cut reply, and is sent back for a whole one", async () => {
  const script = turns({ text: HALF, end: "length" }, [["glob", { pattern: "*" }]], { text: HALF, end: "none" }, WHOLE);
  const box = await scene({ procedure: REPORT, script });
  box.setUpHosts();
  await box.pawl("run", ...agentFlags("gemini"));
  expect(await box.json("results")).toMatchObject([{ status: "done", output: { report: WHOLE } }]);
  expect(box.model.requests[1].latest).toMatch(/finish reason MAX_TOKENS/);
});
