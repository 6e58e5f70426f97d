import { groupBy } from "../protocol/json.js";
import { type Difference, type Head, isAmong } from "./snapshots.js";
import type { Mark } from "./trail.js";
import type { Landed } from "./writer.js";

/** Whose each change in a shared workspace is. A change is the item's own unless something shows otherwise. */

/** A call or a command that may have changed files in the workspace. */
export interface Activity {
  /** It was made for the item or one of its children. */
  own: boolean;
  /** Who made it, for a refusal. */
  who: string;
  at: number;
  /** When its result came, if one did. */
  until?: number;
  /** The files and folders that it names, from the workspace. */
  paths: string[];
  /** Set for a shell command, which can change files that it doesn't name. */
  command?: string;
}

/** The time between two marks. */
export interface Span {
  from: Mark;
  to: Mark;
  changes: Difference[];
}

/** Thrown when a rollback would undo, or might undo, what is not the item's. */
export class NotOwn extends Error {}

/** A file system's clock runs up to a tick behind. */
const TICK_MS = 10;
/** A host may report an edit a moment before it reaches the disk. */
const REPORTED_EARLY_MS = 1000;

/** Others' changes over the spans, in order. `isOwn` tells whether an item's key is that of the item or of a child. */
export function othersChanges(
  spans: readonly Span[],
  landed: readonly Landed[],
  activity: readonly Activity[],
  isOwn: (key?: string) => boolean,
): Difference[] {
  return spans.flatMap((span) => {
    const { from, to } = span;
    const calls = activity.filter(
      ({ at, until = Infinity, own }) =>
        at <= to.at && (at >= from.at || (!own && until >= from.at && until !== Infinity)),
    );
    const writes = writesByPath(landed.filter(({ at }) => at > from.at && at <= to.at));
    const others: Difference[] = [];
    const changed = new Map(span.changes.map((change) => [change.path, change]));
    for (const path of new Set([...changed.keys(), ...writes.keys()])) {
      const steps = writes.get(path) ?? [];
      const whole = changed.get(path);
      let version = whole ? whole.from : (steps[0]?.change.from ?? null);
      const last = whole ? whole.to : version;
      const between = (next: string | null, time?: number, before = Infinity): void => {
        if (next === version) return;
        const earlier = calls.filter(({ at }) => at <= before);
        if (from.stopped || !isItems(path, time, next === null, to, earlier))
          others.push({ path, from: version, to: next });
      };
      // A write of an ignored file is in no snapshot.
      for (const { key, at, change } of whole ? steps : []) {
        between(change.from, undefined, at);
        if (!isOwn(key)) others.push(change);
        version = change.to;
      }
      between(last, to.times?.[path]);
    }
    refuseMovedHead(span, spans, calls);
    return others;
  });
}

function writesByPath(landed: readonly Landed[]): Map<string, Array<Landed & { change: Difference }>> {
  const writes = landed.flatMap((write) => write.changes.map((change) => ({ ...write, change })));
  return groupBy(writes, ({ change }) => change.path);
}

/** For a change in a span that began with the item at work. `time` is when the file, or if it is `gone` its folder, last changed. */
function isItems(
  path: string,
  time: number | undefined,
  gone: boolean,
  { stopped }: Mark,
  calls: readonly Activity[],
): boolean {
  const naming = calls.filter((call) => names(call, path));
  const commands = calls.filter(({ command }) => command !== undefined);
  const mine = naming.filter(({ own }) => own);
  const couldBeMine = mine.length > 0 || commands.some(({ own }) => own);
  if (stopped && time !== undefined && time > stopped.at + (couldBeMine ? 1 : -TICK_MS)) {
    // The mark was made some time after the work had stopped, and the file changed in between.
    const unreported = ({ own, until }: Activity): boolean => own && until === undefined;
    if (mine.length > 0 && (gone || mine.some(unreported) || (stopped.lost && time < stopped.at + REPORTED_EARLY_MS)))
      return true;
    if (mine.length > 0) throw new NotOwn(`${path} was changed by the item, and again while nobody was working on it`);
    if (commands.some((call) => unreported(call) || (call.own && gone)))
      throw new NotOwn(
        `${path} changed after the item's agent was last heard from, and one of its commands may have done that`,
      );
    return false;
  }
  const begun = calls.filter(({ at }) => time === undefined || gone || at <= time + TICK_MS);
  const running = commands.filter(
    (call) =>
      begun.includes(call) &&
      (time === undefined || gone || call === begun.at(-1) || (call.until ?? 0) > time + TICK_MS),
  );
  const suspects = [...naming, ...(gone && naming.length > 0 ? [] : running)];
  const other = suspects.find(({ own }) => !own);
  if (other && suspects.some(({ own }) => own))
    throw new NotOwn(`${other.who} worked in the same folder meanwhile, and the changes to ${path} may be either's`);
  return !other;
}

function names({ paths }: Activity, path: string): boolean {
  return isAmong(path, paths);
}

/** The item's own commits and checkouts are no obstacle. After the user's, the checkpoint is of files that they have left. */
function refuseMovedHead({ from, to, changes }: Span, spans: readonly Span[], calls: readonly Activity[]): void {
  const [first, last] = [spans[0]?.from.head, spans.at(-1)?.to.head];
  if (!from.head || !to.head || sameHead(from.head, to.head) || (first && last && sameHead(first, last))) return;
  const own = calls.filter((call) => call.own);
  const commands = own.flatMap(({ command }) => command ?? []);
  const usedGit = commands.some((command) =>
    /\bgit\b.*\b(checkout|switch|commit|reset|rebase|merge|pull)\b/s.test(command),
  );
  const switched = from.head.branch !== to.head.branch;
  // A commit that changed no file that the item had not is harmless, whoever made it.
  const harmless = commands.length > 0 || changes.every(({ path }) => own.some((call) => names(call, path)));
  if (!from.stopped && (usedGit || (!switched && !to.stopped?.lost && harmless))) return;
  const [was, is] = [from.head, to.head].map(({ branch, commit }) =>
    switched && branch !== "HEAD" ? `branch "${branch}"` : `commit ${commit.slice(0, 10) || "(none)"}`,
  );
  throw new NotOwn(`the repository's HEAD has moved from ${was} to ${is} since the checkpoint`);
}

function sameHead(a: Head, b: Head): boolean {
  return a.branch === b.branch && a.commit === b.commit;
}
