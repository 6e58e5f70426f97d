import { fileURLToPath } from "node:url";
import { NODE_22, row, started } from "./support.js";

export default async function engine() {
  const { status, text } = started(NODE_22, ["--no-warnings", fileURLToPath(new URL("steps.js", import.meta.url))]);
  if (status !== 0) throw new Error(text);
  const { pawl, graph, early, late } = JSON.parse(text);
  return [
    row("LangGraph step / logged transition", graph, pawl, { least: 5 }),
    row("an item's 2,000th call / its 20th", late, early, { most: 1.5 }),
  ];
}
