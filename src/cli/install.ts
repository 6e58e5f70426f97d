import { bindingsOf, removeBinding } from "../hosts/binding.js";
import { guardsOf, removeGuard, writeGuard } from "../hosts/guards.js";
import type { Host } from "../hosts/host.js";
import { applyAll } from "../hosts/install/edits.js";
import { nodeNotes } from "../hosts/install/node-path.js";
import { Originals } from "../hosts/install/originals.js";
import { findHost } from "../hosts/launch/program.js";
import { versionOf } from "../hosts/launch/version.js";
import { HOST_NAMES, hostNamed } from "../hosts/registry.js";
import { readText, settingsFolder } from "../hosts/settings.js";
import { unknownVersion, versionProblem } from "../hosts/versions.js";
import { InputError } from "../protocol/errors.js";
import { connectAsPerson, type Printing, print, type Subcommand } from "./common.js";
import { choosing } from "./flags.js";

export interface InstallFlags {
  remove?: boolean;
  agentBin?: string;
}

export const subcommand: Subcommand = {
  flags: (command) =>
    choosing(command, HOST_NAMES)
      .option("--remove", "take out what was installed")
      .option("--agent-bin <path>", "the host's program"),
  action: (host, flags) => install(hostNamed(host) as Host, flags),
};

async function install(host: Host, flags: Printing & InstallFlags): Promise<void> {
  const { changed, notes } = await setHooks(host, flags);
  // The hooks are now wanted for their own sake, or are gone and hold nothing.
  const { home } = connectAsPerson();
  for (const guard of guardsOf(home, host.name)) {
    if (!flags.remove) writeGuard(home, host.name, { ...guard, installed: false });
    else {
      removeGuard(home, host.name, guard.workspace);
      notes.push(`${guard.workspace} is no longer guarded.`);
    }
  }
  const { title } = host;
  const headline = flags.remove
    ? `Pawl ${changed.length > 0 ? "is removed from" : "was not installed in"} ${title}.`
    : `Pawl is ${changed.length > 0 ? "" : "already "}installed in ${title}.`;
  const usage = `Start ${title} anew, and type: ${host.typed.start} procedure.yaml`;
  const lines = [headline, ...changed.map((path) => `  ${path}`), ...notes, ...(flags.remove ? [] : [usage])];
  print(flags, { host: host.name, installed: !flags.remove, changed, notes }, lines.join("\n"));
}

/** Puts the hooks into a host's settings, or takes them out. */
export async function setHooks(host: Host, flags: InstallFlags): Promise<{ changed: string[]; notes: string[] }> {
  const { env } = process;
  const { home } = connectAsPerson();
  const folder = settingsFolder(host, env);
  const bin = findHost(host, flags.agentBin, env);
  const originals = new Originals(home, folder);
  const setup = { folder, home: flags.remove ? undefined : home, bin, env, originals };
  const installer = await host.installer();
  const removal = originals.exact(installer.plan({ ...setup, home: undefined }).edits);
  const plan = flags.remove ? { edits: removal, notes: [] } : installer.plan(setup);
  const { edits, notes } = plan;
  if (bin && !flags.remove) notes.push(...(await versionNotes(host, bin)));
  const before = edits.map(({ path }) => readText(path));
  if (installer.apply) notes.push(...(await installer.apply(plan, setup)));
  else applyAll(edits);
  if (flags.remove) originals.forget();
  else originals.keep(removal);
  // They would take hold again after a later install.
  if (flags.remove) for (const path of bindingsOf(home, host.name)) removeBinding(path);

  const changed = edits.filter(({ path }, i) => readText(path) !== before[i]).map(({ path }) => path);
  if (changed.length > 0 && !flags.remove) notes.push(...nodeNotes(host.name));
  return { changed, notes };
}

/** Throws an InputError if the hooks would not hold on this version. */
async function versionNotes(host: Host, bin: string): Promise<string[]> {
  const version = await versionOf(host, bin, process.env);
  if (version === undefined) return [unknownVersion(host, bin, "install")];
  const problem = versionProblem(host, version, "install");
  if (problem) throw new InputError(`${problem}. Nothing was installed.`);
  const forRun = versionProblem(host, version, "run");
  return forRun ? [`The installed hooks hold on this version, but \`pawl run\` won't start it. ${forRun}.`] : [];
}
