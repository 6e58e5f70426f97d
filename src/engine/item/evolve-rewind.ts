import { own } from "../../protocol/json.js";
import { setCalls, setFiles, setPeople } from "./evolve-parts.js";
import type { ItemState } from "./state.js";

/** How an item goes back: to the start for another attempt, or to an earlier state. */

export function startAttempt(item: ItemState, attempt: number, from?: string): void {
  const { files, failure, position, kept } = item;
  const { worktree } = files;
  const cut = from === undefined ? 0 : (own(position.entered, from) ?? 0);
  const checkpoint = from === undefined || failure?.keepFiles ? null : own(files.checkpoints, from);
  // Once merged, the attempt's own end is what the workspace has, so a new change is measured from there.
  const base = worktree && (item.origin?.candidate ? worktree.base : (worktree.tree ?? worktree.base));
  voidSince(item, cut);
  item.attempt = attempt;
  item.failure = null;
  if (cut === 0) item.position = { ...item.position, data: {} };
  // In a shared workspace the files of done children outlive the attempt. In a worktree they go with it.
  if (!worktree && cut === 0) item.kept = kept;
  setFiles(item, {
    snapshots: cut > 0 ? files.snapshots : {},
    seen: null,
    putBack: [],
    worktree: null,
    staging: null,
    seed: base && checkpoint?.tree ? { base, tree: checkpoint.tree, landed: checkpoint.landed } : null,
    edits: files.edits + 1,
    starting: true,
    setback: null,
  });
  item.usage = { ...item.usage, visits: {} };
  item.commands = { ...item.commands, lastDetail: null };
}

export function rollBack(item: ItemState, state: string): void {
  voidSince(item, own(item.files.checkpoints, state)?.visit ?? Infinity);
  // The item is still in the state that rolled back, and what it submitted is its own word, not evidence.
  const { position } = item;
  item.position = { ...position, entered: { ...position.entered, [position.state]: position.visit } };
  item.stamp++;
}

/** Forgets every approval, and what was learned at or after `cut`, except for what can't be undone. */
function voidSince(item: ItemState, cut: number): void {
  const { position, calls, commands, files, childGroup } = item;
  const keep = <T>(record: Readonly<Record<string, T>>, test: (value: T, key: string) => boolean): Record<string, T> =>
    Object.fromEntries(Object.entries(record).filter(([key, value]) => test(value, key)));
  const lists = Object.entries(position.calls).map(
    ([tool, list]) => [tool, list.filter(({ seq, irreversible }) => irreversible || seq < cut)] as const,
  );
  item.position = {
    ...position,
    calls: keep(Object.fromEntries(lists), (list) => list.length > 0),
    entered: keep(position.entered, (visit) => visit <= cut),
  };
  // A call that is still open belongs to what was undone.
  const open = Object.entries(calls.open).map(([key, call]) => [
    key,
    call.seq < cut ? call : { ...call, undone: true },
  ]);
  setCalls(item, { open: Object.fromEntries(open) });
  item.commands = { ...commands, ran: keep(commands.ran, (_, name) => (own(commands.runs, name)?.seq ?? 0) < cut) };
  setFiles(item, {
    checkpoints: keep(files.checkpoints, ({ visit }) => visit <= cut),
    exits: files.exits.filter(({ visit }) => visit < cut),
  });
  setPeople(item, { approved: [] });
  item.kept = keep(item.kept, ({ visit }) => visit < cut);
  item.childGroup = childGroup && childGroup.visit < cut ? childGroup : null;
}
