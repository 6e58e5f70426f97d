import { InputError } from "../protocol/errors.js";
import type { Item } from "../protocol/items.js";
import { asText } from "../protocol/json.js";
import type { Intake, OperatorReply } from "../protocol/operator.js";
import { doneBefore } from "../runtime/done-before.js";
import type { Session } from "../runtime/session.js";
import type { Store } from "../store/store.js";

/** Items that join a run after it has begun. */

/** One add is one commit, during which no agent is answered. */
const ADD_MAX = 20_000;
const SAMPLE = 20;

export function intakeOf(store: Store, session: Session): Intake {
  const { items: { from: _, ...spec } = {}, columns } = session.procedure;
  const wanted = [...new Set(columns.map(({ name }) => name))];
  const required = wanted.filter((name) => !columns.some((column) => column.name === name && column.optional));
  return { run: session.record.id, spec: { ...spec, key: spec.key ?? keyColumn(store, session) }, wanted, required };
}

/** All of them or none. They are on the disk by the time this returns. */
export function addItems(store: Store, session: Session, items: readonly Item[], by: string): OperatorReply<"add"> {
  const { record, repository, run } = session;
  if (record.definition.guard)
    throw new InputError(`run ${record.id} guards a conversation, and its items are its turns`);
  const unknown = items.filter(({ key }) => !repository.has(key));
  const done = doneBefore(store, record.definition, record.definition.skipDone ? unknown.map(({ key }) => key) : []);
  const fresh = unknown.filter(({ key }) => !done.has(key));
  if (fresh.length > ADD_MAX)
    throw new InputError(
      `that is ${fresh.length} new items, and one add takes at most ${ADD_MAX}. Nothing was added. Split the file.`,
    );
  const before = repository.run.counts.total;
  run.execute({ type: "add", items: fresh, by });
  const added = repository.run.counts.total - before;
  return { added, known: items.length - added };
}

/** The column that names the run's first items, or its last once those are erased. New ones may have another order. */
function keyColumn(store: Store, { record, repository }: Session): string | undefined {
  const { total } = repository.run.counts;
  const size = Math.min(SAMPLE, total);
  for (const { key } of [0, total - size].flatMap((from) => store.results(record.number, from, size))) {
    const [column] = Object.entries(repository.item(key).data).find(([, value]) => asText(value) === key) ?? [];
    if (column !== undefined) return column;
  }
  return undefined;
}
