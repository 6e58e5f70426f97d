import { setTimeout as sleep } from "node:timers/promises";
import type { Operator } from "../client/operator.js";
import { readItems } from "../items/read.js";
import { columnFaults, NO_SOURCE } from "../load/prepare.js";
import { ProcedureError } from "../procedure/diagnostics.js";
import { compilePinned } from "../procedure/source.js";
import { InputError, messageOf } from "../protocol/errors.js";
import type { ItemsSpec } from "../protocol/items.js";
import type { RunDefinition } from "../protocol/operator.js";
import { person } from "./common.js";

/** `--poll`: reads a run's source of items again and again, and adds what is new. */

const PAGE = 1000;
/** A timer can't wait much longer. */
const WAIT_MAX_MS = 2 ** 31 - 1;

export async function poll(
  operator: Operator,
  run: string,
  seconds: number,
  signal: AbortSignal,
  say: (text: string) => void,
): Promise<void> {
  let problem: string | undefined;
  do {
    const before = problem;
    problem = await readAgain(operator, run, signal).then(() => undefined, messageOf);
    if (signal.aborted || problem === before) continue;
    say(
      problem
        ? `pawl: the items could not be read, and will be tried again: ${problem}`
        : "The items can be read again.",
    );
  } while (await sleep(Math.min(seconds * 1000, WAIT_MAX_MS), true, { signal }).catch(() => false));
}

export function sourceOf({ source, itemsFile, directory, workspace }: RunDefinition): {
  from: ItemsSpec["from"];
  baseDir: string;
} {
  const from = itemsFile ?? compilePinned(source).items?.from;
  if (from === undefined) throw new InputError(NO_SOURCE);
  return { from, baseDir: itemsFile === undefined ? directory : workspace };
}

async function readAgain(operator: Operator, run: string, signal: AbortSignal): Promise<void> {
  // An amendment may have changed the source, or how it is read.
  const definition = await operator.call("definition", { run });
  const { spec, wanted } = await operator.call("intake", { run });
  const { from, baseDir } = sourceOf(definition);
  const place = { baseDir, workspace: definition.workspace, env: process.env };
  const items = await readItems({ ...spec, from }, place, wanted, { mayBeEmpty: true });
  const faults = columnFaults(compilePinned(definition.source), items);
  if (faults.length > 0) throw new ProcedureError(faults);
  for (let at = 0; at < items.length && !signal.aborted; at += PAGE)
    await operator.call("add", { run, items: items.slice(at, at + PAGE), by: `${person()}, by --poll` });
}
