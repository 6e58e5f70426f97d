import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** Makes python/.venv if need be, then runs ruff, mypy and pytest. With `install` it stops at the first. */
const windows = process.platform === "win32";
const cwd = resolve("python");
const venv = join(cwd, ".venv");
const python = join(venv, windows ? "Scripts/python.exe" : "bin/python");
const stamp = join(venv, "requirements.txt");
const wanted = readFileSync(join(cwd, "requirements-dev.txt"), "utf8");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  const options = { cwd, stdio: "inherit" };
  execFileSync(process.env.PYTHON ?? (windows ? "python" : "python3"), ["-m", "venv", "--clear", venv], options);
  const flags = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--disable-pip-version-check"];
  execFileSync(python, ["-m", "pip", "install", ...flags, "-r", "requirements-dev.txt"], options);
  writeFileSync(stamp, wanted);
}

if (process.argv[2] === "install") process.exit(0);

// offline.js starts Node, so this has Node start the rest of its command line.
const RELAY = `const [, program, ...args] = process.argv;
  process.exit(require("child_process").spawnSync(program, args, { stdio: "inherit" }).status ?? 1)`;
const checks = [
  [python, "-m", "ruff", "check", "--quiet"],
  [python, "-m", "ruff", "format", "--check", "--quiet"],
  [python, "-m", "mypy"],
  [process.execPath, "../scripts/offline.js", "-e", RELAY, python, "-m", "pytest", "-q", ...process.argv.slice(2)],
];
const codes = await Promise.all(
  checks.map(async ([program, ...args]) => (await once(spawn(program, args, { cwd, stdio: "inherit" }), "exit"))[0]),
);
process.exit(codes.every((code) => code === 0) ? 0 : 1);
