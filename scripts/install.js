import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Installs each named package folder from its lock file, unless that very lock file is already installed. */
for (const folder of process.argv.slice(2)) {
  const stamp = join(folder, "node_modules", ".lock-hash");
  const hash = createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === hash) continue;
  // `npm install -g` passes its own settings down to the scripts that it runs.
  execSync("npm ci --ignore-scripts --include=dev --no-audit --no-fund --global=false --prefix .", {
    cwd: folder,
    stdio: ["ignore", 2, 2],
  });
  writeFileSync(stamp, hash);
}
