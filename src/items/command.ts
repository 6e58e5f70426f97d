import { type Captured, capture } from "../process/spawn.js";
import { InputError } from "../protocol/errors.js";

const MINUTES_MAX = 10;
const OUTPUT_BYTES_MAX = 256 * 1024 * 1024;
const STDERR_SHOWN_MAX = 4000;

/** The standard output of a command that succeeds. A string goes to the shell, and a list is an argument vector. */
export async function commandOutput(
  source: string,
  command: string | string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<Buffer> {
  if (![command].flat()[0]) throw new InputError("items.from.command is empty; give a command that prints the items");
  const ran = await capture(command, { cwd, env, seconds: MINUTES_MAX * 60, bytesMax: OUTPUT_BYTES_MAX });
  if (ran.exit === 0) return ran.stdout;
  const said = ran.stderr.trim().slice(-STDERR_SHOWN_MAX);
  throw new InputError(`${source} ${describeFailure(ran, cwd)}${said && `:\n${said}`}`);
}

function describeFailure({ exit, failure }: Captured, cwd: string): string {
  if (!failure) return `exited with status ${exit}`;
  if (failure.why === "start") return `could not start in ${cwd} (${failure.error.message})`;
  if (failure.why === "signal") return `was ended by ${failure.signal}`;
  return failure.why === "time"
    ? `did not finish in ${MINUTES_MAX} minutes`
    : `printed more than ${OUTPUT_BYTES_MAX / 1024 / 1024} MiB`;
}
