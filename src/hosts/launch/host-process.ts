import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { linesOf } from "../../process/lines.js";
import { collect, isRunning, killTree, start } from "../../process/spawn.js";
import type { Reply, RouteBody, Usage } from "../../protocol/agent.js";
import type { Context, Ending } from "../../protocol/driver.js";
import type { Env } from "../../protocol/operator.js";
import { isTooLong } from "../../protocol/provider-errors.js";
import type { HostEvent } from "../events.js";
import type { HostFacts } from "../facts.js";
import type { HostProgram } from "./program.js";

/** One start of a host, and how to talk to it. */
export interface Invocation {
  program: HostProgram;
  cwd: string;
  args: string[];
  env: Env;
  /** The line that makes it report its usage. Other hosts' hooks report theirs. */
  usageRequest?: string;
  readLine(line: string): HostEvent[];
}

/** A host that has been started, and has had no input. */
export interface HostProcess extends Invocation {
  child: ChildProcessWithoutNullStreams;
  stderr(): string;
  /** Resolves with how it failed, if it did. */
  exited: Promise<string | undefined>;
}

/** Time to exit cleanly before it is killed. */
const GRACE_MS = 3000;
/** Time to exit by itself, once it has given its result. */
const LINGER_MS = 5000;
/** Time to get as far as its first hook. */
const START_MS = 120_000;
/** Between usage requests, when only the progress bar needs them. */
const USAGE_EVERY_MS = 2000;
/** A model that calls only tools that don't exist reaches no hook on some hosts, and so no limit. */
const SILENCE_MS = 3_600_000;

export function noHooks({ title, hookAdvice }: HostFacts): Ending {
  return {
    problem: `${title}'s hooks never reached the daemon, so nothing would be enforced. ${hookAdvice}`,
    fatal: true,
  };
}

export function startHost(host: Invocation): HostProcess {
  const { program, cwd, args, env } = host;
  // In a process group of its own, so that Ctrl-C reaches Pawl alone, which then ends it in order.
  const child = start([program.bin, ...args, ...program.args], { cwd, env, group: true });
  const exited = new Promise<string | undefined>((done) => {
    child.on("error", (error) => done(`could not start (${error.message})`));
    child.on("exit", (code, killedBy) => {
      // What it left running would hold its output open.
      killTree(child);
      done(code === 0 ? undefined : `exited with ${code === null ? killedBy : `status ${code}`}`);
    });
  });
  return { ...host, child, exited, stderr: collect(child.stderr, 1000) };
}

/** For one that has had no work. It may be writing its own settings, so it gets time to finish. */
export async function discardHost({ child, exited }: HostProcess): Promise<void> {
  if (isRunning(child)) killTree(child, "SIGTERM");
  const timer = setTimeout(() => killTree(child), GRACE_MS);
  await exited;
  clearTimeout(timer);
}

/**
 * Runs a host until it ends, and ends it if its hooks are absent. Its standard input is closed after `input`, unless it
 * has a `usageRequest`.
 */
export async function runHostProcess(host: HostProcess, input: string, context: Context): Promise<Ending> {
  const { program, usageRequest, child, stderr, exited } = host;
  const { title } = program.host;
  const { agent, briefing, gate, signal } = context;
  const report = (news: Partial<RouteBody & { route: "usage" }> = {}): Promise<Reply> =>
    gate({ route: "usage", agent, tokens: 0, usd: 0, ...news });
  let ending: Ending | undefined;
  const timers: NodeJS.Timeout[] = [];
  const end = (why?: Ending, how: NodeJS.Signals = "SIGTERM"): void => {
    ending ??= why;
    killTree(child, how);
    timers.push(setTimeout(() => killTree(child), GRACE_MS));
  };
  const starting = setTimeout(
    () => end({ problem: `${title} did not start within ${START_MS / 1000} s`, fatal: true }),
    START_MS,
  );
  const silence = setTimeout(
    () => end({ problem: `${title} fell silent` }),
    Math.min(2 ** 31 - 1, SILENCE_MS + briefing.patienceSeconds * 1000),
  );
  // Not every host lets a hook end the turn. The empty report also records that the agent was still at work.
  const halting = setInterval(async () => {
    const reply = await report().catch(() => undefined);
    if (reply?.halt && isRunning(child)) end({});
  }, USAGE_EVERY_MS);
  timers.push(starting, silence, halting);
  const interrupt = (): void => end();
  signal.addEventListener("abort", interrupt);
  if (signal.aborted) interrupt();
  child.stdin.write(input);
  if (!usageRequest) child.stdin.end();

  let hooked = false;
  let transient = false;
  let resetsAt: number | undefined;
  let size = 0;
  let words = "";
  const reported = new Map<string, Usage>();
  let askedAt = performance.now();
  try {
    for await (const line of linesOf(child.stdout)) {
      silence.refresh();
      const events = host.readLine(line);
      const said = events.find((event) => event.type === "said");
      words += said?.text ?? "";
      if (!said?.piece && words.trim()) {
        await report({ said: words.trim() });
        words = "";
      }
      for (const event of events) {
        if (event.type === "launched") {
          clearTimeout(starting);
        } else if (event.type === "started" && !hooked) {
          clearTimeout(starting);
          const outdated = program.atStart(event.version, context.say);
          if (outdated) end({ problem: outdated, fatal: true }, "SIGKILL");
          hooked = await context.hooked();
          if (!hooked) end(noHooks(program.host), "SIGKILL");
          else if ((event.gateway ?? "connected") !== "connected")
            end({ problem: `${title} could not connect to Pawl's gateway (${event.gateway})`, fatal: true });
        } else if (event.type === "retrying") {
          context.say(event.seconds > 0 ? `${event.problem}. Waiting ${event.seconds.toFixed(1)} s.` : event.problem);
          await report({ waited: event.seconds });
        } else if (event.type === "unavailable") {
          transient = true;
          resetsAt = event.resetsAt ?? resetsAt;
        } else if (event.type === "spoke") {
          if (event.context > size) await report({ context: event.context });
          size = Math.max(size, event.context);
          if (briefing.metered.length === 0 && performance.now() - askedAt < USAGE_EVERY_MS) continue;
          askedAt = performance.now();
          if (usageRequest && child.stdin.writable) child.stdin.write(usageRequest);
        } else if (event.type === "usage") {
          for (const [model, total] of Object.entries(event.models)) {
            const { tokens = 0, usd = 0 } = reported.get(model) ?? {};
            if (total.tokens <= tokens) continue;
            reported.set(model, total);
            await report({ model, tokens: total.tokens - tokens, usd: Math.max(0, total.usd - usd) });
          }
        } else if (event.type === "unauthorized") {
          end({ problem: event.problem, fatal: true });
        } else if (event.type === "finished") {
          const { problem = "", rejected = isTooLong(problem) ? "too_long" : undefined } = event;
          if (problem)
            ending ??= {
              problem: `${title} stopped: ${problem}`,
              ...(rejected ? { rejected } : { transient, resetsAt }),
            };
          child.stdin.end();
          timers.push(setTimeout(() => end({}), LINGER_MS));
        }
      }
    }
    const failure = await exited;
    const said = stderr().trim() && `\n${stderr().trim()}`;
    if (!signal.aborted && !ending?.fatal && !hooked && !(await context.hooked()))
      return failure
        ? { problem: `${program.bin} ${failure} before its hooks reached the daemon${said}`, fatal: true }
        : noHooks(program.host);
    return ending ?? { problem: failure && `${title} ${failure}${said}` };
  } finally {
    signal.removeEventListener("abort", interrupt);
    for (const timer of timers) clearTimeout(timer);
    killTree(child);
  }
}
