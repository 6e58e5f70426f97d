/** A worktree's id is its attempt's name. One that reuses a folder has `@` and that folder's name after it. */

export function worktreeId(attempt: string, slot: string): string {
  return `${attempt}@${slot}`;
}

export function attemptOf(id: string): string {
  return id.split("@")[0] ?? id;
}

/** The name of its folder. */
export function placeOf(id: string): string {
  return id.slice(id.indexOf("@") + 1);
}
