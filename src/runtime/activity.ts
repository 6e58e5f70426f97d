import { posix, resolve } from "node:path";
import { isInside, normalizePath } from "../procedure/paths.js";
import { parseShell, whyNotAllowed } from "../procedure/shell/index.js";
import type { ActivityRow } from "../store/activity.js";
import type { Activity } from "../workspace/authorship.js";
import { diskSpelling } from "../workspace/files.js";
import { overlap } from "../workspace/queue.js";

/** The calls and commands in the log that may have changed files in `workspace`, as the item `key` of `run` sees them. */
export function activityOf(rows: readonly ActivityRow[], run: string, key: string, workspace: string): Activity[] {
  const root = normalizePath(workspace);
  const all: Activity[] = [];
  const open = new Map<string, Activity>();
  for (const row of rows) {
    const folder = row.run === run ? workspace : row.workspace;
    if (!overlap(folder, workspace)) continue;
    const name = JSON.stringify([row.run, row.item, row.call ?? row.command]);
    if (row.type !== "call_admitted" && row.type !== "work_asked") {
      Object.assign(open.get(name) ?? {}, { until: row.at });
      continue;
    }
    const effect = effectOf(row);
    if (!effect) continue;
    const paths = effect.paths
      .map((path) => normalizePath(diskSpelling(resolve(folder, path))))
      .flatMap((path) => (isInside(path, root) ? posix.relative(root, path) : []));
    const own = row.run === run && (row.item === key || row.item.startsWith(`${key}/`));
    const activity = { ...effect, paths, own, who: `item ${row.item} of run ${row.run}`, at: row.at };
    all.push(activity);
    open.set(name, activity);
  }
  return all;
}

function effectOf({ type, tool, path, command }: ActivityRow): Pick<Activity, "paths" | "command"> | undefined {
  if (tool === "edit") return { paths: typeof path === "string" ? [path] : [] };
  if (typeof command !== "string" || (tool !== "shell" && type !== "work_asked")) return undefined;
  const script = parseShell(command);
  const paths = [...script.writes, ...script.touches];
  // A command that only reads changes nothing but what it redirects into.
  const reads = !whyNotAllowed(script, ["readonly"]) && script.unknownWrites.length === 0;
  return reads ? (paths.length > 0 ? { paths } : undefined) : { paths, command };
}
