import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, rmSync } from "node:fs";

const tsc = "node_modules/typescript/bin/tsc";
// Packing a fresh clone runs this before anything is installed.
if (!existsSync(tsc)) execFileSync(process.execPath, ["scripts/install.js", "."], { stdio: "inherit" });
rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [tsc], { stdio: "inherit" });
copyFileSync("src/hosts/hook.sh", "dist/hosts/hook.sh");
await import("./bundle.js");
chmodSync("dist/cli/main.js", 0o755);
await import("./web.js");
