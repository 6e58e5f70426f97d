import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";

const path = (name) => fileURLToPath(new URL(name, import.meta.url));
rmSync(path("dist"), { recursive: true, force: true });
execFileSync(process.execPath, [path("../node_modules/typescript/bin/tsc"), "-p", path(".")], { stdio: "inherit" });
// Bundled here, so that no run has to wait for webpack.
const { code } = await bundleWorkflowCode({
  workflowsPath: path("dist/workflows.js"),
  logger: new DefaultLogger("WARN"),
});
writeFileSync(path("dist/workflows.bundle.js"), code);
