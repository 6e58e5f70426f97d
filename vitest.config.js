import { defineConfig } from "vitest/config";

const slow = { testTimeout: 120_000, hookTimeout: 60_000 };

// Installing from a tarball needs the npm registry. Everything else runs with loopback only.
export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...slow,
          name: "offline",
          include: ["test/**/*.test.ts", "examples/*/example.test.js"],
          exclude: ["**/node_modules/**", "test/packaging/**"],
        },
      },
      { test: { ...slow, name: "packaging", include: ["test/packaging/*.test.ts"], testTimeout: 400_000 } },
    ],
  },
});
