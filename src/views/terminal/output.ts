import { accessSync, constants, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { renamePatiently } from "../../process/rename.js";
import { InputError, messageOf } from "../../protocol/errors.js";

/** Throws if the file that `flag` names could not be written, before any long work is done for it. */
export function checkWritable(flag: string, path: string): void {
  try {
    accessSync(dirname(path), constants.W_OK);
    if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error("it is a folder");
  } catch (error) {
    throw new InputError(`${flag} ${path} can't be written: ${messageOf(error)}`);
  }
}

/** Writes the whole file, or leaves what was there. */
export async function writeOutput(path: string, text: string | AsyncIterable<string>): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    await writeFile(draft, text);
    renamePatiently(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
