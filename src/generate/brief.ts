import { readFileSync } from "node:fs";
import { clip } from "../engine/messages/clip.js";
import type { Catalog } from "../lint/live.js";
import { stringify } from "../protocol/exact-json.js";
import type { Item } from "../protocol/items.js";
import { shipped } from "../protocol/shipped.js";
import { BUILT_IN_TOOLS } from "../protocol/tools.js";
import type { Sample } from "./samples.js";

/** What the drafting agent is told. */

/** The pages of the manual that it needs. They ship with the package. */
const PAGES = ["procedures", "checks", "expressions", "payments", "scenarios"];

/** A procedure with its scenarios, since the manual shows only parts. */
const EXAMPLE = ["procedure.yaml", "procedure.test.yaml"];
const SHOWN_MAX = 3000;
const SAMPLED =
  "These are real calls. Read only fields that they have, with these types, and give results of this shape in the scenarios.";
const UNSAMPLED =
  "No tool was called, so the shape of its results is unknown. Read a field only if the tool's description or schema names it.";

export interface Material {
  /** The written procedure. */
  sop: string;
  catalog: Catalog;
  /** The first items, if the batch is known. */
  items: readonly Item[];
  samples: readonly Sample[];
}

export const TASK = `Turn the written procedure into a Pawl procedure.
1. Complete procedure.yaml. Keep its name, items and servers as they are: Pawl fills those in afterwards.
2. Give every rule a quote: the sentence of the written procedure that it enforces, word for word. Leave out what no check can see, and add no rule of your own.
3. Write procedure.test.yaml, so that every state is entered, every transition is taken, and every check both holds and fails.
4. End your turn. Pawl then runs its checker and the scenarios, and tells you what to mend.`;

export function instructionsFor({ sop, catalog, items, samples }: Material): string {
  const manual = PAGES.map((name) => readFileSync(shipped(`docs/${name}.md`), "utf8"));
  const tools = [...catalog].map(
    ([name, { description = "", inputSchema, outputSchema }]) =>
      `- ${name}: ${description} ${JSON.stringify(inputSchema)}${outputSchema ? ` It returns ${JSON.stringify(outputSchema)}` : ""}`,
  );
  const rows = samples.length > 0 ? items.map(({ data }) => `\n- ${clip(stringify(data), SHOWN_MAX)}`).join("") : "";
  const parts = {
    // The tables are padded for people.
    manual: manual
      .join("\n")
      .replace(/ {2,}\|/g, " |")
      .replace(/-{4,}/g, "---"),
    tools: [`The host's own: ${BUILT_IN_TOOLS.join(", ")}.`, ...tools].join("\n"),
    whole_example: EXAMPLE.map(
      (name) => `# ${name}\n${readFileSync(shipped(`examples/refund-review/${name}`), "utf8")}`,
    ).join("\n"),
    sample_results: samples.length > 0 ? [SAMPLED, ...samples.map(sampleLine)].join("\n") : UNSAMPLED,
    items: items[0]
      ? `Each item has these columns: ${Object.keys(items[0].data).join(", ")}. A table's cells are text, unless items.types says otherwise.${rows}`
      : "No list of items was given. If the work is done for each of many things, name the column under items.key.",
    written_procedure: sop,
  };
  return [
    "You write a procedure for another agent to follow. Don't carry out the written procedure yourself.",
    ...Object.entries(parts).map(([name, text]) => `<${name}>\n${text.trim()}\n</${name}>`),
  ].join("\n\n");
}

function sampleLine({ tool, args, result, error }: Sample): string {
  return `- ${tool} ${stringify(args)} ${error === undefined ? "gave" : "failed:"} ${clip(error ?? stringify(result), SHOWN_MAX)}`;
}
