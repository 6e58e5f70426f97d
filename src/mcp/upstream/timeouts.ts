import { setTimeout as sleep } from "node:timers/promises";
import { CALL_SECONDS, type ServerSpec } from "../../protocol/tools.js";

/** How long a server or an API is waited for. */

/** The longest wait that a timer takes. */
export const NO_TIMEOUT = 2 ** 31 - 1;

export function callMs({ timeout = CALL_SECONDS }: ServerSpec): number {
  return timeout * 1000;
}

/** Gives what `overdue` does if the work takes longer than `ms`. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, overdue: () => T): Promise<T> {
  const ending = new AbortController();
  const late = sleep(Math.max(0, ms), undefined, { signal: ending.signal }).then(overdue);
  return Promise.race([work, late]).finally(() => ending.abort());
}
