import { writeFileSync } from "node:fs";
import { isRunning } from "../../process/spawn.js";
import type { Driver, Setting, Standby } from "../../protocol/driver.js";
import type { Launch } from "../../protocol/events.js";
import type { Env } from "../../protocol/operator.js";
import { BUILT_IN_TOOLS } from "../../protocol/tools.js";
import { makeScratch } from "../launch/driver.js";
import { discardHost, runHostProcess, startHost } from "../launch/host-process.js";
import { HostProgram } from "../launch/program.js";
import { CLAUDE } from "./facts.js";
import { claudeRecipe } from "./launch.js";
import { promptLine, readLine, USAGE_REQUEST } from "./stream.js";

export async function driver(launch: Launch, home: string, userEnv: Env): Promise<Driver> {
  const program = await HostProgram.of(CLAUDE, launch, userEnv);
  const standBy = (setting: Setting): Standby => {
    const { folder, binding, env, remove } = makeScratch(home, userEnv, setting);
    const recipe = claudeRecipe(binding, setting.briefing, folder);
    for (const [path, text] of Object.entries(recipe.files)) writeFileSync(path, text, { mode: 0o600 });
    const args = [...recipe.args, "--session-id", setting.agent];
    const host = startHost({ program, cwd: setting.workspace, args, env, readLine, usageRequest: USAGE_REQUEST });
    return {
      get waiting() {
        return isRunning(host.child);
      },
      work: (context) => runHostProcess(host, promptLine(context.prompt), context).finally(remove),
      discard: () => discardHost(host).finally(remove),
    };
  };
  return {
    priced: true,
    // It compacts by itself.
    contextTokens: 0,
    offers: BUILT_IN_TOOLS,
    standBy,
    work: async (context) => (context.standby ?? standBy(context)).work(context),
  };
}
