import { spawnSync } from "node:child_process";

/** Runs Node with these arguments in a network namespace that has only loopback, where one can be made. */
const node = [process.execPath, ...process.argv.slice(2)];
const isolate = [
  "--map-root-user",
  "--net",
  // A test can then mount a small disk, and fill it.
  "--mount",
  "sh",
  "-c",
  'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
  "sh",
];
const possible = spawnSync("unshare", [...isolate, "true"]).status === 0;
if (!possible)
  console.error("No network namespace can be made here (it takes unshare and ip), so this runs without one.");
const [program, ...args] = possible ? ["unshare", ...isolate, ...node] : node;
process.exit(spawnSync(program, args, { stdio: "inherit" }).status ?? 1);
