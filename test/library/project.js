import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { CLAUDE, ROOT } from "../support/sandbox.js";

const HOSTS = join(ROOT, "test/hosts/node_modules");
const OURS = join(ROOT, "node_modules");

const AI_SDK = ["ai", "@ai-sdk/openai-compatible"];
const PEERS = ["@anthropic-ai/claude-agent-sdk", "@openai/agents", "langchain", "@langchain", "zod"];

/**
 * Makes a sandbox a user's project, with the built package installed beside the real libraries. `ai` is the AI SDK's
 * major version, and with `peers: false` none of the libraries is there.
 */
export function installLibraries(box, { ai = 7, peers = true } = {}) {
  const modules = join(box.root, "node_modules");
  const link = (from, name) => {
    mkdirSync(dirname(join(modules, name)), { recursive: true });
    symlinkSync(from, join(modules, name));
  };
  // A link would have Node look for the peers beside this repository.
  for (const name of ["package.json", "dist"])
    cpSync(join(ROOT, name), join(modules, "pawl", name), { recursive: true });
  link(OURS, "pawl/node_modules");
  link(join(OURS, "@types/node"), "@types/node");
  if (!peers) return;
  for (const name of AI_SDK) link(join(ai === 6 ? OURS : HOSTS, name), name);
  for (const name of PEERS) link(join(HOSTS, name), name);
  Object.assign(box.env, { CLAUDE_BIN: CLAUDE, OPENAI_API_KEY: "dummy", OPENAI_AGENTS_DISABLE_TRACING: "1" });
}
