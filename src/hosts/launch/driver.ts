import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseAgent } from "../../protocol/agent-name.js";
import type { Context, Driver, Ending, Setting } from "../../protocol/driver.js";
import type { Launch } from "../../protocol/events.js";
import { homeFiles } from "../../protocol/home.js";
import type { Env } from "../../protocol/operator.js";
import { isPriced } from "../../protocol/price.js";
import { BUILT_IN_TOOLS } from "../../protocol/tools.js";
import { BINDING_VARIABLE, writeBinding } from "../binding.js";
import { loopbackExempt } from "./proxy.js";

/** A context's own files. They hold the token, which stays out of the agent's environment and of `ps`. */
export interface Scratch {
  folder: string;
  binding: string;
  /** For the host. */
  env: Env;
  remove(): void;
}

export function makeScratch(home: string, env: Env, { agent, access, briefing, workspace }: Setting): Scratch {
  const folder = join(homeFiles(home).scratch, agent);
  const binding = join(folder, "binding");
  const marks = { ...loopbackExempt(env), PAWL_AGENT_OF: home, [BINDING_VARIABLE]: binding };
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeBinding(binding, { ...access, agent, workspace, tools: briefing.builtIn });
  return {
    folder,
    binding,
    env: { ...env, ...marks },
    remove: () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }),
  };
}

/**
 * The driver of a host that does each context's `work` with a scratch folder of its own. `listedAs` is its model's name
 * in the price list. A model that the host picks itself is looked up once it has spoken, so its cost may stay unknown.
 */
export async function hostDriver(
  launch: Launch,
  home: string,
  env: Env,
  work: (context: Context, scratch: Scratch) => Promise<Ending>,
  listedAs = parseAgent(launch.agent).model,
): Promise<Driver> {
  return {
    priced: await isPriced({ price: launch.price, listedAs }),
    // It compacts by itself.
    contextTokens: 0,
    offers: BUILT_IN_TOOLS,
    async work(context) {
      const scratch = makeScratch(home, env, context);
      return work(context, scratch).finally(scratch.remove);
    },
  };
}
