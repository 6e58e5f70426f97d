import { copyFileSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fields } from "./git.js";
import type { Snapshots } from "./snapshots.js";

/** The parts of the user's git configuration, and their refs, that Pawl's own repositories need. Each is a file in a run's folder. */

const PARTS = {
  /** What turns a blob into a file and back. */
  filters:
    /^(filter\.|lfs\.|core\.(autocrlf|eol|symlinks|filemode|ignorecase|precomposeunicode|attributesfile|longpaths)$)/,
  /** For the LFS objects that the user's checkout lacks. An agent's repository has no remote to push to. */
  fetching: /^(remote\..*\.(lfs)?url$|credential\.|http\.|url\.|core\.sshcommand$)/,
  identity: /^(user|author|committer)\.(name|email)$/,
};

export async function writeUserSettings(snapshots: Snapshots, common: string): Promise<void> {
  const { root, gitDir, asCommitted } = snapshots;
  const [settings, refs] = await Promise.all([
    snapshots.ask(["config", "--list", "-z"]),
    snapshots.ask(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"]),
  ]);
  const entries = fields(settings).map((entry) => /^([^\n]*)(?:\n(.*))?/s.exec(entry)?.slice(1) ?? []);
  // Large files go where the user's own commits would put them.
  if (!entries.some(([name]) => name === "lfs.storage")) entries.push(["lfs.storage", join(common, "lfs")]);
  for (const [part, names] of Object.entries(PARTS)) {
    const chosen = entries.filter(([name = ""]) => names.test(name) && (asCommitted || part === "identity"));
    const text = chosen.map(([name = "", value = "true"]) => setting(name, value)).join("");
    writeFileSync(join(root, `${part}.config`), text, { mode: 0o600 });
  }
  writeFileSync(refsFile(root), refs);
  const attributes = join(common, "info/attributes");
  if (asCommitted && existsSync(attributes)) copyFileSync(attributes, join(gitDir, "info/attributes"));
}

/** As git's `packed-refs` has them. */
export function refsFile(root: string): string {
  return join(root, "refs");
}

/** Configuration that includes some parts. `root` is the way from its own folder to the run's. */
export function including(root: string, parts: ReadonlyArray<keyof typeof PARTS>): string {
  return parts.map((part) => setting("include.path", `${root}${part}.config`)).join("");
}

function setting(name: string, value: string): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const [, section, subsection, key] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/.exec(name) ?? [];
  return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n\t${key} = ${quoted(value)}\n`;
}
