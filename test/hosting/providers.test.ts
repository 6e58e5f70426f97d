import { mkdirSync, writeFileSync } from "node:fs";
import { streamText } from "ai";
import { expect, onTestFinished, test } from "vitest";
import { optionsFor } from "../../src/models/dialects.js";
import { languageModel } from "../../src/models/providers.js";
import { bedrock, front, serve } from "../support/clouds.js";
import { turns } from "../support/model.js";
import { DONE, guarded } from "../support/rig.js";
import { scene, TOOLS } from "../support/scene.js";
import { sample } from "../support/size.js";
import { FINISH } from "./support.js";

/** The built-in agent on each provider's own package, against stand-ins. The model is scripted. */

/** The clouds' libraries would otherwise ask the machine's metadata service who it is. */
const NO_METADATA = { AWS_EC2_METADATA_DISABLED: "true", METADATA_SERVER_DETECTION: "none" };
const ECHOES = {
  servers: TOOLS,
  states: {
    work: { do: "Echo.", allow: ["echo"], next: [{ on: "stop", to: "done", require: [{ called: "echo" }] }] },
    done: DONE,
  },
};
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function closing(started) {
  const server = await started;
  onTestFinished(server.close);
  return server;
}

/** Credentials that Google's library exchanges for a token, at a server of ours. */
async function federated(box) {
  const { url } = await closing(serve(() => ({ body: JSON.stringify({ access_token: "granted", expires_in: 3600 }) })));
  const account = {
    type: "external_account",
    audience: "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: url,
    credential_source: { file: box.path("subject") },
  };
  box.write({ subject: "dummy", "account.json": JSON.stringify(account) });
  return { GOOGLE_APPLICATION_CREDENTIALS: box.path("account.json"), GOOGLE_CLOUD_PROJECT: "p" };
}

const GEMINI = "/models/gemini-2.5-pro:streamGenerateContent?alt=sse";

test.for(
  sample(3, [
    [
      "azure/gpt-4.1",
      () => ({ AZURE_API_KEY: "dummy" }),
      { path: "/openai/v1/responses", headers: { "api-key": "dummy" } },
    ],
    [
      "openrouter/anthropic/claude-sonnet-4.5",
      () => ({ OPENROUTER_API_KEY: "dummy" }),
      { path: "/api/v1/chat/completions", headers: { authorization: "Bearer dummy" } },
    ],
    [
      "vertex/gemini-2.5-pro",
      () => ({ GOOGLE_VERTEX_API_KEY: "dummy" }),
      { path: GEMINI, headers: { "x-goog-api-key": "dummy" } },
    ],
    ["vertex/gemini-2.5-pro", federated, { path: GEMINI, headers: { authorization: "Bearer granted" } }],
    [
      "vertex/claude-haiku-4-5",
      federated,
      { path: "/claude-haiku-4-5:streamRawPredict", as: "/v1/messages", headers: { authorization: "Bearer granted" } },
    ],
  ]),
)("%s signs in, does an item and is priced", async ([agent, signIn, demands]) => {
  const box = await scene({ procedure: ECHOES, script: turns([["echo", { text: "a" }]]) });
  const { url } = await closing(front(box.model, demands));
  Object.assign(box.env, NO_METADATA, await signIn(box));
  expect(await box.pawl("run", "--agent", agent, "--base-url", url)).toMatchObject({
    code: 0,
    err: expect.not.stringMatching(/warn/i),
  });
  expect((await box.json("status")).models[agent].usd).toBeGreaterThan(0);
});

test.for(
  sample(1, [
    [
      "us.anthropic.claude-haiku-4-5-20251001-v1:0",
      { AWS_ACCESS_KEY_ID: "AKID", AWS_SECRET_ACCESS_KEY: "dummy" },
      { secret: "dummy" },
    ],
    ["amazon.nova-pro-v1:0", { AWS_PROFILE: "night" }, { secret: "profiled" }],
    ["meta.llama3-3-70b-instruct-v1:0", { AWS_BEARER_TOKEN_BEDROCK: "dummy" }, { bearer: "dummy" }],
  ]),
)("bedrock/%s signs in, outlasts throttling and keeps a long number", async ([id, env, demands]) => {
  const box = await scene({ procedure: ECHOES });
  const call = ["echo", '{"text":"a","id":1234567890123456789}'];
  const { url, requests } = await closing(bedrock(demands, [{ exception: "throttlingException" }, call]));
  mkdirSync(`${box.env.HOME}/.aws`);
  writeFileSync(
    `${box.env.HOME}/.aws/credentials`,
    "[night]\naws_access_key_id=AKID\naws_secret_access_key=profiled\n",
  );
  Object.assign(box.env, NO_METADATA, env, { AWS_REGION: "us-east-1", AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url });
  expect(await box.pawl("run", "--agent", `bedrock/${id}`)).toMatchObject({ code: 0 });
  expect(requests[2]).toContain('"id":1234567890123456789');
  expect(requests[2].includes("cachePoint")).toBe(!id.includes("llama"));
});

test.for([
  ["bedrock/m", {}, /needs a region: set AWS_REGION/],
  ["bedrock/m", { AWS_REGION: "us-east-1" }, /could not sign in.*aws sso login/],
  ["vertex/m", {}, /needs a project/],
  [
    "vertex/m",
    { GOOGLE_CLOUD_PROJECT: "p", GOOGLE_APPLICATION_CREDENTIALS: "gone.json" },
    /could not sign in.*gone.json/,
  ],
  ["azure/m", { AZURE_API_KEY: "dummy" }, /needs an address: set AZURE_OPENAI_ENDPOINT/],
  ["openrouter/a/m", {}, /needs a key: set OPENROUTER_API_KEY/],
])("%s with %j is refused before a run is made", async ([agent, env, message]) => {
  const box = await scene({ procedure: guarded() });
  Object.assign(box.env, NO_METADATA, env);
  expect(await box.pawl("run", "--agent", agent)).toMatchObject({
    code: 2,
    out: "",
    err: expect.stringMatching(message),
  });
});

const KEYS =
  "ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY AZURE_API_KEY OPENROUTER_API_KEY GOOGLE_VERTEX_API_KEY AWS_BEARER_TOKEN_BEDROCK";
const bedrockFields = (additionalModelRequestFields) => ({ additionalModelRequestFields });

test.for([
  ["anthropic/claude-opus-4-6", "low", { thinking: { type: "adaptive" }, output_config: { effort: "low" } }],
  ["anthropic/claude-haiku-4-5", "high", { thinking: { type: "enabled", budget_tokens: 24_576 } }],
  ["anthropic/claude-sonnet-4-20250514", "low", { thinking: { type: "enabled", budget_tokens: 2048 } }],
  ["openai/gpt-5.5", "none", { reasoning: { effort: "none" }, store: false }],
  ["azure/my-deployment", "high", { reasoning: { effort: "high" }, include: ["reasoning.encrypted_content"] }],
  ["google/gemini-2.5-flash", "none", { generationConfig: { thinkingConfig: { thinkingBudget: 0 } } }],
  ["vertex/gemini-3-pro", "low", { generationConfig: { thinkingConfig: { thinkingLevel: "low" } } }],
  ["bedrock/anthropic.claude-haiku-4-5-20251001-v1:0", "low", bedrockFields({ thinking: { budget_tokens: 2048 } })],
  ["bedrock/anthropic.claude-opus-4-6-v1", "low", bedrockFields({ output_config: { effort: "low" } })],
  ["bedrock/openai.gpt-oss-120b-1:0", "low", bedrockFields({ reasoning_effort: "low" })],
  ["openrouter/a/m", "medium", { reasoning: { effort: "medium" } }],
  ["ollama/qwen3", "none", { reasoning_effort: "none" }],
])("%s is asked for effort %s in its own words", async ([name, effort, expected]) => {
  const env = {
    ...Object.fromEntries(KEYS.split(" ").map((key) => [key, "dummy"])),
    AWS_REGION: "r",
    AZURE_RESOURCE_NAME: "r",
  };
  const bodies = [];
  const fetch = async (_, { body }) => bodies.push(JSON.parse(body)) && new Response("{}", { status: 400 });
  const model = await languageModel({ model: name }, env, { fetch });
  await streamText({ model, prompt: "a", providerOptions: optionsFor(model, effort), onError() {} }).consumeStream();
  expect(bodies).toMatchObject([expected]);
});

test("a Claude that thinks is not forced to call, and `resume` keeps the effort", async () => {
  const box = await scene({ procedure: guarded(), script: turns({ status: 401 }, FINISH) });
  await box.pawl("run", "--agent", "anthropic/claude-haiku-4-5", "--effort", "low");
  expect(await box.pawl("resume")).toMatchObject({ code: 0, err: expect.not.stringMatching(/tool choice/) });
  expect(JSON.parse(box.model.requests[1].all)).toMatchObject({
    thinking: { budget_tokens: 2048 },
    tool_choice: { type: "auto" },
  });
  expect((await box.pawl("run", "--agent", "codex", "--effort", "low")).err).toMatch(
    /Codex takes its own arguments after --/,
  );
});

test.for([
  [["anthropic/m"], true],
  [["openai/m", "--images"], true],
  [["openai/m"], false],
])("with %j, `read` shows an image by what it holds: %s", async ([flags, shown]) => {
  const files = { "shot.JPG": Buffer.from(PIXEL, "base64") };
  const box = await scene({
    procedure: guarded(),
    files,
    script: turns(
      [
        ["read", { path: "shot.JPG" }],
        ["read", { path: "procedure.yaml" }],
      ],
      FINISH,
    ),
  });
  expect((await box.pawl("run", "--agent", ...flags)).code).toBe(0);
  const { all } = box.model.requests[1];
  expect([all.includes(PIXEL), all.includes("image/png"), all.includes("is not a text file")]).toEqual([
    shown,
    shown,
    !shown,
  ]);
});

test.for([
  ["an item that outgrows it fails", { "a.txt": "word ".repeat(8000) }, "", 1, "failed"],
  ["instructions that outgrow it stop the run", {}, "word ".repeat(8000), 2, "pending"],
  ["what fits is left alone", { "a.txt": "word ".repeat(2000) }, "", 0, "done"],
])("Ollama's window: %s", async ([, files, instructions, code, status]) => {
  const script = ({ first }) => ({ calls: first ? [["read", { path: "a.txt" }]] : FINISH });
  const box = await scene({ procedure: guarded([], { instructions, retries: 0 }), files, script });
  const { url } = await closing(
    serve(async (request, body) =>
      request.url === "/api/ps"
        ? { body: JSON.stringify({ models: [{ name: "qwen3:latest", context_length: 4096 }] }) }
        : { body: await (await fetch(box.model.url + request.url, { method: "POST", body })).text(), headers: {} },
    ),
  );
  const ended = await box.pawl("run", "--agent", "ollama/qwen3", "--base-url", url);
  expect([ended.code, (await box.json("results"))[0].status]).toEqual([code, status]);
  expect(/window of 4096 tokens.*OLLAMA_CONTEXT_LENGTH/.test(ended.err + JSON.stringify(await box.json("log")))).toBe(
    status !== "done",
  );
});
