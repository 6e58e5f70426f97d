import { BUILT_IN_TOOLS } from "../protocol/tools.js";
import { family, statesOf } from "./family.js";
import type { Procedure } from "./model.js";
import { bareName } from "./tools.js";

/** The names that agents and the log must be able to spell out. `catalog` is the full names of the servers' tools. */
export function namesIn(root: Procedure, catalog: readonly string[] = []): Record<"state" | "on" | "tool", string[]> {
  const members = family(root);
  const states = statesOf(members);
  const patterns = [...states.flatMap(({ allow }) => allow), ...members.flatMap(({ contracts }) => contracts)];
  const tools = [...catalog, ...patterns.map(({ tool }) => tool.text), ...BUILT_IN_TOOLS];
  return {
    state: states.map(({ name }) => name),
    on: states.flatMap(({ next }) => next.flatMap(({ on }) => on ?? [])),
    tool: [...new Set([...tools, ...tools.map(bareName)])],
  };
}
