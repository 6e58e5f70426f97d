import { type ExecFileException, execFile } from "node:child_process";
import { InputError } from "../protocol/errors.js";

const MINUTES_MAX = 10;
const OUTPUT_BYTES_MAX = 256 * 1024 * 1024;
const STDERR_SHOWN_MAX = 4000;

/** The standard output of a command that succeeds. A string goes to the shell, and a list is an argument vector. */
export function commandOutput(
  source: string,
  command: string | string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<Buffer> {
  const shell = typeof command === "string";
  const [program, ...args] = shell ? [command] : command;
  if (!program) throw new InputError("items.from.command is empty; give a command that prints the items");
  const limits = { timeout: MINUTES_MAX * 60_000, maxBuffer: OUTPUT_BYTES_MAX, killSignal: "SIGKILL" } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd, env, shell, encoding: "buffer", ...limits }, (error, out, stderr) => {
      if (!error) return resolve(out);
      const said = stderr.toString().trim().slice(-STDERR_SHOWN_MAX);
      reject(new InputError(`${source} ${describeFailure(error, cwd)}${said && `:\n${said}`}`));
    });
    // A command that reads its input would otherwise wait out the timeout.
    child.stdin?.end();
  });
}

function describeFailure({ code, killed, signal, message }: ExecFileException, cwd: string): string {
  if (typeof code === "number") return `exited with status ${code}`;
  if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return `printed more than ${OUTPUT_BYTES_MAX / 1024 / 1024} MiB`;
  if (killed) return `did not finish in ${MINUTES_MAX} minutes`;
  return signal ? `was ended by ${signal}` : `could not start in ${cwd} (${message})`;
}
