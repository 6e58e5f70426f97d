import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { bindingsOf, readBinding, removeBinding } from "../hosts/binding.js";
import { type Guard, guardOver, guardsOf, removeGuard, writeGuard } from "../hosts/guards.js";
import type { Host } from "../hosts/host.js";
import { JsonFile } from "../hosts/install/json-file.js";
import { HOST_NAMES, hostNamed } from "../hosts/registry.js";
import { settingsFolder } from "../hosts/settings.js";
import { checkRun } from "../open/index.js";
import { metered, usesWorktrees } from "../procedure/family.js";
import { type QuickFlags, quickProcedure } from "../procedure/quick.js";
import { InputError } from "../protocol/errors.js";
import { connectAsPerson, type Printing, print, type Subcommand, warn } from "./common.js";
import { repeated } from "./flag-values.js";
import { choosing } from "./flags.js";
import { guardRequest } from "./guarded.js";
import { type InstallFlags, setHooks } from "./install.js";

type GuardFlags = Printing & InstallFlags & Pick<QuickFlags, "until" | "only" | "protect">;

export const subcommand: Subcommand = {
  flags: (command) =>
    choosing(command, HOST_NAMES)
      .option("--until <command>", "a turn that changed files ends only when this command passes")
      .option("--protect <glob>", "it may add such files, and not change or delete them", repeated)
      .option("--only <glob>", "it may change only these files", repeated)
      .option("--remove", "stop guarding this project")
      .option("--agent-bin <path>", "the host's program"),
  action: (name, file, flags) =>
    flags.remove ? remove(hostNamed(name) as Host, flags) : guard(hostNamed(name) as Host, file, flags),
};

async function guard(host: Host, file: string | undefined, flags: GuardFlags): Promise<void> {
  const { home } = connectAsPerson();
  const workspace = realpathSync(process.cwd());
  const { until, only, protect } = flags;
  if ((file === undefined) === ((until ?? only ?? protect) === undefined))
    throw new InputError("say what is to hold: either --until COMMAND and --protect GLOB, or a procedure file");
  const procedure =
    file === undefined
      ? { name: "(pawl guard)", text: quickProcedure({ until, only, protect }) }
      : { file: resolve(file) };
  const checked = (await checkRun(guardRequest({ workspace, procedure }, warn))).procedure;
  if (checked.items || usesWorktrees(checked) || metered(checked).length > 0)
    throw new InputError(
      `${file} can't be a guard: a conversation has no items, no worktrees and no limits on tokens or usd`,
    );

  const installed = guardsOf(home, host.name).some((other) => other.installed) || !hasHooks(host);
  const { changed, notes } = await setHooks(host, flags);
  writeGuard(home, host.name, { workspace, procedure, installed });
  free(home, host, workspace);
  const what =
    file === undefined
      ? [until && `\`${until}\` passes`, (only ?? protect) && "its changes are allowed"]
      : [`${file} lets it`];
  const lines = [
    `${host.title} is guarded in ${workspace}. A turn that changes files ends only when ${what.filter(Boolean).join(" and ")}.`,
    ...(changed.length > 0
      ? [`Start ${host.title} anew, since Pawl's hooks are new in:`, ...changed.map((path) => `  ${path}`)]
      : []),
    ...notes,
    `To undo it: pawl guard ${host.name} --remove`,
  ];
  print(flags, { host: host.name, workspace, guarded: true, changed, notes }, lines.join("\n"));
}

async function remove(host: Host, flags: GuardFlags): Promise<void> {
  const { home } = connectAsPerson();
  const here = realpathSync(process.cwd());
  const found: Guard | undefined = guardOver(home, host.name, here);
  const workspace = found?.workspace ?? here;
  const last = found?.installed && guardsOf(home, host.name).length === 1;
  const { changed, notes } = last ? await setHooks(host, flags) : { changed: [], notes: [] };
  if (found) removeGuard(home, host.name, workspace);
  free(home, host, workspace);
  const headline = `${host.title} ${found ? "is no longer" : "was not"} guarded in ${workspace}.`;
  print(flags, { host: host.name, workspace, guarded: false, changed, notes }, [headline, ...notes].join("\n"));
}

/** A conversation that is open takes up the guard as it then is, with its next prompt. */
function free(home: string, host: Host, workspace: string): void {
  for (const path of bindingsOf(home, host.name)) {
    const binding = readBinding(path);
    if (binding?.guard && binding.workspace === workspace) removeBinding(path);
  }
}

function hasHooks(host: Host): boolean {
  return new JsonFile(join(settingsFolder(host, process.env), host.hookFile)).ourHooks().length > 0;
}
