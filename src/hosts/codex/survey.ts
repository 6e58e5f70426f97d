import { linesOf } from "../../process/lines.js";
import { collect, start } from "../../process/spawn.js";
import { InputError } from "../../protocol/errors.js";
import { isObject, type Json, parseJson, valueAt } from "../../protocol/json.js";
import type { Env } from "../../protocol/operator.js";
import { VERSION } from "../../protocol/version.js";
import { isOurs } from "../commands.js";

/** What Codex makes of its settings. It skips a hook that it doesn't trust, and says nothing. */
export interface Survey {
  /** Pawl's hooks, where Codex has found them and they are switched on. */
  hooks: Array<{ key: string; hash: string; command: string; trusted: boolean }>;
  sandboxChosen: boolean;
}

const SURVEY_MS = 60_000;

/** Asks Codex's app server, which starts no conversation. */
export async function survey(bin: string, args: string[], cwd: string, env: Env): Promise<Survey> {
  const child = start([bin, "app-server", ...args], { cwd, env, timeout: SURVEY_MS });
  const stderr = collect(child.stderr, 500);
  let complaint = "";
  const closed = new Promise((done) => child.on("error", done).on("close", done));
  const send = (message: object): void => void child.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: "hello", method: "initialize", params: { clientInfo: { name: "pawl", version: VERSION } } });
  const answers = new Map<Json | undefined, Json>();
  for await (const line of linesOf(child.stdout)) {
    const message = parseJson(line);
    if (!isObject(message) || message.method !== undefined) continue;
    answers.set(message.id, message.result ?? null);
    if (message.error) complaint += JSON.stringify(message.error);
    if (message.id === "hello") {
      send({ method: "initialized" });
      send({ id: "hooks", method: "hooks/list", params: { cwds: [cwd] } });
      send({ id: "config", method: "config/read", params: { cwd } });
    }
    if (answers.has("hooks") && answers.has("config")) child.kill();
  }
  await closed;
  const listed = valueAt(answers.get("hooks") ?? null, "data.0.hooks");
  if (!Array.isArray(listed)) throw new InputError(`${bin} could not list its hooks. ${(stderr() + complaint).trim()}`);
  const config = valueAt(answers.get("config") ?? null, "config");
  return {
    hooks: listed
      .filter(isObject)
      .filter(({ command, enabled }) => enabled && isOurs(command))
      .map(({ key, currentHash, command, trustStatus }) => ({
        key: String(key),
        hash: String(currentHash),
        command: String(command),
        trusted: trustStatus === "trusted",
      })),
    sandboxChosen: isObject(config) && Boolean(config.sandbox_mode ?? config.default_permissions),
  };
}
