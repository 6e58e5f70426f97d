import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const slow = { testTimeout: 120_000, hookTimeout: 60_000 };
/** These run on the sources alone, with no build, host or daemon. */
const UNIT = ["test/{engine,procedure,shell}/*.test.ts", "test/{layers,docs}.test.ts"];

// Installing from a tarball needs the npm registry. Everything else runs with loopback only.
export default defineConfig({
  test: {
    // Much of the time goes to waiting for other processes.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      { test: { ...slow, name: "unit", isolate: false, include: UNIT } },
      {
        test: {
          ...slow,
          name: "offline",
          // Each test has a store or a sandbox of its own, so files can share the loaded sources.
          isolate: false,
          // The build needs no transforming, and runs faster without.
          server: { deps: { external: [/\/dist\//] } },
          include: ["test/**/*.test.ts", "examples/*/example.test.js"],
          exclude: ["**/node_modules/**", "test/packaging/**", ...UNIT],
        },
      },
      { test: { ...slow, name: "packaging", include: ["test/packaging/*.test.ts"], testTimeout: 400_000 } },
    ],
  },
});
