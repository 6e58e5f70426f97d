import type { ItemEvent } from "../../protocol/events.js";
import { type Json, own } from "../../protocol/json.js";
import { edited } from "./evolve-files.js";
import { type Child, type ChildGroup, type ItemState, keptKey, newItem } from "./state.js";

/** How parents and children change. */

type FamilyEvent = Extract<ItemEvent, { type: "child_created" | "delegated" | "picked" | `children_${string}` }>;

export function evolveFamily(item: ItemState, event: FamilyEvent): ItemState {
  if (event.type === "child_created") return createChild(item, event);
  const { state, visit } = item.position;
  if (event.type === "delegated") {
    const { kind, serial } = event;
    const children = event.children.map((child): Child => {
      const kept = kind === "each" ? own(item.kept, keptKey(state, child.key)) : undefined;
      return { ...child, status: kept ? "done" : "blocked", output: kept?.output ?? null, reason: null };
    });
    return { ...edited(item), holder: null, childGroup: { kind, state, visit, serial, children, over: false } };
  }
  const { childGroup } = item;
  if (!childGroup) return item;
  const update = (keys: readonly string[], change: Partial<Child>): ChildGroup => {
    const named = new Set(keys);
    return {
      ...childGroup,
      children: childGroup.children.map((child) => (named.has(child.key) ? { ...child, ...change } : child)),
    };
  };
  switch (event.type) {
    case "children_started":
      return { ...item, childGroup: update(event.keys, { status: "running" }) };
    case "children_ended": {
      const { keys, status, output, reason, measure, files, checks, leftOut } = event;
      return { ...item, childGroup: update(keys, { status, output, reason, measure, files, checks, leftOut }) };
    }
    case "children_over": {
      const done = childGroup.kind === "each" ? childGroup.children.filter(({ status }) => status === "done") : [];
      const kept = Object.fromEntries(
        done.map(({ key, output }) => [keptKey(childGroup.state, key), { visit: childGroup.visit, output }]),
      );
      return {
        ...item,
        status: item.status === "active" ? "pending" : item.status,
        childGroup: { ...childGroup, over: true },
        kept: { ...kept, ...item.kept },
      };
    }
    case "picked":
      return { ...item, childGroup: { ...childGroup, winner: event.key } };
  }
}

/** A key that is planned again starts over. If it is the same piece of work, it keeps its history and its irreversible calls. */
function createChild(item: ItemState, { origin, data }: FamilyEvent & { type: "child_created" }): ItemState {
  const { key, lease, seq, attempt, stamp, open, closed, asked, lastAt } = item;
  const reborn = { ...newItem({ key, data }), origin, lease, seq, attempt, stamp, open, closed, asked, lastAt };
  if (attempt === 0) return reborn;
  const failure = { reason: "it was planned again", final: false };
  const same = !origin.candidate && origin.state === item.origin?.state;
  return same
    ? { ...reborn, failure, position: item.position, slots: item.slots, history: item.history }
    : { ...reborn, failure };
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
