import { expiryOf, stillNeeds } from "../engine/item/approvers.js";
import { callKey, type ItemState, waitId } from "../engine/item/state.js";
import type { Action } from "../protocol/events.js";
import type { InboxEntry, Pending } from "../protocol/operator.js";
import type { Secrets } from "../secrets/secrets.js";
import type { RunRecord } from "../store/store.js";

/** What an item waits for, as a person is shown it. */
export function inboxEntry(record: RunRecord, secrets: Secrets, item: ItemState): InboxEntry | undefined {
  const { key, wait } = item;
  const { asked } = item.people;
  const id = waitId(record.id, item);
  if (!wait || !asked || id === undefined) return undefined;
  const { text, action } = secrets.hideInRecord({ text: wait.text, action: actionOf(item) });
  const { workspace } = record.definition;
  return {
    id,
    run: record.id,
    key,
    kind: wait.kind,
    text,
    action,
    workspace,
    number: asked.number,
    approval: pendingOf(item),
  };
}

export function pendingOf(item: ItemState): Pending | undefined {
  if (item.wait?.kind !== "approval" || !item.wait.terms) return undefined;
  return { needs: stillNeeds(item), approvedBy: item.people.votes.map(({ by }) => by), expires: expiryOf(item) };
}

export function actionOf({ wait, calls: { open } }: ItemState): Action | null {
  if (wait?.kind === "approval") return wait.action;
  const call =
    wait?.kind === "unknown" ? open[callKey(wait.call)] : wait?.kind === "question" ? wait.repeat?.call : undefined;
  return call ? { tool: call.tool, args: call.args } : null;
}
