import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** What `pawl guard` has been asked to hold, in files that hooks read without the daemon. */

export interface Guard {
  workspace: string;
  procedure: { file: string } | { name: string; text: string };
  /** The host's hooks were installed for a guard, so they go with the last one. */
  installed: boolean;
}

/** It exists only while there is a guard, which is all that hook.sh looks at. */
export function guardsFolder(home: string): string {
  return join(home, "guards");
}

/** The guard of the nearest project that holds `folder`. */
export function guardOver(home: string, host: string, folder: string): Guard | undefined {
  const path = pathOf(home, host, folder);
  if (existsSync(path)) return JSON.parse(readFileSync(path, "utf8"));
  return dirname(folder) === folder ? undefined : guardOver(home, host, dirname(folder));
}

export function guardsOf(home: string, host: string): Guard[] {
  const folder = guardsFolder(home);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(`${host}-`)) : [];
  return names.map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
}

export function writeGuard(home: string, host: string, guard: Guard): void {
  mkdirSync(guardsFolder(home), { recursive: true, mode: 0o700 });
  writeFileSync(pathOf(home, host, guard.workspace), JSON.stringify(guard));
}

export function removeGuard(home: string, host: string, workspace: string): void {
  rmSync(pathOf(home, host, workspace));
  if (readdirSync(guardsFolder(home)).length === 0) rmdirSync(guardsFolder(home));
}

function pathOf(home: string, host: string, workspace: string): string {
  return join(guardsFolder(home), `${host}-${hash("sha256", workspace).slice(0, 16)}.json`);
}
