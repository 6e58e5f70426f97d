import { join, resolve } from "node:path";
import { linesOf } from "../../process/lines.js";
import { start } from "../../process/spawn.js";
import { InputError } from "../../protocol/errors.js";
import { stringify } from "../../protocol/exact-json.js";
import { type JsonObject, parseJson } from "../../protocol/json.js";
import { shipped } from "../../protocol/shipped.js";
import type { Outcome } from "../serve.js";

/** A task's `tools.py`, in a Python process. */
export interface PythonTools {
  call(tool: string, args: JsonObject): Promise<Outcome>;
  close(): void;
}

/** Throws an InputError that names the cause, if the tools can't be loaded. */
export async function pythonTools(python: string, folder: string): Promise<PythonTools> {
  const command = [python, "-B", shipped("dist/eval/sop-bench/bridge.py"), resolve(folder)];
  const child = start(command, { cwd: folder, stdio: ["pipe", "pipe", "ignore"] });
  let gone = "Python has exited";
  child.on("error", (error) => {
    gone = `${python} could not be started (${error.message})`;
  });
  const lines = linesOf(child.stdout);
  const next = async (): Promise<Outcome> => {
    const { value, done } = await lines.next();
    return done ? { said: gone, failed: true } : (parseJson(value) as unknown as Outcome);
  };
  const { said, failed } = await next();
  if (failed) {
    const advice = /ModuleNotFound|could not be started/.test(String(said))
      ? ". Name a Python that has pandas with --python."
      : "";
    throw new InputError(`${join(folder, "tools.py")} can't be loaded: ${said}${advice}`);
  }
  return {
    call(tool, args) {
      child.stdin.write(`${stringify({ tool, args })}\n`);
      return next();
    },
    close: () => child.stdin.end(),
  };
}
