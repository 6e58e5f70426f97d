import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Removes files and whole folders, in this order, if they are there. One that is in use is tried again. */
export async function removeAll(...paths: string[]): Promise<void> {
  for (const path of paths) await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Lends out an empty folder, and then removes it. */
export async function withTempFolder<T>(use: (path: string) => Promise<T>): Promise<T> {
  const path = await mkdtemp(join(tmpdir(), "pawl-"));
  try {
    return await use(path);
  } finally {
    await removeAll(path);
  }
}
