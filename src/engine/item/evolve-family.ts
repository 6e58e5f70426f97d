import type { ItemEvent } from "../../protocol/events.js";
import { type Json, own } from "../../protocol/json.js";
import { noteEdit } from "./evolve-files.js";
import { setCalls, setPeople } from "./evolve-parts.js";
import { pending } from "./phase.js";
import { type Child, type ChildGroup, type ItemState, keptKey, newItem } from "./state.js";

/** How parents and children change. */

type FamilyEvent = Extract<ItemEvent, { type: "child_created" | "delegated" | "picked" | `children_${string}` }>;

export function foldFamily(item: ItemState, event: FamilyEvent): void {
  const { childGroup } = item;
  if (event.type === "child_created") Object.assign(item, createChild(item, event));
  else if (event.type === "delegated") delegate(item, event);
  else if (childGroup) item.childGroup = { ...childGroup, ...changeTo(childGroup, event) };
  if (event.type === "children_over" && childGroup?.kind === "each") {
    const { state, visit, children } = childGroup;
    const done = children.filter(({ status }) => status === "done");
    const kept = Object.fromEntries(done.map(({ key, output }) => [keptKey(state, key), { visit, output }]));
    item.kept = { ...kept, ...item.kept };
  }
}

function delegate(item: ItemState, { kind, serial, children: planned }: FamilyEvent & { type: "delegated" }): void {
  const { state, visit } = item.position;
  const children = planned.map((child): Child => {
    const kept = kind === "each" ? own(item.kept, keptKey(state, child.key)) : undefined;
    return { ...child, status: kept ? "done" : "blocked", output: kept?.output ?? null, reason: null };
  });
  noteEdit(item);
  item.childGroup = { kind, state, visit, serial, children, over: false };
}

function changeTo(
  { children }: ChildGroup,
  event: Exclude<FamilyEvent, { type: "child_created" | "delegated" }>,
): Partial<ChildGroup> {
  const update = (keys: readonly string[], change: Partial<Child>): Partial<ChildGroup> => {
    const named = new Set(keys);
    return { children: children.map((child) => (named.has(child.key) ? { ...child, ...change } : child)) };
  };
  switch (event.type) {
    case "children_started":
      return update(event.keys, { status: "running" });
    case "children_ended": {
      const { keys, status, output, reason, measure, files, checks, leftOut } = event;
      return update(keys, { status, output, reason, measure, files, checks, leftOut });
    }
    case "children_over":
      return { over: true };
    case "picked":
      return { winner: event.key };
  }
}

/** A key that is planned again starts over. If it is the same piece of work, it keeps its history and its irreversible calls. */
function createChild(item: ItemState, { origin, data }: FamilyEvent & { type: "child_created" }): ItemState {
  const { key, lease, seq, attempt, stamp, lastAt, calls, position, history } = item;
  const child = newItem({ key, data }, pending(attempt === 0 ? "started" : "retry"));
  Object.assign(child, { origin, lease, seq, attempt, stamp, lastAt });
  setCalls(child, { open: calls.open, closed: calls.closed });
  setPeople(child, { asked: item.people.asked });
  if (attempt === 0) return child;
  child.failure = { reason: "it was planned again", final: false };
  if (origin.candidate || origin.state !== item.origin?.state) return child;
  setCalls(child, { slots: calls.slots });
  return { ...child, position, history };
}

const outcomes = new WeakMap<ChildGroup, { children: Json; winner?: Json }>();

/** What expressions see of a finished group of children. The winner comes first. */
export function outcomesOf(parent: string, childGroup: ChildGroup): { children: Json; winner?: Json } {
  const known = outcomes.get(childGroup);
  if (known) return known;
  const ordered = childGroup.children.toSorted(
    (a, b) => Number(b.key === childGroup.winner) - Number(a.key === childGroup.winner),
  );
  const children = ordered.map(({ key, status, output, reason }) => ({
    key: `${parent}/${key}`,
    status,
    output,
    reason,
  }));
  const result = {
    children,
    winner: childGroup.winner === null ? null : childGroup.winner === undefined ? undefined : children[0],
  };
  outcomes.set(childGroup, result);
  return result;
}
