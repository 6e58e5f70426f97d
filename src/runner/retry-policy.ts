import type { Ending } from "../protocol/driver.js";
import type { HaltCode } from "../protocol/events.js";
import { backoffSeconds } from "./backoff.js";

/** Contexts in a row that may end with nothing gained. */
const FRUITLESS_MAX = 3;
const FRUITLESS = `${FRUITLESS_MAX} contexts in a row ended with no progress`;
/** Contexts in a row that may end in a provider's outage. With the waits between them, about half an hour. */
const OUTAGES_MAX = 14;

/** Weighs how one context after another has ended, to tell whether to start the next, and when. */
export class RetryPolicy {
  private fruitless = 0;
  private outages = 0;

  /** `gained`: the context got some item further. A `patient` runner waits out an outage of any length. */
  after(
    { problem, fatal, final, transient }: Ending,
    gained: boolean,
    patient = false,
  ): { giveUp?: string; code?: HaltCode; waitSeconds?: number } {
    if (problem && (fatal || final)) return { giveUp: problem };
    this.outages = transient ? (gained ? 1 : this.outages + 1) : 0;
    this.fruitless = gained || transient ? 0 : this.fruitless + 1;
    if (this.fruitless >= FRUITLESS_MAX)
      return problem ? { giveUp: `${FRUITLESS}. ${problem}` } : { giveUp: FRUITLESS, code: "fruitless" };
    if (this.outages >= OUTAGES_MAX && !patient) return { giveUp: `the provider stayed out of reach. ${problem}` };
    return transient ? { waitSeconds: backoffSeconds(this.outages) } : {};
  }
}
