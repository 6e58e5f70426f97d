import { InputError } from "../protocol/errors.js";
import type { LogEntry } from "../protocol/operator.js";
import type { Session } from "../runtime/session.js";
import { patchOf } from "../workspace/changes.js";
import type { Difference } from "../workspace/snapshots.js";

/** What the log says of an attempt's files. */
interface AttemptFiles {
  /** Its worktree, if it had one, and whether that was merged or committed. */
  id?: string;
  closed: boolean;
  base?: string;
  tree?: string;
  putBack: Array<{ base: string; tree: string; paths: string[] }>;
}

/** Of the last worktree in `log`, or in a shared folder from its first snapshot to its last. */
export function filesIn(log: readonly LogEntry[]): AttemptFiles {
  let files: AttemptFiles = { closed: false, putBack: [] };
  let staging = false;
  for (const { event } of log) {
    if (event.type === "worktree_opened" && event.staging) staging = true;
    else if (event.type === "staging_closed" || event.type === "attempt_started") staging = false;
    else if (staging) continue;
    else if (event.type === "worktree_opened") files = { id: event.id, base: event.base, closed: false, putBack: [] };
    else if (event.type === "worktree_rebased") Object.assign(files, { base: event.base, tree: undefined });
    else if (event.type === "commit_queued") Object.assign(files, { base: event.base, tree: event.tree });
    else if (event.type === "files_put_back") files.putBack.push({ ...event, base: files.base ?? event.tree });
    else if (
      /^(checkpoint_taken|baseline_taken|files_seen|files_left|worktree_closed)$/.test(event.type) &&
      "tree" in event
    ) {
      files.tree = event.tree ?? files.tree;
      files.base ??= files.tree;
      files.closed = event.type === "worktree_closed";
    }
  }
  return files;
}

/** For `pawl diff`. An attempt that was not merged is shown with the files that Pawl put back, as the agent had left them. */
export async function attemptPatch(
  { repository, worktrees }: Session,
  key: string,
  log: readonly LogEntry[],
  wanted?: number,
): Promise<{ attempt: number; patch: string }> {
  const item = repository.item(key);
  const attempt = wanted ?? item.attempt;
  if (attempt === 0) throw new InputError(`${key} has not started`);
  if (attempt > item.attempt)
    throw new InputError(`${key} has had ${item.attempt} attempt${item.attempt === 1 ? "" : "s"}`);
  const starts = (number: number): number =>
    log.findIndex(({ event }) => event.type === "attempt_started" && event.attempt === number);
  const until = attempt < item.attempt ? starts(attempt + 1) : log.length;
  const own = filesIn(log.slice(starts(attempt), until));
  // In a shared folder, an attempt begins with what the earlier ones left.
  const base = own.id ? own.base : (filesIn(log.slice(0, starts(attempt))).tree ?? own.base);
  if (base === undefined)
    throw new InputError(
      `Pawl has no snapshot from before attempt ${attempt} of ${key}. It keeps one with commit, workspace: isolated or a changes check.`,
    );
  const { snapshots, layout, copies } = worktrees;
  const folder = layout.folder(null);
  const patch = await worktrees.inTurn(async () => {
    await snapshots.prepare();
    const live = own.id !== undefined && !own.closed && layout.worktrees().includes(own.id);
    const tree = live ? await worktrees.take(own.id ?? null) : own.tree;
    const swept = own.id !== undefined && !own.closed && !live;
    const changes: Difference[] = swept
      ? [...(copies.all().find(({ id }) => id === own.id)?.changes ?? [])]
      : await snapshots.differences(folder, base, tree ?? base);
    const merged = own.closed || (attempt === item.attempt && item.status === "done");
    for (const back of merged ? [] : own.putBack.toReversed()) {
      const undone = await snapshots.differences(folder, back.base, back.tree);
      const known = new Set(changes.map(({ path }) => path));
      changes.push(...undone.filter(({ path }) => back.paths.includes(path) && !known.has(path)));
    }
    return patchOf(snapshots, folder, changes);
  });
  return { attempt, patch };
}
