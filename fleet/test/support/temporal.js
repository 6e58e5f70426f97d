import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const PREFIX = fileURLToPath(new URL("../../node_modules/.temporal", import.meta.url));
const START_TRIES = 240;

const find = (name, ...more) =>
  [...(process.env.PATH ?? "").split(delimiter), ...more].map((folder) => join(folder, name)).find(existsSync);

/** Temporal's CLI: the one on the PATH, or else conda-forge's, which is fetched once. */
export function temporalProgram() {
  const found = find("temporal", join(PREFIX, "bin"));
  if (found) return found;
  const conda = find("micromamba") ?? find("mamba") ?? find("conda");
  if (!conda)
    throw new Error(
      "These tests need Temporal's CLI. Put `temporal` on the PATH, or micromamba, mamba or conda to fetch it.",
    );
  const args = ["create", "--yes", "--quiet", "--prefix", PREFIX, "--override-channels", "--channel", "conda-forge"];
  execFileSync(conda, [...args, "temporalio-cli"], { stdio: ["ignore", 2, 2] });
  return join(PREFIX, "bin/temporal");
}

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A real dev server on loopback, which keeps its state in memory. */
export async function startTemporal() {
  const program = temporalProgram();
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const env = { HOME: mkdtempSync(join(tmpdir(), "pawl-temporal-")), TEMPORAL_VERSION_CHECK_DISABLED: "1" };
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", String(port), "--log-level", "never"];
  const server = spawn(program, ["server", "start-dev", ...flags], { env, stdio: ["ignore", "ignore", "inherit"] });
  const stop = () => {
    server.kill("SIGKILL");
    rmSync(env.HOME, { recursive: true, force: true });
  };
  for (let tries = 0; tries < START_TRIES && server.exitCode === null; tries++) {
    const probe = spawn(program, ["workflow", "count", "--address", address], { env, stdio: "ignore" });
    if ((await once(probe, "exit"))[0] === 0) return { address, pid: server.pid, stop };
    await sleep(250);
  }
  stop();
  throw new Error("Temporal's dev server did not start");
}

// Tests run with loopback only, so the fetching is done before them.
if (process.argv[1] === fileURLToPath(import.meta.url)) temporalProgram();
