import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PAWL } from "../../../test/support/sandbox.js";

/** Workers for a sandbox. Each stands for a machine: it has its own copy of the workspace, home and state folder. */
export function workersFor(box, temporal) {
  const flags = ["--temporal", temporal, "--queue", `queue-${randomBytes(4).toString("hex")}`];
  box.env.PAWL_FLEET_TOKEN = randomBytes(32).toString("hex");
  const started = [];

  /** Resolves once it is polling. `prepare` is given its workspace before it starts. */
  async function start({ jobs = 1, env = {}, args = [], prepare } = {}) {
    const root = join(box.root, `machine-${started.length + 1}`);
    const [work, home, temporary] = ["work", "home", "tmp"].map((name) => join(root, name));
    cpSync(box.work, work, { recursive: true, verbatimSymlinks: true });
    for (const folder of [home, temporary]) mkdirSync(folder);
    prepare?.(work, root);
    const machine = { HOME: home, PAWL_HOME: join(root, "state"), TMPDIR: temporary, MACHINE: `${started.length + 1}` };
    const worker = box.spawn(process.execPath, [PAWL, "worker", ...flags, "--jobs", String(jobs), ...args], {
      cwd: work,
      env: { ...box.env, ...machine, CLAUDE_CONFIG_DIR: join(home, ".claude"), ...env },
      // In a process group of its own, so that a signal reaches its tool servers too, as a machine's failure would.
      detached: true,
    });
    const running = () => worker.child.exitCode === null && worker.child.signalCode === null;
    const signal = (name) => running() && process.kill(-worker.child.pid, name);
    started.push({ signal, done: worker.done });
    while (running() && !worker.seen.out.includes("is waiting")) await sleep(50);
    return { ...worker, work, temporary, signal };
  }

  return {
    flags,
    start,
    startMany: (count, options) => Promise.all(Array.from({ length: count }, () => start(options))),
    async close() {
      for (const { signal } of started) signal("SIGKILL");
    },
  };
}
