import { APICallError } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { Asker } from "../../src/runner/builtin/ask.js";
import { RetryPolicy } from "../../src/runner/retry-policy.js";

test("when the built-in agent has used up its tries, a batch stops and a followed run waits on", async () => {
  const reply = { url: "http://127.0.0.1/", statusCode: 503, responseHeaders: { "retry-after": "0" } };
  const model = new MockLanguageModelV3({
    doStream: () => Promise.reject(new APICallError({ message: "Overloaded", requestBodyValues: {}, ...reply })),
  });
  const asker = new Asker("m", model);
  const context = { gate() {}, say() {}, signal: new AbortController().signal, briefing: { instructions: "" } };
  const ending = await asker
    .ask(context, [{ role: "user", content: "Begin." }], { tools: [] })
    .catch((error) => asker.endingOf(error));
  expect(model.doStreamCalls).toHaveLength(14);

  expect(new RetryPolicy().after(ending, false)).toEqual({ giveUp: expect.stringContaining("Overloaded") });
  const followed = new RetryPolicy();
  for (let i = 0; i < 50; i++) expect(followed.after(ending, false, true)).toEqual({ waitSeconds: expect.any(Number) });
});
