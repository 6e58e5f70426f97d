import { truncateSync } from "node:fs";
import { messageOf } from "../protocol/errors.js";
import { Sqlite } from "./sqlite.js";

/**
 * Takes the lock that makes a process the store's one writer, or returns undefined if another holds it. It is
 * SQLite's file lock, which the system drops when the process dies, so it is never stale.
 */
export function tryLock(path: string): { release(): void } | undefined {
  const database = new Sqlite(path);
  try {
    database.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (/locked|busy/i.test(messageOf(error))) return undefined;
    if (!/not a database/.test(messageOf(error))) throw error;
    // Nobody can hold a lock on a file that something else has written to.
    truncateSync(path);
    return tryLock(path);
  }
}
