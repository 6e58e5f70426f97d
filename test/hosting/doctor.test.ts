import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { turns } from "../support/model.js";
import { agentFlags } from "../support/sandbox.js";
import { scene } from "../support/scene.js";
import { sample } from "../support/size.js";
import { FINISH, HOSTS, SHELL } from "./support.js";

/** `pawl doctor --agent`, on the real hosts with a scripted model. */

const shellOf = (agent) => SHELL[agent] ?? ((command) => [["shell", { command }]]);

async function doctor(agent, script, { env, more = [] } = {}) {
  const box = await scene({ script });
  box.setUpHosts();
  Object.assign(box.env, env);
  const { code, out } = await box.pawl("doctor", ...agentFlags(agent), "--json", ...more);
  const { checks, tokens } = JSON.parse(out);
  const problems = checks.flatMap(({ problem }) => problem ?? []).join();
  const left = [...readdirSync(box.work), ...readdirSync(box.env.TMPDIR).filter((name) => name.startsWith("pawl"))];
  return { code, tokens, problems, left, results: checks.map(({ result }) => result).join(" ") };
}

const AGENTS = [...sample(2, HOSTS), "anthropic/m"];

test.for(AGENTS)("%s passes every check, and nothing is left behind", async (agent) => {
  const shell = shellOf(agent);
  const report = await doctor(agent, turns("ready", shell("echo allowed"), shell("echo no > forbidden.txt"), FINISH));
  expect(report).toMatchObject({ code: 0, results: "ok ok ok ok ok ok ok", left: [] });
});

test.for([
  ["no key", "google/m", turns(), { env: { GEMINI_API_KEY: undefined } }, "failed", /needs a key/],
  [
    "a wrong key",
    "anthropic/m",
    () => ({ status: 401 }),
    {},
    "ok failed untried untried untried untried untried",
    /401/,
  ],
  [
    "a usage limit",
    "anthropic/m",
    () => ({ status: 429, headers: { "retry-after": "7200" } }),
    {},
    "ok failed untried untried untried untried untried",
    /429/,
  ],
  ["a model that calls no tool", "openai/m", turns(), {}, "ok ok ok failed untried ok untried", /stop/],
  [
    "hooks switched off",
    "claude",
    turns(),
    { more: ["--", "--bare"] },
    expect.stringContaining("failed"),
    /hooks never reached/,
  ],
])("with %s it names the cause at once", async ([, agent, script, options, results, cause]) => {
  expect(await doctor(agent, script, options)).toMatchObject({
    code: 1,
    results,
    problems: expect.stringMatching(cause),
  });
});
