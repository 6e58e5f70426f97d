import { clip, listed } from "../engine/messages/clip.js";
import { codeOf, messageOf } from "../protocol/errors.js";
import type { AttemptChanges, FileDiff } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import { editingCalls } from "../store/browse.js";
import type { Store } from "../store/store.js";
import { Peek } from "../workspace/peek.js";
import type { Difference } from "../workspace/snapshots.js";
import { type AttemptFiles, attemptFiles, layersOf } from "./attempt-files.js";
import { itemCommand } from "./terminal/remedies.js";

/** An attempt's file changes as the page and the report show them: bounded, masked, and with what is left out named. */

const FILES_MAX = 300;
const PATCH_BYTES_MAX = 8_000_000;
const FILE_TEXT_MAX = 40_000;
const TEXT_MAX = 300_000;

/** One diff is made at a time, so an inbox of many cards starts no crowd of processes. */
let last: Promise<unknown> = Promise.resolve();

export function changesView(store: Store, session: Session, key: string, attempt: number): Promise<AttemptChanges> {
  const view = last
    .then(() => read(store, session, key, attempt))
    .catch((error) => ({ attempt, parts: [], notes: [`The snapshots can't be read: ${messageOf(error)}`] }));
  last = view;
  return view.then((made) => session.repository.secrets.hideInRecord(made));
}

async function read(store: Store, session: Session, key: string, attempt: number): Promise<AttemptChanges> {
  const { record, repository, worktrees } = session;
  await repository.load(key);
  if (repository.item(key).erased) return { attempt, parts: [], notes: ["Its files have been erased."] };
  const unseen = async (after: number): Promise<string> => {
    const { paths, commands } = await editingCalls(store, record.number, key, attempt, after);
    const ran = commands > 0 && `ran ${commands} shell command${commands === 1 ? "" : "s"}`;
    return [paths.length > 0 && `edited ${listed(paths, 50)}`, ran].filter(Boolean).join(", and ");
  };
  const shown = async (peek: Peek): Promise<AttemptChanges | undefined> => {
    const files = await attemptFiles(store, session, peek, key, attempt);
    if (!files) return undefined;
    const parts = await partsOf(peek, files, (text) => repository.secrets.hide(text));
    const later = files.seenUpTo === undefined ? "" : await unseen(files.seenUpTo);
    const cut = parts.some(({ more, files }) => more > 0 || files.some((file) => file.cut));
    const whole = itemCommand("diff", key, record.id, ` --attempt ${attempt}`);
    const notes = [
      files.doubtful.length > 0 &&
        `Other work went on in the same folder, so some changes to ${listed(files.doubtful)} may not be this attempt's.`,
      files.mixed && "It shared its parent's worktree, so this may include what other tasks changed meanwhile.",
      later && `After Pawl last looked at the files, it ${later}. That is not shown here.`,
      cut && `Some of it is left out. ${whole} prints the whole patch.`,
    ];
    return { attempt, parts, notes: notes.filter((note) => typeof note === "string" && note !== "") as string[] };
  };
  const view = worktrees.hasSnapshots ? await Peek.with(worktrees, shown) : undefined;
  if (view) return view;
  const did = await unseen(0);
  const note = `It ${did}. Pawl has no snapshot to compare with, and keeps one at the top of a git repository, or with a changes check.`;
  return { attempt, parts: [], notes: did ? [note] : [] };
}

async function partsOf(
  peek: Peek,
  { changes, putBack, rolledBack }: AttemptFiles,
  hide: (text: string) => string,
): Promise<AttemptChanges["parts"]> {
  const all = [
    { why: "own" as const, changes },
    { why: "put_back" as const, changes: putBack },
    ...rolledBack.map((rollback) => ({ why: "rollback" as const, ...rollback })),
  ];
  const parts: AttemptChanges["parts"] = [];
  let room = TEXT_MAX;
  for (const { changes, ...part } of all.filter(({ changes }) => changes.length > 0)) {
    const files: FileDiff[] = [];
    for (const layer of layersOf(changes.slice(0, FILES_MAX))) {
      const hunks = await peek.hunks(layer, PATCH_BYTES_MAX).catch((error) => {
        if (codeOf(error) !== "output") throw error;
      });
      for (const change of layer) {
        // Masked first, since a cut could fall within a secret.
        const whole = room > 0 && hunks ? hide(hunks.get(change.path) ?? "") : undefined;
        const text = clip(whole ?? "", FILE_TEXT_MAX);
        room -= text.length;
        files.push({ path: change.path, kind: kindOf(change), text, ...(text !== whole && { cut: true }) });
      }
    }
    parts.push({ ...part, files, more: changes.length - files.length });
  }
  return parts;
}

function kindOf({ from, to }: Difference): FileDiff["kind"] {
  return from === null ? "added" : to === null ? "deleted" : "changed";
}
