import { type ChildProcessByStdio, spawn } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";

/** Ends the processes of a command that would otherwise outlive it, or outlive Pawl. */

/** Each command has its own value, which its descendants inherit. */
export const MARK = "PAWL_COMMAND_ID";

/** It keeps the last list that it was sent, and acts when the pipe closes, as it does however this process dies. */
const WARDEN = 'while read -r line; do groups=$line; done; for group in $groups; do kill -KILL "-$group"; done';

const groups = new Set<number>();
let warden: ChildProcessByStdio<Writable, null, null> | undefined;

/** Has a process group killed if this process dies before the returned function is called. */
export function guardGroup(group: number | undefined): () => void {
  if (group === undefined || process.platform === "win32") return () => {};
  if (!warden) {
    warden = spawn("/bin/sh", ["-c", WARDEN], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const forget = (): void => {
      warden = undefined;
    };
    warden.on("error", forget).on("exit", forget).unref();
    (warden.stdin.on("error", () => {}) as Socket).unref();
  }
  const tell = (): void => void warden?.stdin.write(`${[...groups].join(" ")}\n`);
  groups.add(group);
  tell();
  return () => groups.delete(group) && tell();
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
