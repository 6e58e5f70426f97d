import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "../test/support/sequencer.js";
import { sized } from "../test/support/size.js";

export default defineConfig({
  test: {
    root: fileURLToPath(new URL(".", import.meta.url)),
    include: [sized("test/{faults,merges,ledger,paging}.test.ts", "test/*.test.ts")],
    globalSetup: "test/support/setup.js",
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    isolate: false,
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 240_000,
    hookTimeout: 60_000,
  },
});
