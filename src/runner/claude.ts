import { spawn } from "node:child_process";
import { accessSync, constants, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { claudeRecipe } from "../hosts/claude/launch.js";
import { promptLine, readLine, USAGE_REQUEST } from "../hosts/claude/stream.js";
import type { Usage } from "../protocol/agent.js";
import { InputError } from "../protocol/errors.js";
import type { Launch } from "../protocol/events.js";
import { homeFiles } from "../protocol/home.js";
import type { Env } from "../protocol/operator.js";
import { BUILT_IN_TOOLS } from "../protocol/tools.js";
import { collect, killTree } from "../workspace/command.js";
import type { Context, Driver, Ending } from "./driver.js";

/** Time to exit cleanly before it is killed. */
const GRACE_MS = 3000;
/** Time to get as far as its first hook. */
const START_MS = 120_000;
/** Between usage requests, when only the progress bar needs them. */
const USAGE_EVERY_MS = 2000;
const NO_HOOKS =
  "Claude Code's hooks never reached the daemon, so nothing would be enforced. " +
  "Remove --bare, --safe-mode or --settings from its arguments, and check that no managed setting or proxy blocks HTTP hooks";

export function claudeDriver(launch: Launch, home: string, env: Env): Driver {
  const bin = findProgram(launch.bin ?? "claude", env);
  if (!bin) {
    const what = launch.bin ? `${launch.bin} is not a program that can be run` : "claude is not on the PATH";
    throw new InputError(
      `${what}. Install Claude Code, name it with --agent-bin PATH, or choose --agent PROVIDER/MODEL.`,
    );
  }
  const loopback = [env.NO_PROXY ?? env.no_proxy, "127.0.0.1"].filter(Boolean).join(",");
  const hostEnv = { ...env, NO_PROXY: loopback, no_proxy: loopback, PAWL_AGENT_OF: home };
  return {
    priced: true,
    // It compacts by itself.
    contextTokens: 0,
    offers: BUILT_IN_TOOLS,
    async work(context) {
      const folder = join(homeFiles(home).scratch, context.agent);
      const { files, args } = claudeRecipe(context.access, context.briefing, folder);
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      try {
        for (const [path, text] of Object.entries(files)) writeFileSync(path, text, { mode: 0o600 });
        return await converse(bin, [...args, "--session-id", context.agent, ...launch.args], hostEnv, context);
      } finally {
        rmSync(folder, { recursive: true, force: true });
      }
    },
  };
}

async function converse(bin: string, args: string[], env: Env, context: Context): Promise<Ending> {
  const { agent, briefing, gate, signal } = context;
  // In a process group of its own, so that Ctrl-C reaches Pawl alone, which then ends it in order.
  const child = spawn(bin, args, { cwd: context.workspace, env, detached: process.platform !== "win32" });
  const stderr = collect(child.stderr, 1000);
  let ending: Ending | undefined;
  const end = (why?: Ending, how: NodeJS.Signals = "SIGTERM"): void => {
    ending ??= why;
    killTree(child, how);
    timers.push(setTimeout(() => killTree(child), GRACE_MS));
  };
  const timers = [
    setTimeout(() => end({ problem: `Claude Code did not start within ${START_MS / 1000} s`, fatal: true }), START_MS),
  ];
  const interrupt = (): void => end();
  const exited = new Promise<string | undefined>((done) => {
    child.on("error", (error) => done(`could not start (${error.message})`));
    child.on("exit", (code, killedBy) => {
      // What it left running would hold its output open.
      killTree(child);
      done(code === 0 ? undefined : `exited with ${code === null ? killedBy : `status ${code}`}`);
    });
  });
  signal.addEventListener("abort", interrupt);
  if (signal.aborted) interrupt();
  child.stdin.on("error", () => {}).write(promptLine(context.prompt));

  let hooked = false;
  let transient = false;
  let size = 0;
  let reported: Usage = { tokens: 0, usd: 0 };
  let askedAt = performance.now();
  try {
    for await (const line of createInterface({ input: child.stdout })) {
      for (const event of readLine(line)) {
        if (event.type === "started" && !hooked) {
          clearTimeout(timers[0]);
          hooked = await context.hooked();
          if (!hooked) end({ problem: NO_HOOKS, fatal: true }, "SIGKILL");
          else if (event.gateway !== "connected")
            end({ problem: `Claude Code could not connect to Pawl's gateway (${event.gateway})`, fatal: true });
        } else if (event.type === "retrying") {
          context.say(`${event.problem}. Waiting ${event.seconds.toFixed(1)} s.`);
          await gate({ route: "usage", agent, tokens: 0, usd: 0, waited: event.seconds });
        } else if (event.type === "unavailable") {
          transient = true;
        } else if (event.type === "spoke") {
          if (event.context > size) await gate({ route: "usage", agent, tokens: 0, usd: 0, context: event.context });
          size = Math.max(size, event.context);
          if (briefing.metered.length === 0 && performance.now() - askedAt < USAGE_EVERY_MS) continue;
          askedAt = performance.now();
          if (child.stdin.writable) child.stdin.write(USAGE_REQUEST);
        } else if (event.type === "usage" && event.total.tokens > reported.tokens) {
          await gate({
            route: "usage",
            agent,
            tokens: event.total.tokens - reported.tokens,
            usd: Math.max(0, event.total.usd - reported.usd),
          });
          reported = event.total;
        } else if (event.type === "unauthorized") {
          end({ problem: event.problem, fatal: true });
        } else if (event.type === "finished") {
          if (event.problem) ending ??= { problem: `Claude Code stopped: ${event.problem}`, transient };
          child.stdin.end();
        }
      }
    }
    const failure = await exited;
    const said = stderr().trim() && `\n${stderr().trim()}`;
    if (!signal.aborted && !ending?.fatal && !hooked && !(await context.hooked())) {
      return {
        problem: failure ? `${bin} ${failure} before its hooks reached the daemon${said}` : NO_HOOKS,
        fatal: true,
      };
    }
    return ending ?? { problem: failure && `Claude Code ${failure}${said}` };
  } finally {
    signal.removeEventListener("abort", interrupt);
    for (const timer of timers) clearTimeout(timer);
    killTree(child);
  }
}

function findProgram(name: string, env: Env): string | undefined {
  const endings = process.platform === "win32" ? ["", ".exe"] : [""];
  const places = /[/\\]/.test(name)
    ? [resolve(name)]
    : (env.PATH ?? "")
        .split(delimiter)
        .filter(Boolean)
        .map((folder) => resolve(folder, name));
  return places
    .flatMap((place) => endings.map((ending) => place + ending))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}
