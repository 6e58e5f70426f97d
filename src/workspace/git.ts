import { execFile } from "node:child_process";
import { codeOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";

export interface GitOptions {
  cwd: string;
  env: Env;
  input?: string | Buffer;
  /** The output is not text, and is returned in base64. */
  base64?: boolean;
  /** Output past this is an error, and ends the command. */
  bytesMax?: number;
}

const BYTES_MAX = 2 ** 30;

/** Runs git and returns its output. Throws with its own words if it fails. */
export function git(
  args: readonly string[],
  { cwd, env, input = "", base64 = false, bytesMax = BYTES_MAX }: GitOptions,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env, maxBuffer: bytesMax, encoding: "buffer" as const };
    const child = execFile("git", args, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.toString(base64 ? "base64" : "utf8"));
      const cause =
        codeOf(error) === "ENOENT"
          ? `git is not on the PATH, or ${cwd} is gone`
          : String(stderr).trim() || error.message;
      reject(Object.assign(new Error(cause), { code: error.code }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** The environment without the variables that point git at some repository, as a git hook's has. */
export function withoutGitVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !/^GIT_(?!CONFIG|EXEC_PATH)/.test(name)));
}

/** Output that was asked for with `-z`. */
export function fields(output: string): string[] {
  return output.split("\0").filter(Boolean);
}
