import { renameSync, writeFileSync } from "node:fs";
import { codeOf } from "../protocol/errors.js";
import { WINDOWS } from "./programs.js";

const TRIES_MAX = 40;
const PAUSE_MS = 50;

/** Renames, and waits a little for a file that is in use. Windows refuses while a virus scanner or an editor reads it. */
export function renamePatiently(from: string, to: string, rename = renameSync, windows = WINDOWS): void {
  for (let tries = 1; ; tries++) {
    try {
      rename(from, to);
      return;
    } catch (error) {
      const inUse = windows && ["EPERM", "EACCES", "EBUSY"].includes(String(codeOf(error)));
      if (!inUse || tries === TRIES_MAX) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
    }
  }
}

/** Writes the whole file, or leaves what was there. `flush` makes that hold through a power cut too. */
export function writeWhole(
  path: string,
  text: string,
  options: { mode?: number; flush: boolean } = { flush: true },
): void {
  writeFileSync(`${path}.new`, text, options);
  renamePatiently(`${path}.new`, path);
}
