import { WINDOWS } from "../process/programs.js";
import { capture } from "../process/spawn.js";
import { codeOf } from "../protocol/errors.js";
import type { Env } from "../protocol/operator.js";

export interface GitOptions {
  cwd: string;
  env: Env;
  input?: string | Buffer;
  /** Output past this is an error, and ends the command. */
  bytesMax?: number;
}

const BYTES_MAX = 2 ** 30;
/** Git for Windows otherwise stops at paths of 260 characters, and those in the state folder are longer than the user's own. */
const GIT = WINDOWS ? ["git", "-c", "core.longpaths=true"] : ["git"];

/** Runs git and returns its output. Throws with its own words if it fails, and with its exit status or why it had none as `code`. */
export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString();
}

/** As `git`, for output that is not text. */
export async function gitBytes(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { cwd, env, input, bytesMax = BYTES_MAX } = options;
  const { exit, failure, stdout, stderr } = await capture([...GIT, ...args], { cwd, env, input, bytesMax });
  if (exit === 0) return stdout;
  if (failure?.why === "start")
    throw codeOf(failure.error) === "ENOENT" ? new Error(`git is not on the PATH, or ${cwd} is gone`) : failure.error;
  const cause = failure?.why === "output" ? `git printed more than ${bytesMax} bytes` : stderr.trim();
  throw Object.assign(new Error(cause || `git ${args.join(" ")} failed`), { code: exit ?? failure?.why });
}

/** For a look at the user's own repository, in which git then takes no lock and writes nothing. */
export function readingIn(cwd: string, env: Env): GitOptions {
  return { cwd, env: { ...withoutGitVariables(env), GIT_OPTIONAL_LOCKS: "0" } };
}

/** The environment without the variables that point git at some repository, as a git hook's has. */
export function withoutGitVariables(env: Env): Env {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name]) => !/^GIT_(?!CONFIG|EXEC_PATH|(AUTHOR|COMMITTER)_(NAME|EMAIL)|LFS_|SSH)/.test(name),
    ),
  );
}

/** Output that was asked for with `-z`. */
export function fields(output: string): string[] {
  return output.split("\0").filter(Boolean);
}
