import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, rmSync } from "node:fs";

const tsc = "node_modules/typescript/bin/tsc";
// Packing a fresh clone runs this before anything is installed.
if (!existsSync(tsc)) execFileSync(process.execPath, ["scripts/install.js", "."], { stdio: "inherit" });
rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, [tsc], { stdio: "inherit" });
for (const file of ["hosts/hook.sh", "eval/sop-bench/bridge.py"]) copyFileSync(`src/${file}`, `dist/${file}`);
await import("./bundle.js");
chmodSync("dist/cli/main.js", 0o755);
await import("./web.js");
