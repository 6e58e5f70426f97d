import type { Landing } from "../engine/jobs.js";
import type { Undone } from "../protocol/events.js";
import { makeFolder } from "./apply.js";
import { type Activity, NotOwn, othersChanges, type Span } from "./authorship.js";
import { type Copy, inverse } from "./copies.js";
import { digest } from "./layout.js";
import { planRollback, undoneBy } from "./rollback.js";
import type { Difference } from "./snapshots.js";
import type { Mark } from "./trail.js";
import type { Worktrees } from "./worktrees.js";

export interface Rollback {
  /** The same rollback is never made twice. */
  id: string;
  key: string;
  folder: string | null;
  state: string;
  tree: string;
  /** In a worktree: the work that rebases have brought in since the checkpoint. */
  landed?: readonly Landing[];
  /** In the workspace: the calls that were made there since the checkpoint, by any run. */
  activity?(): Activity[];
}

/** Takes back an item's own changes since a checkpoint, or throws and changes nothing. `now` is the folder's snapshot. */
export async function rollBack(
  worktrees: Worktrees,
  rollback: Rollback,
  now: string,
): Promise<{ undone: Undone; kept: Copy[] }> {
  const { snapshots, layout, writer, trails, copies } = worktrees;
  const { key, state, tree } = rollback;
  const id = `rollback-${digest(JSON.stringify([key, rollback.id])).slice(0, 8)}`;
  const made = (): Copy[] => copies.all().filter((copy) => copy.id.startsWith(id));
  const receipt = layout.receipt(id);
  if (receipt !== undefined) return { undone: JSON.parse(receipt), kept: made() };

  const folder = layout.folder(rollback.folder);
  const all = trails.read(key);
  const first = all.findLastIndex((mark) => mark.tree === tree && mark.checkpoint?.state === state);
  const marks = first < 0 ? [] : all.slice(first);
  const others: Difference[] = rollback.folder === null ? await changesOfOthers(worktrees, rollback, marks) : [];
  for (const landing of rollback.landed ?? [])
    others.push(...(await snapshots.differences(folder, landing.base, landing.tree)));
  const checkpoint = marks[0]?.checkpoint;
  const plan = await planRollback(snapshots, folder, {
    now,
    tree,
    checkpoint,
    others,
    deleted: deletedMeanwhile(marks),
  });
  const undone = undoneBy(plan);
  const keep = (): void => {
    copies.keep({ id: `${id}-ignored`, key, why: "ignored", changes: plan.differing });
    copies.keep({ id, key, why: "rollback", changes: inverse(folder, plan.changes) });
  };
  const edited = await writer.write(
    { id, receipt: JSON.stringify(undone), into: rollback.folder, key, changes: plan.changes },
    keep,
  );
  if (edited.length > 0) throw new NotOwn(`${edited.join(", ")} changed while the rollback was being prepared`);
  await snapshots.note(folder, plan.unlisted);
  for (const path of checkpoint?.empty ?? []) {
    try {
      makeFolder(folder.path, path);
    } catch {
      // A file that somebody else has put there stays.
    }
  }
  return { undone, kept: made() };
}

/** The ignored files that went while nobody was working on the item. */
function deletedMeanwhile(marks: readonly Mark[]): Set<string> {
  const lists = marks.map(({ missing = [] }, i) => {
    const before = marks[i - 1];
    return before?.stopped ? missing.filter((path) => !before.missing?.includes(path)) : [];
  });
  return new Set(lists.flat());
}

async function changesOfOthers(
  { snapshots, layout, writer }: Worktrees,
  { key, activity }: Rollback,
  marks: readonly Mark[],
): Promise<Difference[]> {
  const spans: Span[] = [];
  for (const [i, to] of marks.entries()) {
    const from = marks[i - 1];
    if (from) spans.push({ from, to, changes: await snapshots.differences(layout.folder(null), from.tree, to.tree) });
  }
  const landed = await writer.landedSince(marks[0]?.at ?? Infinity);
  return othersChanges(
    spans,
    landed,
    activity?.() ?? [],
    (other) => other === key || Boolean(other?.startsWith(`${key}/`)),
  );
}
