import { Document, isCollection, visit } from "yaml";
import type { SourceFlags } from "../protocol/operator.js";

export interface QuickFlags {
  items?: string;
  do?: string;
  until?: string;
  only?: string[];
  protect?: string[];
}

/** A person's conversation may go on for as long as they like. */
const UNLIMITED = { calls: 1e9, repeats: 1e9, refusals: 1e9 };

/** The procedure that `--do`, `--until` and their companions stand for. With no `do`, it is that of `pawl guard`. */
export function quickProcedure(
  { items, do: task, until, only, protect }: QuickFlags,
  { commit, setup, key }: SourceFlags = {},
): string {
  const require = [
    ...(only || protect ? [{ changes: { only, protect } }] : []),
    ...(until === undefined ? [] : [{ command: until }]),
  ];
  // A template may span lines, and half of one is none.
  const subject = task?.trim().match(/^(?:\{\{.*?\}\}|[^\n])*/s)?.[0];
  const document = new Document({
    pawl: 1,
    name: task === undefined ? "guard" : (/^\s*(\p{L}[\p{L}\d-]*)/u.exec(task)?.[1]?.toLowerCase() ?? "task"),
    ...((items ?? key) !== undefined && { items: { from: items, key } }),
    ...(commit && { commit: { ...commit, message: commit.message ?? subject } }),
    setup,
    ...(task === undefined && { retries: 0, limits: { item: UNLIMITED } }),
    states: {
      work: { do: task, allow: ["*"], next: [{ on: "stop", to: "done", ...(require.length > 0 && { require }) }] },
      done: { end: "done" },
    },
  });
  visit(document, {
    Pair(_, { key, value }) {
      if (isCollection(value) && ["items", "allow", "done", "changes"].includes(String(key))) value.flow = true;
    },
  });
  return document.toString({ lineWidth: 0 });
}
