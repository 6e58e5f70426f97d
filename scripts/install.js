import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Installs a package folder from its lock file, unless that very lock file is already installed. */
async function install(folder) {
  const stamp = join(folder, "node_modules", ".lock-hash");
  const hash = createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) return;
  // `npm install -g` passes its own settings down to the scripts that it runs.
  const npm = spawn("npm ci --ignore-scripts --include=dev --no-audit --no-fund --global=false --prefix .", {
    cwd: folder,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  const [code] = await once(npm, "exit");
  if (code === 0) writeFileSync(stamp, hash);
  else process.exitCode = 1;
}

await Promise.all(process.argv.slice(2).map(install));
