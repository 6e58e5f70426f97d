import type { Dirent } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { groupBy, parseJson } from "../protocol/json.js";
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

/** A search of the shared path `link`, with what it has found so far. */
interface Search extends Pointers {
  workspace: string;
  link: string;
  leadsBack(path: string): boolean;
}

type Package = { name: string; path: string; linked: boolean };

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
  const leadsBack = (path: string): boolean => lies(realOf(path), workspace) && !lies(realOf(path), real);
  const search: Search = { workspace, link, leadsBack, real, own: new Set(), copies: new Map(), problems: [] };
  const names = (await entriesOf(real)).map(({ name }) => name);
  if (/^\.pnp\.c?js$/.test(basename(link)))
    search.problems.push(
      `${link} resolves packages in the workspace itself. Take it out of \`share\`, and run \`yarn install\` in an \`enter\` step`,
    );
  if (basename(link) === "node_modules") await searchPackages(search);
  else if (names.includes("pyvenv.cfg") || names.includes("conda-meta")) await searchPython(search);
  else if (!names.includes(".git")) await searchLinks(search);
  // Composer's autoloader finds the project from its own real path.
  if (names.includes("autoload.php") && names.includes("composer"))
    for (const name of ["autoload.php", "composer", "bin"].filter((each) => names.includes(each)))
      search.own.add(join(real, name));
  return search;
}

async function searchLinks({ real, own, leadsBack }: Search): Promise<void> {
  const folders = [real];
  for (const path of folders) {
    for (const entry of await entriesOf(path)) {
      const inner = join(path, entry.name);
      if (entry.isSymbolicLink() && leadsBack(inner)) own.add(inner);
      if (entry.isDirectory() && folders.length < SEARCHED_MAX) folders.push(inner);
    }
  }
}

async function searchPackages(search: Search): Promise<void> {
  const { workspace, real, own, leadsBack } = search;
  const installed = await packagesIn(real);
  const local = installed.filter(({ path, linked }) => linked && leadsBack(path));
  // A link into another node_modules has to be made again, but it leads to no code of the project.
  const names = new Set(
    local.filter(({ path }) => !relative(workspace, realOf(path)).includes("node_modules")).map(({ name }) => name),
  );
  for (const { path } of local) own.add(path);
  for (const name of await findCopies(search)) names.add(name);
  const bin = join(real, ".bin");
  const programs = await entriesOf(bin);
  if (own.size === 0 && !programs.some(({ name }) => leadsBack(join(bin, name)))) return;
  if (programs.length > 0) own.add(bin);
  // Node looks for a package's dependencies from its real path, so one that uses the project's code must be copied.
  const affected = await affectedByName(installed);
  const take = ({ name, path }: Package): void => {
    own.add(path);
    names.add(name);
  };
  if (names.size > 0)
    installed.filter((user) => local.some(({ path }) => path.startsWith(user.path + sep))).forEach(take);
  for (const name of names) for (const { user } of affected.get(name) ?? []) take(user);
}

/** By a package's name: the packages that have that name, or depend on it. */
async function affectedByName(installed: readonly Package[]): Promise<Map<string, Array<{ user: Package }>>> {
  const uses = installed.map(async (user) => {
    const dependencies = user.linked ? {} : await dependenciesOf(user.path);
    return [user.name, ...Object.keys(dependencies)].map((name) => ({ name, user }));
  });
  return groupBy((await Promise.all(uses)).flat(), ({ name }) => name);
}

/** Yarn and pnpm install a `file:` dependency as a copy, which would never have an attempt's edits. */
async function findCopies({ workspace, link, real, own, copies, problems, leadsBack }: Search): Promise<string[]> {
  const folder = dirname(link);
  const names: string[] = [];
  for (const [name, version] of Object.entries(await dependenciesOf(join(workspace, folder)))) {
    if (typeof version !== "string" || !/^(file:|\.\.?\/)/.test(version)) continue;
    const [source, path] = [resolve(workspace, folder, version.replace(/^file:/, "")), join(real, name)];
    const present = (await entriesOf(source)).length > 0 && (await entriesOf(path)).length > 0;
    if (!present || !lies(source, workspace) || realOf(path) === realOf(source)) continue;
    const isolated = realOf(path) !== path || leadsBack(path);
    if (isolated && Object.keys(await dependenciesOf(source, ["dependencies"])).length > 0)
      problems.push(
        `${join(folder, "node_modules", name)} is a copy of ${relative(workspace, source)}. Depend on it with "link:" or "workspace:" in place of "file:"`,
      );
    copies.set(path, source);
    own.add(path);
    names.push(name);
  }
  return names;
}

/** Every package under a node_modules, with the nested ones and those in pnpm's store. */
async function packagesIn(folder: string, scope = ""): Promise<Package[]> {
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

async function searchPython(search: Search): Promise<void> {
  const { link, real, own, problems, leadsBack } = search;
  const versions = (await entriesOf(join(real, "lib"))).map(({ name }) => join("lib", name, "site-packages"));
  const metadata: string[] = [];
  for (const site of [...versions, join("Lib", "site-packages")].map((each) => join(real, each))) {
    for (const entry of await entriesOf(site)) {
      const path = join(site, entry.name);
      if (entry.isSymbolicLink() && leadsBack(path)) own.add(path);
      if (entry.name.endsWith(".dist-info")) metadata.push(path);
      if (!entry.isFile() || !(await loadsProject(search, path))) continue;
      own.add(path);
      if (entry.name.endsWith("_editable_loader.py"))
        problems.push(
          `${join(link, relative(real, path))} loads the project from a build folder of the workspace. Take ${link} out of \`share\`, and install the project in an \`enter\` step`,
        );
    }
  }
  if (own.size === 0) return;
  // An installer that runs in the worktree replaces the project's metadata, and must not reach the user's.
  for (const path of metadata)
    if (/"editable":\s*true/.test(await textOf(join(path, "direct_url.json")))) own.add(path);
  await searchScripts(search);
}

/** Whether a file in site-packages is one by which an editable install puts the project on Python's path. */
async function loadsProject({ workspace, real, leadsBack }: Search, path: string): Promise<boolean> {
  if (!/\.(pth|egg-link)$|^_.*\.py$/.test(basename(path))) return false;
  const text = await textOf(path);
  const elsewhere = spellingsOf(real).reduce((rest, spelling) => rest.replaceAll(spelling, ""), text);
  if (spellingsOf(workspace).some((spelling) => elsewhere.includes(spelling))) return true;
  const lines = path.endsWith(".py") ? [] : text.split(/\r?\n/).filter((line) => line && !/^(#|import\s)/.test(line));
  return lines.some((line) => leadsBack(resolve(dirname(path), line)));
}

/** The programs of a virtual environment that name it, or the workspace, by its path. */
async function searchScripts({ workspace, real, own }: Search): Promise<void> {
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
