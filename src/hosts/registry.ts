import { parseAgent } from "../protocol/agent-name.js";
import { InputError } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import { own } from "../protocol/json.js";
import type { Price } from "../protocol/price.js";
import { claude } from "./claude/index.js";
import { codex } from "./codex/index.js";
import { gemini } from "./gemini/index.js";
import type { Host } from "./host.js";
import { opencode } from "./opencode/index.js";
import { PLAIN_VIEWERS, type Viewer } from "./visibility.js";

/** A new host is a folder beside this file, an entry here, and one in protocol/hosts.ts. The first is the default. */
export const HOSTS: readonly [Host, ...Host[]] = [claude, codex, gemini, opencode];

export const HOST_NAMES = HOSTS.map(({ name }) => name);

export function hostNamed(name: string): Host | undefined {
  return HOSTS.find((host) => host.name === name);
}

/** The host of an agent such as `HOST:MODEL`. The built-in agent has none. */
export function hostOf(agent: string): Host | undefined {
  return hostNamed(parseAgent(agent).host ?? "");
}

/** As `hostOf`, but a name that is neither a host's nor the built-in agent's is an error. */
export function demandHostOf(agent: string): Host | undefined {
  const [{ provider, model }, host] = [parseAgent(agent), hostOf(agent)];
  if (model === "" || !(provider || host))
    throw new InputError(
      `unknown agent "${agent}": use ${HOST_NAMES.join(", ")}, HOST:MODEL, or PROVIDER/MODEL such as ollama/qwen3`,
    );
  return host;
}

/** `--price` is for the run's own agent. If that reports its cost itself, it is for the others. */
export function priceFor({ agent, price }: Launch, runs = agent): Price | undefined {
  return runs === agent || hostOf(agent)?.reportsCost ? price : undefined;
}

/** The viewer that a client names in a call's `_meta`. */
export function viewerOf(name: unknown): Viewer | undefined {
  return typeof name === "string" ? (own(PLAIN_VIEWERS, name) ?? hostNamed(name)?.viewer) : undefined;
}
