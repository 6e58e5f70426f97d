import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/sequencer.js";
import { sized } from "./test/support/size.js";

const slow = { testTimeout: 120_000, hookTimeout: 60_000 };
/** These run on the sources alone, with no build, host or daemon. */
const UNIT = ["test/{engine,procedure,shell}/*.test.ts", "test/{layers,docs}.test.ts"];
/**
 * Starting a program from a large process costs several times as much. So a file gets a process of its own if it makes
 * hundreds of stores, or starts git hundreds of times.
 */
const BULK = ["test/{promises,faults,store,commit,files}/*.test.ts"];
/** Long runs from end to end, which CI has no time for. They need PAWL_FULL_SIZE. */
const STORIES = [
  "test/claude/night.test.ts",
  "test/faults/soak.test.ts",
  "test/failures/five-ways.test.ts",
  "examples/!(refund-desk|migration)/example.test.js",
];
const skipped = sized(STORIES, []);
/** An import from `src` gets the build, which needs no transforming and runs faster without. */
const built = {
  ...slow,
  alias: [{ find: /^(\.\.\/)+src\//, replacement: fileURLToPath(new URL("dist/", import.meta.url)) }],
  server: { deps: { external: [/\/dist\//] } },
};

// Installing from a tarball needs the npm registry. Everything else runs with loopback only.
export default defineConfig({
  test: {
    // Much of the time goes to waiting for other processes.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...slow, name: "unit", isolate: false, include: UNIT } },
      { test: { ...built, name: "bulk", include: BULK, exclude: skipped } },
      {
        test: {
          ...built,
          name: "offline",
          // Each test has a store or a sandbox of its own, so files can share what is loaded.
          isolate: false,
          include: ["test/**/*.test.ts", "examples/*/example.test.js"],
          exclude: ["**/node_modules/**", "test/packaging/**", ...UNIT, ...BULK, ...skipped],
        },
      },
      { test: { ...slow, name: "packaging", include: ["test/packaging/*.test.ts"], testTimeout: 400_000 } },
    ],
  },
});
