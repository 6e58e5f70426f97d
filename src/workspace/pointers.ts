import type { Dirent } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { parseJson } from "../protocol/json.js";
import { diskSpelling } from "./files.js";

/** Finding where a shared folder, such as node_modules or a virtual environment, leads back into the project. */

export interface Pointers {
  /** The real folder, and the paths in it that a worktree needs its own of: links, and files or folders to copy. */
  real: string;
  own: Set<string>;
  /** Installed copies of the project's own packages, with the folder that each was copied from. */
  copies: Map<string, string>;
  /** What can't be made to lead to a worktree, each with its fix. */
  problems: string[];
}

/** A folder of an unknown kind is searched for links in so many of its folders, from the top. */
const SEARCHED_MAX = 1000;
const SCRIPT_BYTES_MAX = 2_000_000;
const DEPENDENCIES = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

export function lies(path: string, folder: string): boolean {
  const inner = relative(folder, path);
  return !isAbsolute(inner) && inner.split(sep)[0] !== "..";
}

/** The file that a path leads to. A link that loops leads nowhere else. */
export function realOf(path: string): string {
  try {
    return diskSpelling(path);
  } catch {
    return path;
  }
}

export async function findPointers(workspace: string, link: string): Promise<Pointers> {
  const real = realOf(join(workspace, link));
  const found: Pointers = { real, own: new Set(), copies: new Map(), problems: [] };
  const names = (await entriesOf(real)).map(({ name }) => name);
  if (/^\.pnp\.c?js$/.test(basename(link)))
    found.problems.push(
      `${link} resolves packages in the workspace itself. Take it out of \`share\`, and run \`yarn install\` in an \`enter\` step`,
    );
  const leadsBack = (path: string): boolean => lies(realOf(path), workspace) && !lies(realOf(path), real);
  if (basename(link) === "node_modules") await searchPackages(found, workspace, link, leadsBack);
  else if (names.includes("pyvenv.cfg") || names.includes("conda-meta"))
    await searchPython(found, workspace, link, leadsBack);
  else if (!names.includes(".git")) await searchLinks(found, leadsBack);
  // Composer's autoloader finds the project from its own real path.
  if (names.includes("autoload.php") && names.includes("composer"))
    for (const name of ["autoload.php", "composer", "bin"].filter((each) => names.includes(each)))
      found.own.add(join(real, name));
  return found;
}

async function searchLinks({ real, own }: Pointers, leadsBack: (path: string) => boolean): Promise<void> {
  const folders = [real];
  for (const path of folders) {
    for (const entry of await entriesOf(path)) {
      const inner = join(path, entry.name);
      if (entry.isSymbolicLink() && leadsBack(inner)) own.add(inner);
      if (entry.isDirectory() && folders.length < SEARCHED_MAX) folders.push(inner);
    }
  }
}

async function searchPackages(
  found: Pointers,
  workspace: string,
  link: string,
  leadsBack: (path: string) => boolean,
): Promise<void> {
  const { real, own } = found;
  const installed = await packagesIn(real);
  const local = installed.filter(({ path, linked }) => linked && leadsBack(path));
  // A link into another node_modules has to be made again, but it leads to no code of the project.
  const names = new Set(
    local.filter(({ path }) => !relative(workspace, realOf(path)).includes("node_modules")).map(({ name }) => name),
  );
  for (const { path } of local) own.add(path);
  for (const name of await findCopies(found, workspace, dirname(link), leadsBack)) names.add(name);
  for (const { name } of await entriesOf(join(real, ".bin")))
    if (leadsBack(join(real, ".bin", name))) own.add(join(real, ".bin"));
  if (own.size === 0) return;
  // Node looks for a package's dependencies from its real path, so one that uses the project's code must be copied.
  const users = await Promise.all(
    installed.map(async (each) => ({ ...each, uses: each.linked ? {} : await dependenciesOf(each.path) })),
  );
  const affected = new Map<string, typeof users>();
  for (const user of users)
    for (const name of [user.name, ...Object.keys(user.uses)]) {
      if (!affected.has(name)) affected.set(name, []);
      affected.get(name)?.push(user);
    }
  const take = ({ name, path }: { name: string; path: string }): void => {
    own.add(path);
    names.add(name);
  };
  if (names.size > 0) users.filter((user) => local.some(({ path }) => path.startsWith(user.path + sep))).forEach(take);
  for (const name of names) affected.get(name)?.forEach(take);
  if ((await entriesOf(join(real, ".bin"))).length > 0) own.add(join(real, ".bin"));
}

/** Yarn and pnpm install a `file:` dependency as a copy, which would never have an attempt's edits. */
async function findCopies(
  found: Pointers,
  workspace: string,
  folder: string,
  leadsBack: (path: string) => boolean,
): Promise<string[]> {
  const names: string[] = [];
  for (const [name, version] of Object.entries(await dependenciesOf(join(workspace, folder)))) {
    if (typeof version !== "string" || !/^(file:|\.\.?\/)/.test(version)) continue;
    const [source, path] = [resolve(workspace, folder, version.replace(/^file:/, "")), join(found.real, name)];
    const present = (await entriesOf(source)).length > 0 && (await entriesOf(path)).length > 0;
    if (!present || !lies(source, workspace) || realOf(path) === realOf(source)) continue;
    const isolated = realOf(path) !== path || leadsBack(path);
    if (isolated && Object.keys(await dependenciesOf(source, ["dependencies"])).length > 0)
      found.problems.push(
        `${join(folder, "node_modules", name)} is a copy of ${relative(workspace, source)}. Depend on it with "link:" or "workspace:" in place of "file:"`,
      );
    found.copies.set(path, source);
    found.own.add(path);
    names.push(name);
  }
  return names;
}

/** Every package under a node_modules, with the nested ones and those in pnpm's store. */
async function packagesIn(folder: string, scope = ""): Promise<Array<{ name: string; path: string; linked: boolean }>> {
  const lists = (await entriesOf(folder)).map(async (entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink()) return [{ name: scope + entry.name, path, linked: true }];
    if (!entry.isDirectory()) return [];
    if (entry.name.startsWith("@")) return packagesIn(path, `${entry.name}/`);
    if (entry.name === ".pnpm" || entry.name === ".store") {
      const stores = (await entriesOf(path)).map(({ name }) =>
        name === "node_modules" ? name : join(name, "node_modules"),
      );
      return (await Promise.all(stores.map((store) => packagesIn(join(path, store))))).flat();
    }
    if (entry.name.startsWith(".")) return [];
    return [{ name: scope + entry.name, path, linked: false }, ...(await packagesIn(join(path, "node_modules")))];
  });
  return (await Promise.all(lists)).flat();
}

async function dependenciesOf(folder: string, kinds = DEPENDENCIES): Promise<Record<string, unknown>> {
  const manifest = parseJson(await textOf(join(folder, "package.json"))) as Record<string, unknown> | null | undefined;
  return Object.assign({}, ...kinds.map((kind) => manifest?.[kind]));
}

async function searchPython(
  found: Pointers,
  workspace: string,
  link: string,
  leadsBack: (path: string) => boolean,
): Promise<void> {
  const { real, own } = found;
  const versions = (await entriesOf(join(real, "lib"))).map(({ name }) => join("lib", name, "site-packages"));
  const metadata: string[] = [];
  for (const site of [...versions, join("Lib", "site-packages")].map((each) => join(real, each))) {
    for (const entry of await entriesOf(site)) {
      const path = join(site, entry.name);
      if (entry.isSymbolicLink() && leadsBack(path)) own.add(path);
      if (entry.name.endsWith(".dist-info")) metadata.push(path);
      if (!entry.isFile() || !/\.(pth|egg-link)$|^_.*\.py$/.test(entry.name)) continue;
      const text = await textOf(path);
      const lines = entry.name.endsWith(".py")
        ? []
        : text.split(/\r?\n/).filter((line) => line && !/^(#|import\s)/.test(line));
      const elsewhere = spellingsOf(real).reduce((rest, spelling) => rest.replaceAll(spelling, ""), text);
      if (
        !spellingsOf(workspace).some((spelling) => elsewhere.includes(spelling)) &&
        !lines.some((line) => leadsBack(resolve(site, line)))
      )
        continue;
      own.add(path);
      if (entry.name.endsWith("_editable_loader.py"))
        found.problems.push(
          `${join(link, relative(real, path))} loads the project from a build folder of the workspace. Take ${link} out of \`share\`, and install the project in an \`enter\` step`,
        );
    }
  }
  if (own.size === 0) return;
  // An installer that runs in the worktree replaces the project's metadata, and must not reach the user's.
  for (const path of metadata)
    if (/"editable":\s*true/.test(await textOf(join(path, "direct_url.json")))) own.add(path);
  for (const scripts of ["bin", "Scripts"].map((name) => join(real, name))) {
    for (const entry of (await entriesOf(scripts)).filter((each) => each.isFile())) {
      const text = await textOf(join(scripts, entry.name));
      const names = [real, workspace].flatMap(spellingsOf).some((spelling) => text.includes(spelling));
      if (names && (!text.includes("\0") || entry.name.endsWith(".exe"))) own.add(join(scripts, entry.name));
    }
  }
}

/** A path as a script may write it: plainly, or in a string with its backslashes doubled. */
export function spellingsOf(path: string): [string, string] {
  return [path, path.replaceAll("\\", "\\\\")];
}

export function entriesOf(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch(() => []);
}

/** Empty if it can't be read, or is too large to be a script. */
function textOf(path: string): Promise<string> {
  return stat(path)
    .then(({ size }) => (size > SCRIPT_BYTES_MAX ? "" : readFile(path, "utf8")))
    .catch(() => "");
}
