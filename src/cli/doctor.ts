import { diagnose, type HostReport, VERSION_CHECK } from "../doctor/diagnose.js";
import type { Host } from "../hosts/host.js";
import { HOST_NAMES, HOSTS, hostNamed } from "../hosts/registry.js";
import { unknownVersion } from "../hosts/versions.js";
import { InputError } from "../protocol/errors.js";
import { pawlHome } from "../protocol/home.js";
import { type Printing, print, type Subcommand } from "./common.js";
import { choosing } from "./flags.js";

export const subcommand: Subcommand = {
  flags: (command) => choosing(command, HOST_NAMES).option("--agent-bin <path>", "the host's program"),
  action: (host, flags) => doctor(hostNamed(host), flags),
};

async function doctor(only: Host | undefined, flags: Printing & { agentBin?: string }): Promise<number> {
  if (flags.agentBin && !only)
    throw new InputError("--agent-bin needs the host's name: pawl doctor HOST --agent-bin PATH");
  const found = new Map<Host, HostReport>();
  for (const host of only ? [only] : HOSTS)
    found.set(host, await diagnose(host, flags.agentBin, pawlHome(), process.env));
  const hosts = [...found.values()];
  print(flags, { hosts }, [...found].map((pair) => describe(...pair)).join("\n\n"));
  return hosts.some(({ checks }) => checks.some(({ problem }) => problem)) ? 1 : 0;
}

function describe(host: Host, { program, version, tested, installed, checks, promises, savings }: HostReport): string {
  if (!program && checks.length === 0) return `${host.title}: not found.`;
  const lines = [`${host.title} ${version ?? "(version unknown)"}: ${program ?? "not found"}`];
  if (program && version === null) lines.push(`  ${unknownVersion(host, program, "run")}`);
  if (version !== tested) lines.push(`  Pawl is tested with ${tested}. The gaps below are that version's.`);
  if (!installed)
    lines.push(
      `  No hooks are installed, so none were run. \`pawl run\` needs none; conversations need \`pawl install ${host.name}\`.`,
    );
  for (const { check, problem } of checks)
    lines.push(problem ? `  FAILED  ${check}: ${problem}` : `  ok      ${check}`);
  if (installed && checks.some(({ check, problem }) => problem && check !== VERSION_CHECK))
    lines.push(`  \`pawl install ${host.name}\` writes the hooks anew.`);
  lines.push("  Promises");
  for (const [index, { promise, holds, gaps }] of promises.entries()) {
    lines.push(`  ${(holds ? (gaps.length > 0 ? "partly" : "holds") : "BROKEN").padEnd(7)} ${index + 1}. ${promise}`);
    for (const { interactive, text } of gaps)
      lines.push(`             ${text}${interactive ? " (Not under `pawl run`.)" : ""}`);
  }
  lines.push("  Savings under `pawl run`");
  for (const { saving, applies } of savings) lines.push(`  ${(applies ? "yes" : "no").padEnd(7)} ${saving}`);
  return lines.join("\n");
}
