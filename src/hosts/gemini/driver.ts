import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { linkTo } from "../../process/link.js";
import type { Driver } from "../../protocol/driver.js";
import type { Launch } from "../../protocol/events.js";
import { homeFiles } from "../../protocol/home.js";
import { type JsonObject, valueAt } from "../../protocol/json.js";
import type { Briefing, Env } from "../../protocol/operator.js";
import { hostDriver } from "../launch/driver.js";
import { runHostProcess, startHost } from "../launch/host-process.js";
import { HostProgram } from "../launch/program.js";
import { parseSettings, readText, settingsFolder } from "../settings.js";
import { GEMINI } from "./facts.js";
import { GEMINI_ARGS, geminiPolicy, geminiSettings } from "./launch.js";
import { readLine } from "./stream.js";

export async function driver(launch: Launch, home: string, userEnv: Env): Promise<Driver> {
  const program = await HostProgram.of(GEMINI, launch, userEnv);
  const theirs = settingsFolder(GEMINI, userEnv);
  const file = join(theirs, "settings.json");
  const settings = withAuth(parseSettings(file, readText(file)), userEnv);
  let users = 0;
  return hostDriver(launch, home, userEnv, async (context, scratch) => {
    const { access, briefing, prompt, workspace: cwd } = context;
    // Its path is in the prompt, so a prompt cache needs all contexts to share it.
    const mirror = join(homeFiles(home).scratch, `${access.run}-${process.pid}`);
    const env = { ...scratch.env, GEMINI_CLI_HOME: mirror };
    try {
      if (users++ === 0) makeMirror(join(mirror, ".gemini"), theirs, settings, briefing);
      const host = startHost({ program, cwd, args: GEMINI_ARGS, env, readLine });
      return await runHostProcess(host, `${briefing.instructions}\n\n${prompt}`, context);
    } finally {
      if (--users === 0) rmSync(mirror, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}

/** A Gemini home that is the user's own, by links, but for the settings and one more policy. */
function makeMirror(folder: string, theirs: string, settings: JsonObject, briefing: Briefing): void {
  const namesIn = (path: string): string[] => (existsSync(path) ? readdirSync(path) : []);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, "policies"), { recursive: true, mode: 0o700 });
  for (const name of namesIn(theirs).filter((one) => one !== "settings.json" && one !== "policies"))
    linkTo(join(theirs, name), join(folder, name));
  // Gemini CLI passes over a policy that is a link, and the user's deny rules would be lost.
  for (const name of namesIn(join(theirs, "policies")).filter((one) => one.endsWith(".toml")))
    copyFileSync(join(theirs, "policies", name), join(folder, "policies", name));
  writeFileSync(join(folder, "settings.json"), JSON.stringify(geminiSettings(settings, briefing)), { mode: 0o600 });
  writeFileSync(join(folder, "policies", "pawl-run.toml"), geminiPolicy(briefing));
}

/** With a base URL and no choice on record, Gemini CLI overlooks the key. */
function withAuth(settings: JsonObject, env: Env): JsonObject {
  if (!env.GEMINI_API_KEY || !env.GOOGLE_GEMINI_BASE_URL || valueAt(settings, "security.auth")) return settings;
  return { ...settings, security: { ...(settings.security as JsonObject), auth: { selectedType: "gemini-api-key" } } };
}
