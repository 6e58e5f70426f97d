import type { Driver } from "../../protocol/driver.js";
import { InputError, messageOf } from "../../protocol/errors.js";
import type { Launch } from "../../protocol/events.js";
import type { Env } from "../../protocol/operator.js";
import { DRIVEN, hookCommand } from "../commands.js";
import { hostDriver } from "../launch/driver.js";
import { noHooks, runHostProcess, startHost } from "../launch/host-process.js";
import { belongsTo, HostProgram } from "../launch/program.js";
import { CODEX, CODEX_EVENTS } from "./facts.js";
import { codexArgs, hookArgs } from "./launch.js";
import { readLine } from "./stream.js";
import { type Survey, survey } from "./survey.js";
import { CODEX_OFFERS } from "./tools.js";

/** The flags that change settings, which the app server takes too. */
const SETTING_FLAG = /^(-c|--config|--enable|--disable)$/;

export async function driver(launch: Launch, home: string, userEnv: Env): Promise<Driver> {
  if (launch.args.includes("--ephemeral"))
    throw new InputError(
      "Pawl reads rounds and exit statuses from Codex's transcript, so it can't go with --ephemeral",
    );
  const program = await HostProgram.of(CODEX, launch, userEnv);
  let surveyed: Promise<Survey> | undefined;
  const common = await hostDriver(launch, home, userEnv, async (context, { binding, env }) => {
    const { briefing, prompt, workspace: cwd } = context;
    const hooks = hookArgs(briefing);
    const settings = launch.args.filter((_, i) => belongsTo(SETTING_FLAG, launch.args, i));
    surveyed ??= survey(program.bin, [...hooks, ...settings], cwd, env);
    const found = await surveyed.catch(messageOf);
    if (typeof found === "string") return { problem: found, fatal: true };
    const wanted = CODEX_EVENTS.map((event) => hookCommand(CODEX, event, DRIVEN));
    const ours = found.hooks.filter(({ command }) => wanted.includes(command));
    if (ours.length !== wanted.length) return noHooks(CODEX);
    const args = ["exec", ...hooks, ...codexArgs(briefing, binding, { ...found, hooks: ours })];
    // Codex keeps the user's messages through a compaction.
    const input = `${briefing.instructions}\n\n${prompt}`;
    return runHostProcess(startHost({ program, cwd, args, env, readLine }), input, context);
  });
  return { ...common, offers: CODEX_OFFERS };
}
