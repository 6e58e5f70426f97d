import type { ItemState } from "./state.js";

/** For the folds: each replaces one part of `evolve`'s copy of an item. */

export function setInState(item: ItemState, change: Partial<ItemState["inState"]>): void {
  item.inState = { ...item.inState, ...change };
}

export function setCalls(item: ItemState, change: Partial<ItemState["calls"]>): void {
  item.calls = { ...item.calls, ...change };
}

export function setFiles(item: ItemState, change: Partial<ItemState["files"]>): void {
  item.files = { ...item.files, ...change };
}

export function setPeople(item: ItemState, change: Partial<ItemState["people"]>): void {
  item.people = { ...item.people, ...change };
}
