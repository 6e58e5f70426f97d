import { structuredPatch } from "diff";
import { layOut } from "../procedure/layout.js";
import { outlines } from "../procedure/outline.js";
import { InputError } from "../protocol/errors.js";
import type { Revision } from "../protocol/events.js";
import { stringify } from "../protocol/exact-json.js";
import type { FileDiff, ProcedureView, RunTotals } from "../protocol/page.js";
import type { Session } from "../runtime/session.js";
import { eventAt, firstRevision } from "../store/browse.js";
import { sha256 } from "../store/chain.js";
import type { Store } from "../store/store.js";

/** A run's procedure as the page shows it, and what each amendment changed. */

/** Comparing takes time with the square of this many changed lines. */
const EDITS_MAX = 500;

export function procedureView({ record, procedure, repository: { secrets } }: Session): ProcedureView {
  const { params } = record.definition;
  return {
    name: procedure.name,
    diagrams: outlines(procedure, (text) => secrets.hide(text)).map((outline) => layOut(outline, true)),
    files: filesOf(record.definition).map(([name, text]) => ({ name, text: secrets.hide(text), sha256: sha256(text) })),
    params: secrets.hide(params),
  };
}

/** From the revision before this one. */
export function amendmentView(store: Store, session: Session, totals: RunTotals, revision: number): FileDiff[] {
  const { record, repository } = session;
  const texts = (number: number): Map<string, string> => {
    const pinned = revisionOf(store, record.number, totals, number);
    const all = [...filesOf(pinned), ["Parameters", `${stringify(pinned.params, 2)}\n`] as const];
    return new Map(all.map(([name, text]) => [name, repository.secrets.hide(text)]));
  };
  const [before, after] = [texts(revision - 1), texts(revision)];
  return [...new Set([...after.keys(), ...before.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .map((path) => {
      const [from = "", to = ""] = [before.get(path), after.get(path)];
      const patch = structuredPatch(path, path, from, to, "", "", { context: 3, maxEditLength: EDITS_MAX });
      const hunks = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
        `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
        ...lines,
      ]);
      const kind = !before.has(path) ? "added" : after.has(path) ? "changed" : "deleted";
      return { path, kind, text: hunks?.join("\n") ?? "", ...(!hunks && { cut: true }) };
    });
}

/** `totals` has the place of each amendment in the log. */
export function revisionOf(store: Store, run: number, totals: RunTotals, number: number): Revision {
  const event = eventAt(store, totals.revisions.find((one) => one.revision === number)?.seq ?? 0)?.event;
  const amended = event?.type === "run_amended" ? event.definition : undefined;
  const pinned = number === 1 ? firstRevision(store, run) : amended;
  if (!pinned) throw new InputError(`this run has no revision ${number}`);
  return pinned;
}

function filesOf({ source }: Revision): Array<readonly [name: string, text: string]> {
  return [[source.name, source.text], ...Object.entries(source.includes)];
}
