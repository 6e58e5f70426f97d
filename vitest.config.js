import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/sequencer.js";

const slow = { testTimeout: 120_000, hookTimeout: 60_000 };
/** These run on the sources alone, with no build, host or daemon. */
const UNIT = ["test/{engine,procedure,shell}/*.test.ts", "test/{layers,docs}.test.ts"];
/**
 * Starting a program from a large process costs several times as much. So a file gets a process of its own if it makes
 * hundreds of stores, or starts git hundreds of times.
 */
const BULK = ["test/{promises,faults,store,commit,files}/*.test.ts"];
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
      { test: { ...built, name: "bulk", include: BULK } },
      {
        test: {
          ...built,
          name: "offline",
          // Each test has a store or a sandbox of its own, so files can share what is loaded.
          isolate: false,
          include: ["test/**/*.test.ts", "examples/*/example.test.js"],
          exclude: ["**/node_modules/**", "test/packaging/**", ...UNIT, ...BULK],
        },
      },
      { test: { ...slow, name: "packaging", include: ["test/packaging/*.test.ts"], testTimeout: 400_000 } },
    ],
  },
});
