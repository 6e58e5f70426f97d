import { resolve } from "node:path";
import type { Operator } from "../client/operator.js";
import { readText } from "../load/prepare.js";
import { warn } from "./common.js";

/** A run follows the text that it pinned. Whoever has just edited the file expects otherwise. */
export async function warnIfEdited(operator: Operator, run: string): Promise<void> {
  if (operator.token) return;
  const { source, sources, directory } = await operator.call("definition", { run });
  const [file] = sources;
  if (file === undefined) return;
  const pinned = [[file, source.text] as const, ...Object.entries(source.includes)];
  const [edited] = pinned.flatMap(([path, text]) => {
    try {
      return readText(resolve(directory, path), path) === text ? [] : path;
    } catch {
      // A run needs no file once it has begun.
      return [];
    }
  });
  if (edited !== undefined)
    warn(`${edited} differs from the procedure that this run follows. To take up the change: pawl amend ${run}`);
}
