import { readFileSync } from "node:fs";
import type { Catalog } from "../lint/live.js";
import type { Item } from "../protocol/items.js";
import { shipped } from "../protocol/shipped.js";
import { BUILT_IN_TOOLS } from "../protocol/tools.js";

/** What the drafting agent is told. */

/** The pages of the manual that it needs. They ship with the package. */
const PAGES = ["procedures", "checks", "expressions", "payments", "scenarios"];

export interface Material {
  /** The written procedure. */
  sop: string;
  catalog: Catalog;
  /** The first item, if the batch is known. */
  sample?: Item;
}

export const TASK = `Turn the written procedure into a Pawl procedure.
1. Complete procedure.yaml. Keep its name, items and servers as they are: Pawl fills those in afterwards.
2. Give every rule a quote: the sentence of the written procedure that it enforces, word for word. Leave out what no check can see, and add no rule of your own.
3. Write procedure.test.yaml, so that every state is entered, every transition is taken, and every check both holds and fails.
4. End your turn. Pawl then runs its checker and the scenarios, and tells you what to mend.`;

export function instructionsFor({ sop, catalog, sample }: Material): string {
  const manual = PAGES.map((name) => readFileSync(shipped(`docs/${name}.md`), "utf8"));
  const tools = [...catalog].map(
    ([name, { description = "", inputSchema }]) => `- ${name}: ${description} ${JSON.stringify(inputSchema)}`,
  );
  const parts = {
    // The tables are padded for people.
    manual: manual
      .join("\n")
      .replace(/ {2,}\|/g, " |")
      .replace(/-{4,}/g, "---"),
    tools: [`The host's own: ${BUILT_IN_TOOLS.join(", ")}.`, ...tools].join("\n"),
    items: sample
      ? `Each item has these columns: ${Object.keys(sample.data).join(", ")}.`
      : "No list of items was given. If the work is done for each of many things, name the column under items.key.",
    written_procedure: sop,
  };
  return [
    "You write a procedure for another agent to follow. Don't carry out the written procedure yourself.",
    ...Object.entries(parts).map(([name, text]) => `<${name}>\n${text.trim()}\n</${name}>`),
  ].join("\n\n");
}
