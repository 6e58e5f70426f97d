import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { captureSync } from "./spawn.js";

const SHELL = /(^|[/-])(ba|da|k|z|fi|a)?sh$/;

/** The process that ran this hook: the nearest above it that is not a shell. Undefined where that can't be told. */
export function hostProcess(): string | undefined {
  for (let pid = String(process.ppid); ; ) {
    const found = describe(pid);
    if (!found) return undefined;
    if (!SHELL.test(found.name)) return pid;
    pid = found.parent;
  }
}

/** The file that the host runs from. Undefined for a host that Node runs, or where that can't be told. */
export function hostProgram(host: string): string | undefined {
  const pid = hostProcess();
  const name = pid && describe(pid)?.name;
  if (!name || !basename(name).startsWith(host)) return undefined;
  return process.platform === "linux" ? `/proc/${pid}/exe` : name;
}

function describe(pid: string): { name: string; parent: string } | undefined {
  try {
    const match =
      process.platform === "linux"
        ? /\((?<name>.*)\) \S (?<parent>\d+)/s.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))
        : /(?<parent>\d+) +(?<name>.*)/.exec(captureSync(["/bin/ps", "-o", "ppid=,comm=", "-p", pid]).stdout);
    return match?.groups as { name: string; parent: string } | undefined;
  } catch {
    return undefined;
  }
}
