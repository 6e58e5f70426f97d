import type { ChildProcess } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { start } from "./spawn.js";

/** Ends the processes of a command that would otherwise outlive it, or outlive Pawl. */

/** Each command has its own value, which its descendants inherit. */
export const MARK = "PAWL_COMMAND_ID";

/**
 * It keeps the last list of process groups and marks that it was sent, and acts when the pipe closes, as it does however
 * this process dies.
 */
const REAPER = `while read -r line; do targets=$line; done
for target in $targets; do
  case $target in
  *=*) for file in $(grep -lsF "$target" /proc/[0-9]*/environ); do
    pid=\${file#/proc/}; pid=\${pid%/*}; kill -KILL "-$pid"; kill -KILL "$pid"
  done ;;
  *) kill -KILL "-$target" ;;
  esac
done`;

const targets = new Set<string>();
let reaper: ReturnType<typeof start> | undefined;

/**
 * Starts a command, and has it killed if this process dies before `release` is called. The reaper hears of the mark
 * first, since a command can be running before its process id is known here.
 */
export function guarded<Child extends ChildProcess>(mark: string, begin: () => Child): [Child, release: () => void] {
  const forgetMark = guard(`${MARK}=${mark}`);
  try {
    const child = begin();
    const forgetGroup = child.pid === undefined ? undefined : guard(String(child.pid));
    const release = (): void => {
      forgetGroup?.();
      forgetMark();
    };
    return [child, release];
  } catch (error) {
    forgetMark();
    throw error;
  }
}

function guard(target: string): () => void {
  if (process.platform === "win32") return () => {};
  if (!reaper) {
    reaper = start(["/bin/sh", "-c", REAPER], { cwd: "/", env: {}, group: true, stdio: ["pipe", "ignore", "ignore"] });
    const forget = (): void => {
      reaper = undefined;
    };
    reaper.on("error", forget).on("exit", forget).unref();
    (reaper.stdin as Socket).unref();
  }
  const tell = (): void => void reaper?.stdin.write(`${[...targets].join(" ")}\n`);
  targets.add(target);
  tell();
  return () => targets.delete(target) && tell();
}

/** Kills those that have left the command's process group. Only Linux shows which they are. */
export async function killMarked(mark: string): Promise<void> {
  if (process.platform !== "linux") return;
  const pids = (await readdir("/proc").catch(() => [])).filter((name) => /^\d+$/.test(name));
  const kill = async (pid: string): Promise<void> => {
    if ((await readFile(`/proc/${pid}/environ`)).includes(`${MARK}=${mark}\0`)) process.kill(Number(pid), "SIGKILL");
  };
  await Promise.allSettled(pids.map(kill));
}
