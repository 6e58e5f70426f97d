import { BaseSequencer } from "vitest/node";

/** Short files that run long. */
const LONG = /(conformance|promises|simulation|soak|night|morning|outputs|nothing-lost|faults)\.test\.ts$/;

/** With no timings from an earlier run, Vitest starts the largest files first, and a long one would end the run alone. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!LONG.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
