import { WINDOWS } from "../process/programs.js";
import { type CommandLine, captureSync } from "../process/spawn.js";
import { shellWord } from "../protocol/shell-word.js";
import { shipped } from "../protocol/shipped.js";
import type { HostFacts } from "./facts.js";
import { nodePath } from "./install/node-path.js";

/** The command lines that a host is given. They name Node and Pawl by their full paths. */

const BASHES = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"];
/** In place of the state folder: the binding is named by the environment, so every context has the same command. */
export const DRIVEN = "-";

/** A hook's entry in a host's settings. With `args`, `command` is a program, and no shell is started. */
export type HookFields = { command: string; args?: string[] };

export function hookCommand(host: HostFacts, event: string, home: string): string {
  return commandLine(host, hookWords(host, event, home));
}

/** Where there is no bash, a host that can start the hook without a shell does so: its shell might be any. */
export function hookFields(host: HostFacts, event: string, home: string): HookFields {
  if (!host.hooksTakeArgs || networkedBash()) return { command: hookCommand(host, event, home) };
  const [command = "", ...args] = hookWords(host, event, home);
  return { command, args };
}

function hookWords(host: HostFacts, event: string, home: string): string[] {
  const bash = networkedBash();
  return bash
    ? // With -p it runs no BASH_ENV file, whose output would void a refusal.
      [bash, "--norc", "-p", shipped("dist/hosts/hook.sh"), host.name, event, home, nodePath()]
    : [nodePath(), shipped("dist/cli/hook.js"), host.name, event, home];
}

/** How the host starts a hook. */
export function asStarted(host: HostFacts, { command, args }: HookFields, windows = WINDOWS): CommandLine {
  if (args) return [command, ...args];
  return windows && host.windowsShell === "powershell"
    ? ["powershell.exe", "-NoProfile", "-NonInteractive", "-Command", command]
    : command;
}

/** The MCP server that gives a conversation its run's tools. `place` is the state folder, or one binding. */
export function serverCommand(host: HostFacts, place: string): { command: string; args: string[] } {
  return { command: nodePath(), args: [shipped("dist/cli/host-server.js"), host.name, place] };
}

/** Whether a command line is one of these, from this copy of Pawl or another. */
export function isOurs(command: unknown, args?: unknown): boolean {
  const ours = /dist[/\\](hosts[/\\]hook\.sh|cli[/\\]hook\.js)['"]? \w+ |dist[/\\]cli[/\\]status-line\.js/;
  return typeof command === "string" && ours.test([command, args ?? []].flat().join(" "));
}

export function commandLine(host: HostFacts, words: string[], windows = WINDOWS): string {
  if (!windows) return words.map((word) => shellWord(word)).join(" ");
  // Git Bash would eat backslashes. Both shells expand `$` between double quotes, and each has its own escape.
  const bash = host.windowsShell === "bash";
  const quoted = (word: string): string =>
    word.replaceAll("\\", "/").replace(/[$`]/g, (sign) => (bash ? "\\" : "`") + sign);
  const line = words.map((word) => (/^[\w-]+$/.test(word) ? word : `"${quoted(word)}"`)).join(" ");
  // PowerShell takes a quoted program for a string, and would turn the status 2 of a refusal into 1, which refuses nothing.
  return bash ? line : `& ${line}; exit $LASTEXITCODE`;
}

let found: string | null | undefined;

/** A bash that was built with /dev/tcp. Such a one complains of the port's name, and any other of a missing file. */
function networkedBash(): string | null {
  if (WINDOWS || process.env.PAWL_HOOK_CLIENT === "node") return null;
  found ??=
    BASHES.find((bash) => {
      const { stderr } = captureSync([bash, "--norc", "-p", "-c", ": </dev/tcp/127.0.0.1/not-a-port"], {});
      return /Invalid argument/.test(stderr);
    }) ?? null;
  return found;
}
