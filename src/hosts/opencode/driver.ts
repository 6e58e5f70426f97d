import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseAgent } from "../../protocol/agent-name.js";
import type { Context, Driver, Ending } from "../../protocol/driver.js";
import { InputError } from "../../protocol/errors.js";
import type { Launch } from "../../protocol/events.js";
import { listOf } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import { shipped } from "../../protocol/shipped.js";
import { DRIVEN, hookCommand, serverCommand } from "../commands.js";
import { hostDriver, type Scratch } from "../launch/driver.js";
import { runHostProcess, startHost } from "../launch/host-process.js";
import { HostProgram } from "../launch/program.js";
import { parseSettings } from "../settings.js";
import { OPENCODE, OPENCODE_EVENTS } from "./facts.js";
import type { RunSettings } from "./plugin/run.js";
import { lineReader, RUN_COMMAND } from "./stream.js";

const CONFIG = "OPENCODE_CONFIG_CONTENT";
/** A script's calls, and a subagent's that outlasts its own call, would belong to no message. */
const SWITCHED_OFF = { OPENCODE_EXPERIMENTAL_CODE_MODE: "false", OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS: "false" };

/** It makes or migrates its database as it starts, and of two that do so at once, one fails. So the first starts alone. */
let firstStart: Promise<unknown> | undefined;

export async function driver(launch: Launch, home: string, userEnv: Env): Promise<Driver> {
  const listedAs = modelOf(launch.agent);
  const program = await HostProgram.of(OPENCODE, launch, userEnv);
  const theirs = parseSettings(CONFIG, userEnv[CONFIG]);
  const work = async (context: Context, scratch: Scratch): Promise<Ending> => {
    const { access, workspace } = context;
    // In a file, since opencode would expand `{env:…}` and `{file:…}` in the prompt.
    const settings = join(scratch.folder, "plugin.json");
    writeFileSync(settings, JSON.stringify(runSettings(context, userEnv)), { mode: 0o600 });
    const ours = [pathToFileURL(shipped("dist/hosts/opencode/plugin/run.js")).href, { settings }];
    const config = JSON.stringify({
      ...theirs,
      plugin: [...listOf(theirs.plugin), ours],
    });
    // It goes by PWD, and not by the folder that it is started in.
    const env = { ...scratch.env, ...SWITCHED_OFF, PWD: workspace, [CONFIG]: config };
    // With a title, it asks no model for one.
    const args = ["run", "--format", "json", "--command", RUN_COMMAND, "--title", `Pawl run ${access.run}`];
    if (firstStart) await firstStart;
    const host = startHost({ program, cwd: workspace, args, env, readLine: lineReader() });
    firstStart ??= Promise.race([host.exited, new Promise((up) => host.child.stdout.once("data", up))]);
    return runHostProcess(host, "", context);
  };
  return hostDriver(launch, home, userEnv, work, listedAs);
}

/** The model that an agent names, without its provider. */
function modelOf(agent: string): string | undefined {
  const { model } = parseAgent(agent);
  const bare = model && /^[^/]+\/(.+)$/.exec(model)?.[1];
  if (model !== undefined && !bare)
    throw new InputError(`"${agent}" must be opencode:PROVIDER/MODEL. \`opencode models\` lists them.`);
  return bare;
}

function runSettings({ briefing, prompt }: Context, userEnv: Env): RunSettings {
  return {
    commands: Object.fromEntries(OPENCODE_EVENTS.map((event) => [event, hookCommand(OPENCODE, event, DRIVEN)])),
    server: { ...serverCommand(OPENCODE, DRIVEN), seconds: briefing.patienceSeconds },
    prompt,
    instructions: briefing.instructions,
    granted: briefing.builtIn,
    shellEnv: { [CONFIG]: userEnv[CONFIG] ?? "" },
  };
}
