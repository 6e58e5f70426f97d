import { Document, isCollection, visit } from "yaml";

export interface QuickFlags {
  items?: string;
  do: string;
  until?: string;
}

/** The procedure that `--items`, `--do` and `--until` stand for. */
export function quickProcedure({ items, do: task, until }: QuickFlags): string {
  const document = new Document({
    pawl: 1,
    name: /^\s*(\p{L}[\p{L}\d-]*)/u.exec(task)?.[1]?.toLowerCase() ?? "task",
    ...(items !== undefined && { items: { from: items } }),
    states: {
      work: {
        do: task,
        allow: ["*"],
        next: [{ on: "stop", to: "done", ...(until !== undefined && { require: [{ command: until }] }) }],
      },
      done: { end: "done" },
    },
  });
  visit(document, {
    Pair(_, { key, value }) {
      if (isCollection(value) && ["items", "allow", "done"].includes(String(key))) value.flow = true;
    },
  });
  return document.toString({ lineWidth: 0 });
}
