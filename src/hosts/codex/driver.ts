import type { Driver } from "../../protocol/driver.js";
import { InputError, messageOf } from "../../protocol/errors.js";
import type { Launch } from "../../protocol/events.js";
import type { Env } from "../../protocol/operator.js";
import { DRIVEN, hookCommand } from "../commands.js";
import { noHooks, runHostProcess, startHost } from "../launch/host-process.js";
import { hasPrice, hostArgs } from "../launch/model.js";
import { requireHost } from "../launch/program.js";
import { withScratch } from "../launch/scratch.js";
import { VersionCheck } from "../launch/version.js";
import { CODEX, CODEX_EVENTS } from "./facts.js";
import { codexArgs, codexHooks, overrides } from "./launch.js";
import { readLine } from "./stream.js";
import { type Survey, survey } from "./survey.js";
import { CODEX_OFFERS } from "./tools.js";

const PROCESS = {
  title: CODEX.title,
  readLine,
  hookAdvice: "Check that no argument or managed setting switches hooks off or replaces them",
};

export async function driver(launch: Launch, home: string, userEnv: Env): Promise<Driver> {
  if (launch.args.includes("--ephemeral"))
    throw new InputError(
      "Pawl reads rounds and exit statuses from Codex's transcript, so it can't go with --ephemeral",
    );
  const bin = requireHost(CODEX, launch.bin, userEnv);
  const version = await VersionCheck.of(CODEX, bin, userEnv);
  let surveyed: Promise<Survey> | undefined;
  return {
    priced: await hasPrice(launch),
    // It compacts by itself.
    contextTokens: 0,
    offers: CODEX_OFFERS,
    work: (context) =>
      withScratch(home, userEnv, context, async ({ binding, env }) => {
        const { briefing, prompt, workspace } = context;
        const byEvent = Object.entries(codexHooks(DRIVEN, briefing.patienceSeconds, { onFailure: "block" }));
        const hooks = overrides(Object.fromEntries(byEvent.map(([event, groups]) => [`hooks.${event}`, groups])));
        surveyed ??= survey(bin, [...hooks, ...settingsAmong(launch.args)], workspace, env);
        const found = await surveyed.catch(messageOf);
        if (typeof found === "string") return { problem: found, fatal: true };
        const wanted = CODEX_EVENTS.map((event) => hookCommand(CODEX, event, DRIVEN));
        const ours = found.hooks.filter(({ command }) => wanted.includes(command));
        if (ours.length !== wanted.length) return noHooks(PROCESS);
        const args = [
          "exec",
          ...hooks,
          ...codexArgs(briefing, binding, { ...found, hooks: ours }),
          ...hostArgs(launch),
        ];
        // Codex keeps the user's messages through a compaction.
        const input = `${briefing.instructions}\n\n${prompt}`;
        return runHostProcess(startHost({ ...PROCESS, bin, version, args, env }, workspace), input, context);
      }),
  };
}

/** The arguments that change settings, which the app server takes too. */
function settingsAmong(args: string[]): string[] {
  const flag = /^(-c|--config|--enable|--disable)$/;
  return args.filter((arg, i) => flag.test(arg.split("=")[0] ?? "") || flag.test(args[i - 1] ?? ""));
}
