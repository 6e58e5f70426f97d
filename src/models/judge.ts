import type { Usage } from "../protocol/agent.js";
import { isObject, parseJson } from "../protocol/json.js";
import type { Env, ModelChoice } from "../protocol/operator.js";
import { languageModel } from "./providers.js";

export interface Verdict {
  met: boolean;
  reason: string;
}

/** Puts a prompt to a model in a fresh context. Throws if there is no clear verdict. */
export async function askJudge(
  choice: ModelChoice,
  prompt: string,
  env: Env,
  abortSignal: AbortSignal,
  used: (usage: Usage) => void,
): Promise<Verdict> {
  const { streamText } = await import("ai");
  let failure: unknown;
  const onError = ({ error }: { error: unknown }): void => {
    failure = error;
  };
  const stream = streamText({ model: await languageModel(choice, env), prompt, abortSignal, onError });
  await stream.consumeStream();
  abortSignal.throwIfAborted();
  if (failure) throw failure;
  used({ tokens: (await stream.usage).totalTokens ?? 0, usd: 0 });
  return parseVerdict(await stream.text);
}

/** The reply must hold one JSON object. A model's visible thinking, or a fence around it, is let through. */
export function parseVerdict(reply: string): Verdict {
  const text = reply.replace(/<think>.*?<\/think>/s, "");
  const verdict = parseJson(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  if (!isObject(verdict) || typeof verdict.pass !== "boolean") {
    throw new Error(
      `its reply could not be parsed as a verdict (${reply.length} characters, beginning ${JSON.stringify(reply.slice(0, 80))})`,
    );
  }
  return { met: verdict.pass, reason: typeof verdict.reason === "string" ? verdict.reason : "it gave no reason" };
}
