import type { Ending } from "../protocol/driver.js";
import type { HaltCode } from "../protocol/events.js";
import { backoffSeconds } from "./backoff.js";

/** Contexts in a row that may end with nothing gained. */
const FRUITLESS_MAX = 3;
const FRUITLESS = `${FRUITLESS_MAX} contexts in a row ended with no progress`;
/** Contexts in a row that may end in a provider's outage. With the waits between them, about half an hour. */
const OUTAGES_MAX = 14;
const RESET_MIN_SECONDS = 60;
/** The longest usage limits are weekly. */
const RESET_MAX_SECONDS = 8 * 24 * 3600;

/** Weighs how one context after another has ended, to tell whether to start the next, and when. */
export class RetryPolicy {
  private fruitless = 0;
  private outages = 0;

  /** `gained`: the context got some item further. A `patient` runner waits out an outage of any length. */
  after(
    { problem, fatal, final, transient, resetsAt = 0 }: Ending,
    gained: boolean,
    patient = false,
  ): { giveUp?: string; code?: HaltCode; waitSeconds?: number } {
    if (problem && (fatal || (final && !patient))) return { giveUp: problem };
    const untilReset = (resetsAt - Date.now()) / 1000;
    if (problem && untilReset > RESET_MAX_SECONDS) return { giveUp: problem };
    // A reset that is nearer than that may be no more than a hint, and counts as an outage.
    if (problem && untilReset > RESET_MIN_SECONDS) return { waitSeconds: untilReset + backoffSeconds(1) };
    this.outages = transient ? (gained ? 1 : this.outages + 1) : 0;
    this.fruitless = gained || transient ? 0 : this.fruitless + 1;
    if (this.fruitless >= FRUITLESS_MAX)
      return problem ? { giveUp: `${FRUITLESS}. ${problem}` } : { giveUp: FRUITLESS, code: "fruitless" };
    if (this.outages >= OUTAGES_MAX && !patient) return { giveUp: `the provider stayed out of reach. ${problem}` };
    return transient ? { waitSeconds: Math.max(0, untilReset) + backoffSeconds(this.outages) } : {};
  }
}
